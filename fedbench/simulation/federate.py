"""A federation in one process: rows dealt to sites, and a method run over the link to them."""

from fedbench.data.prepare import Prepared
from fedbench.federation.link import SiteInfo
from fedbench.federation.method import Method
from fedbench.federation.monitor import Stop
from fedbench.federation.site import Site
from fedbench.federation.training import Training, serve
from fedbench.partition import Partition
from fedbench.simulation import dealing
from fedbench.simulation.link import SimulatedLink
from fedbench.simulation.plan import SimulatedPlan
from fedbench.simulation.threads import Cores, Threads, one_core


def simulate(
    data: Prepared,
    partition: Partition,
    plan: SimulatedPlan,
    seed: int,
    stop: Stop | None = None,
    cores: Cores = one_core,
) -> Training:
    """All that the plan asks for."""
    return federate(plan.method(), data, partition, plan, seed, stop, cores)


def federate(
    method: Method,
    data: Prepared,
    partition: Partition,
    plan: SimulatedPlan,
    seed: int,
    stop: Stop | None = None,
    cores: Cores = one_core,
) -> Training:
    """One method, with new sites."""
    job = dealing.job_for(data, plan, seed)
    if method.facts(plan).pooled:
        partition = dealing.pooled(data)
    dealt = list(dealing.deal(data, partition))
    infos = [SiteInfo(name, len(rows.y)) for name, (rows, _) in zip(partition.names, dealt, strict=True)]
    answers = [Site(job, method, rows, held_out).answer for rows, held_out in dealt]
    granted = plan.trusted_rows if plan.reads("trusted_rows") else 0
    with Threads(cores if method.is_thread_safe(job) else one_core) as threads:
        link = SimulatedLink(infos, answers, plan.clock, plan.participation, seed, threads)
        training = serve(job, method, link, dealing.trusted(data, granted, seed), stop)
    spent = link.meter.totals()
    training.totals = {scope: spent.get(scope, {}) | own for scope, own in training.totals.items()}
    return training
