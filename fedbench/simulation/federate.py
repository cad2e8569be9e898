"""A federation in one process: rows dealt to sites, and a method run over the link to them."""

from fedbench.data.prepare import Prepared
from fedbench.federation.method import Method
from fedbench.federation.monitor import Stop
from fedbench.federation.training import Training, serve
from fedbench.partition import Partition
from fedbench.simulation import dealing
from fedbench.simulation.hostile import poison_of
from fedbench.simulation.linking import linked
from fedbench.simulation.plan import SimulatedPlan
from fedbench.simulation.threads import Cores, one_core


def simulate(
    data: Prepared,
    partition: Partition,
    plan: SimulatedPlan,
    seed: int,
    stop: Stop | None = None,
    cores: Cores = one_core,
) -> Training:
    """All that the plan asks for."""
    return federate(plan.method(), data, partition, plan, seed, stop, cores, start=poison_of(plan).start)


def federate(
    method: Method,
    data: Prepared,
    partition: Partition,
    plan: SimulatedPlan,
    seed: int,
    stop: Stop | None = None,
    cores: Cores = one_core,
    *,
    start: int = 1,
) -> Training:
    """One method, with new sites. `start` is its first hostile round: in a later stage, the attack is already on."""
    granted = plan.trusted_rows if plan.reads("trusted_rows") else 0
    with linked(method, data, partition, plan, seed, cores, start) as (job, link):
        training = serve(job, method, link, dealing.trusted(data, granted, seed), stop)
    spent = link.meter.totals()
    training.totals = {scope: spent.get(scope, {}) | own for scope, own in training.totals.items()}
    return training
