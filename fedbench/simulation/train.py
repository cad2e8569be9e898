"""The one call that a worker makes: arrays and settings in, a training out."""

import numpy as np
from threadpoolctl import threadpool_limits

from fedbench.core.arrays import Matrix
from fedbench.core.stopwatch import timed
from fedbench.data.prepare import Prepared
from fedbench.federation.monitor import Stop
from fedbench.federation.training import Training
from fedbench.models.base import Predictor
from fedbench.partition import Partition
from fedbench.simulation.federate import simulate
from fedbench.simulation.label_check import checks_labels, count_by_group
from fedbench.simulation.plan import SimulatedPlan
from fedbench.simulation.sequel import go_on
from fedbench.simulation.threads import Cores, one_core


def train(
    data: Prepared,
    partition: Partition,
    plan: SimulatedPlan,
    seed: int,
    stop: Stop | None = None,
    cores: Cores = one_core,
    start: Training | None = None,
) -> Training:
    """`start` is the training that the plan goes on from, if it has one and that is at hand. Its times count too."""
    # Libraries get one thread, so that their sums keep their order. Overflow is reported as divergence.
    with threadpool_limits(1), np.errstate(over="ignore", invalid="ignore"):
        with timed() as watch:
            if sequel := plan.sequel():
                # No `stop`: the earlier rounds' scores say little about the final model's.
                earlier = start or simulate(data, partition, sequel[0], seed, None, cores)
                training = go_on(earlier, sequel[1], data, partition, plan, seed, cores)
            else:
                earlier = training = simulate(data, partition, plan, seed, stop, cores)
        for name, seconds in (("train_seconds", watch.wall), ("train_cpu_seconds", watch.cpu)):
            training.timings[name] = seconds + (start.timings[name] if start else 0)
        if start:
            training.label_counts = start.label_counts
        elif checks_labels(plan):  # after the watch, since it is no part of the method's cost
            training.label_counts = count_by_group(data, partition, plan, seed, earlier.facts.rounds, cores)
        first, *_ = training.models.deployed(partition.names)
        training.timings["inference_ms_per_row"] = _latency(first, data.x[data.test])
    return training


def _latency(predictor: Predictor, x: Matrix) -> float:
    """CPU milliseconds a row, in one batch of prepared rows."""
    batch = np.array(x[:4096])
    predictor.logits(batch[:1])  # a first call also sets things up, such as a saved module's class
    with timed() as watch:
        predictor.logits(batch)
    return 1000 * watch.cpu / len(batch)
