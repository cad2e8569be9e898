"""New sites for one method, and the link to them."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from fedbench.core.plugins import is_plugin
from fedbench.data.prepare import Prepared
from fedbench.federation.link import SiteInfo
from fedbench.federation.method import Method
from fedbench.federation.plan import Job
from fedbench.federation.poison.hostility import Hostility
from fedbench.federation.rows import Rows
from fedbench.federation.site import Site
from fedbench.partition import Partition
from fedbench.simulation import dealing
from fedbench.simulation.hostile import hostile_sites, poison_of
from fedbench.simulation.link import SimulatedLink
from fedbench.simulation.omniscient import OmniscientLink
from fedbench.simulation.plan import SimulatedPlan
from fedbench.simulation.threads import Cores, Threads, one_core


@contextmanager
def linked(
    method: Method,
    data: Prepared,
    partition: Partition,
    plan: SimulatedPlan,
    seed: int,
    cores: Cores,
    start: int = 1,
    without: Collection[int] = (),
) -> Iterator[tuple[Job, SimulatedLink]]:
    """Hostile sites turn hostile in round `start`. The sites in `without` keep their training rows out of it."""
    job = dealing.job_for(data, plan, seed)
    hostile = {k for k in hostile_sites(plan, data, partition, seed) if k not in without}
    if method.facts(plan).pooled:
        partition = dealing.pooled(data)
    infos, answers = [], []
    for k, (rows, held_out) in enumerate(dealing.deal(data, partition, seed)):
        if k in without:
            rows = Rows(rows.x[:0], rows.y[:0])
        hostility = Hostility(job, data.encoder.names, k, start) if k in hostile else None
        infos.append(SiteInfo(partition.names[k], len(rows.y)))
        answers.append(Site(job, method, rows, held_out, hostility).answer)
    side_by_side = method.is_thread_safe(job) and not is_plugin(plan.poison["kind"])
    with Threads(cores if side_by_side else one_core) as threads:
        parts = infos, answers, plan.clock, plan.participation, seed, threads
        omniscient = hostile and poison_of(plan).attack.needs_honest
        yield job, OmniscientLink(job, hostile, *parts) if omniscient else SimulatedLink(*parts)
