"""Measured times leave out what a process pays once. The clock here moves only when a test says so."""

import builtins
import sys
import threading
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numba.core.caching import Cache

from fedbench.core import stopwatch
from fedbench.federation import accountant
from fedbench.models.dense import Dense
from fedbench.models.learner import Train
from tests.tables import prepared, run, shard

# Importing it takes 100 seconds, and compiling `double` takes 1,000.
SLOW = """
import numba, numba.extending, hand_clock
hand_clock.tick(100)

def twice(x): ...

@numba.extending.overload(twice)
def compile_twice(x):
    hand_clock.tick(1000)
    return lambda x: 2 * x

@numba.njit(cache=True)
def double(x):
    return twice(x)
"""
STRATEGY = """
import hand_clock

class Slow:
    def aggregate(self, weights, updates):
        import slow_library
        hand_clock.tick(slow_library.double(1))
        return weights
"""


@pytest.fixture
def clock(workspace, monkeypatch):
    """CPU time runs at half its pace."""
    ticks = []
    clock = SimpleNamespace(tick=ticks.append, perf_counter=lambda: sum(ticks), process_time=lambda: sum(ticks) / 2)
    monkeypatch.setattr(stopwatch, "time", clock)
    monkeypatch.setitem(sys.modules, "hand_clock", clock)
    Path("slow_library.py").write_text(SLOW)
    monkeypatch.syspath_prepend(workspace)
    yield clock
    sys.modules.pop("slow_library", None)


def times(study):
    return run(study, fresh=True).timings.set_index("metric")["value"].to_dict()


def test_training_takes_as_long_cold_as_cached_as_warm(clock, monkeypatch):
    Path("slow.py").write_text(STRATEGY)
    study = {"strategy": {"kind": "slow.py:Slow"}}
    expected = {"train_seconds": 3 * 2, "train_cpu_seconds": 3, "inference_ms_per_row": 0}
    assert times(study) == expected
    assert clock.perf_counter() > 1100

    load = Cache.load_overload
    monkeypatch.setattr(Cache, "load_overload", lambda *arguments: clock.tick(10) or load(*arguments))
    del sys.modules["slow_library"]
    assert times(study) == expected
    assert sys.modules["slow_library"].double.stats.cache_hits.total() == 1
    assert times(study) == expected


def test_inference_leaves_out_compiling_that_only_a_whole_batch_needs(clock, monkeypatch):
    def logits(self, x, plain=Dense.logits):
        if len(x) > 1:
            clock.tick(import_module("slow_library").double(np.int32(len(x))))
        return plain(self, x)

    import_module("slow_library")
    monkeypatch.setattr(Dense, "logits", logits)
    assert times({"model": {"kind": "majority"}, "strategy": {"kind": "central"}})["inference_ms_per_row"] == 1000


def test_torch_trains_and_scores_in_one_thread_without_a_limit_around_it():
    import torch

    from fedbench.models.reference import ModuleLearner

    before, seen, data = torch.get_num_threads(), set(), prepared()
    learner = ModuleLearner(lambda: torch.nn.Linear(data.x.shape[1], 3), Train(epochs=1))
    learner.module.register_forward_hook(lambda *arguments: seen.add(torch.get_num_threads()))
    torch.set_num_threads(2)
    learner.outputs(learner.train(learner.initial(0), shard(data.x, data.y, 3), 0).weights, data.x)
    after = torch.get_num_threads()
    torch.set_num_threads(before)
    assert (seen, after) == ({1}, 2)


def test_a_thread_that_ends_first_leaves_the_other_timed_rightly(clock):
    plain, started, finish = builtins.__import__, threading.Event(), threading.Event()

    def other():
        with stopwatch.timed():
            started.set()
            finish.wait()

    thread = threading.Thread(target=other)
    thread.start()
    started.wait()
    with stopwatch.timed() as watch:
        finish.set()
        thread.join()
        with pytest.raises(ImportError):
            from slow_library import absent  # noqa: F401
        clock.tick(8)
    assert (watch.wall, watch.cpu, clock.perf_counter()) == (8, 4, 108)
    assert builtins.__import__ is plain


def test_the_accountant_is_left_out_since_only_a_first_training_waits_for_it(clock, monkeypatch):
    for bound in ("_rdp", "_prv"):
        monkeypatch.setattr(accountant, bound, lambda *_: clock.tick(50) or 3)
    with stopwatch.timed() as watch:
        clock.tick(1)
        assert accountant.epsilon_of.__wrapped__(1, 0.1, 0.1, 1) == 3
    assert watch.wall == 1
