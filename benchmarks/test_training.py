"""One client's local training at the benchmark shape, beside its two references."""

import time

import pytest
from threadpoolctl import threadpool_limits

from benchmarks.references import ROWS, bare_products, fused_training, shards, torch_training

pytestmark = pytest.mark.benchmark(group="local training", timer=time.process_time)


def measure(benchmark, work, rounds):
    with threadpool_limits(1):
        benchmark.pedantic(work, rounds=rounds, warmup_rounds=1)


def test_fused(benchmark):
    measure(benchmark, fused_training(shards(1)), rounds=15)


def test_fused_small_clients(benchmark):
    measure(benchmark, fused_training(shards(100, ROWS // 100)), rounds=15)


def test_bare_products(benchmark):
    measure(benchmark, bare_products(shards(1)), rounds=15)


def test_torch_loop(benchmark):
    measure(benchmark, torch_training(shards(1)), rounds=2)
