"""The one call that a worker makes: arrays and settings in, a training out."""

import time

import numpy as np
from threadpoolctl import threadpool_limits

from fedbench.core.arrays import Matrix
from fedbench.data.prepare import Prepared
from fedbench.federation.alone import train_central, train_local
from fedbench.federation.histogram import train_histogram
from fedbench.federation.kinds import STRATEGIES, Central, Histogram, Local
from fedbench.federation.monitor import Stop
from fedbench.federation.plan import Plan, Training
from fedbench.federation.rounds import train_rounds
from fedbench.models.base import Predictor
from fedbench.partition import Partition


def train(data: Prepared, partition: Partition, plan: Plan, seed: int, stop: Stop | None = None) -> Training:
    # One thread, so that runs go in parallel as processes and sums keep their order. Overflow is
    # reported as divergence, not warned about.
    with threadpool_limits(1), np.errstate(over="ignore", invalid="ignore"):
        wall, cpu = time.perf_counter(), time.process_time()
        training = _train(data, partition, plan, seed, stop)
        training.timings["train_seconds"] = time.perf_counter() - wall
        training.timings["train_cpu_seconds"] = time.process_time() - cpu
        training.timings["inference_ms_per_row"] = _latency(training.predictors[0], data.x[data.test])
    return training


def _latency(predictor: Predictor, x: Matrix) -> float:
    """CPU milliseconds a row, in one batch of prepared rows."""
    batch = np.array(x[:4096])
    predictor.logits(batch[:1])  # loads compiled code
    start = time.process_time()
    predictor.logits(batch)
    return 1000 * (time.process_time() - start) / len(batch)


def _train(data: Prepared, partition: Partition, plan: Plan, seed: int, stop: Stop | None) -> Training:
    match STRATEGIES.build(plan.strategy):
        case Central(patience):
            return train_central(data, plan, seed, patience, stop)
        case Local():
            return train_local(data, partition, plan, seed)
        case Histogram():
            return train_histogram(data, partition, plan, seed)
        case strategy:
            return train_rounds(data, partition, plan, seed, strategy, stop)
