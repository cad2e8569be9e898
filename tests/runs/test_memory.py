"""Jobs that cannot fit, under a limit that is only pretended."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from fedbench.core.errors import InputError
from fedbench.models.boosting import BoostedTrees
from tests.tables import flows, run, shard


def noise(classes, each=20):
    x = np.random.default_rng(0).normal(size=(classes * each, 8))
    return pd.DataFrame(x).add_prefix("f").assign(attack=[f"c{k}" for k in range(classes)] * each)


def central(**model):
    return {"model": model, "strategy": {"kind": "central"}}


@pytest.fixture
def limit(workspace, monkeypatch):
    return lambda size: monkeypatch.setattr("fedbench.models.memory.memory_limit", lambda: size)


@pytest.mark.parametrize(
    ("changes", "classes", "key"),
    [
        (central(kind="random_forest"), 200, "model.trees"),
        (central(kind="lightgbm"), 200, "model.trees"),
        ({"model": {"kind": "boosted_trees", "depth": 10}, "strategy": {"kind": "histogram"}}, 100, "model.depth"),
        ({"model.hidden": [1_000_000]}, 3, "model.hidden"),
        ({"model.hidden": [1_000_000], "strategy.kind": "local"}, 3, "model.hidden"),
    ],
)
def test_a_model_too_large_is_refused_before_training(limit, monkeypatch, changes, classes, key):
    limit(1e8)
    monkeypatch.setattr("fedbench.runs.workers.train", lambda *arguments: pytest.fail("trained"))
    with pytest.raises(InputError, match=rf"{classes} classes: .* about [\d.]+ GB .* there are 0.1 GB.*{key}"):
        run({}, changes, data=noise(classes))


def test_a_forest_is_judged_by_the_trees_that_the_data_grows(limit):
    limit(1e6)  # far less than a leaf for each row would take
    frame = flows({"normal": 3000, "dos": 3000})
    plain = frame[["size", "attack"]].assign(size=frame["size"] + 1e6 * (frame["attack"] == "dos"))
    assert not run({}, central(kind="random_forest", trees=20), data=plain).failures
    with pytest.raises(InputError, match=r"model\.trees"):
        run({}, central(kind="random_forest", trees=20), data=frame[["noise", "attack"]])


def test_trees_that_outgrow_the_forecast_stop_before_they_allocate(limit):
    limit(1e6)
    rng = np.random.default_rng(0)
    with pytest.raises(InputError, match=r"needs about .*model\.depth"):
        BoostedTrees(depth=10).fit(shard(rng.normal(size=(2000, 8)).astype("f4"), rng.integers(5, size=2000), 5), 0)


@pytest.mark.parametrize(
    ("where", "advice"), [("workers.train", "Lower model.hidden"), ("expand.prepare", "data.max_rows")]
)
def test_running_out_unforeseen_gives_the_size_and_a_key(cli, csv, monkeypatch, where, advice):
    def allocate(*arguments):
        raise MemoryError("Unable to allocate 61.0 GiB")

    monkeypatch.setattr(f"fedbench.runs.{where}", allocate)
    done = cli("run", "seeds=[0]", "--data", csv, "--label", "attack", "--only", "dnn", "--jobs", 1, "--no-track")
    said = " ".join((done.out + done.err).split())
    assert done.status == 1
    assert "Out of memory (Unable to allocate 61.0 GiB)" in said
    assert advice in said


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces it")
def test_ulimit_counts():
    script = (
        "import resource; resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))\n"
        "from fedbench.models.memory import memory_limit; print(memory_limit())"
    )
    assert 5e8 < int(subprocess.check_output([sys.executable, "-c", script])) < 1e9
