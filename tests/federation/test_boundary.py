"""Only bytes cross: with every site in a process of its own, each method gives the simulation's model."""

import json
import os
import subprocess
import sys
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fedbench import Study
from fedbench.federation import sums
from fedbench.federation.kinds import METHODS
from fedbench.federation.link import SiteInfo
from fedbench.federation.messages import Reply, Request
from fedbench.federation.plan import Plan
from fedbench.federation.training import serve
from fedbench.models.storage import to_arrays
from fedbench.partition import PARTITIONERS
from fedbench.simulation import dealing
from fedbench.simulation.hostile import hostile_sites, poison_of
from fedbench.simulation.link import SimulatedLink
from fedbench.simulation.omniscient import OmniscientLink
from fedbench.simulation.train import train
from tests.federation import remote_site
from tests.tables import doc_files, prepared

SITES, SEED = 3, 1
TOP_K = {"kind": "topk", "error_feedback": True}
SGD = {"optimizer": "sgd", "lr": 0.05}
NORMAL_ONLY = {"task": "binary", "train_on": "normal"}
THRIFTY_TREES = {"kind": "boosted_trees", "trees": 8, "depth": 3, "patience": 2, "round_bins": 8, "gradient_bits": 3}
MASKS = {"secure_sum": True}
CASES = {
    "central": {"strategy": {"kind": "central", "patience": 2}},
    "central forest": {"strategy": {"kind": "central"}, "model": {"kind": "random_forest", "trees": 3}},
    "local": {"strategy": {"kind": "local"}},
    "histogram": {"strategy": {"kind": "histogram"}, "model": {"kind": "boosted_trees", "trees": 3, "depth": 3}},
    "trees that stop": {"strategy": {"kind": "histogram"}, "model": THRIFTY_TREES, "participation": {"dropout": 0.2}},
    "private trees": {
        "strategy": {"kind": "histogram"},
        "model": {"kind": "random_trees", "trees": 3, "depth": 3},
        "privacy": {"epsilon": 8, "secure_sum": True},
    },
    "fedavg": {"participation": {"fraction": 0.7, "dropout": 0.2}, "compression": TOP_K},
    "fedasync": {"strategy": {"kind": "fedasync"}, "compression": {"kind": "int8"}},
    "fedavgm": {"strategy": {"kind": "fedavgm"}, "model": {"kind": "logistic"}},
    "fedadam": {"strategy": {"kind": "fedadam"}, "privacy": {"clip": 1}, "train": {"class_weight": "none"}},
    "fedbuff": {"strategy": {"kind": "fedbuff", "buffer": 2}},
    "scaffold": {"strategy": {"kind": "scaffold"}, "train": SGD, "compression": TOP_K},
    "median": {"strategy": {"kind": "median", "clip": "adaptive"}},
    "trimmed_mean": {"strategy": {"kind": "trimmed_mean", "mix": True}},
    "krum": {"strategy": {"kind": "krum", "hostile": 0, "keep": 2}},
    "geometric_median": {"strategy": {"kind": "geometric_median", "clip": 0.1}},
    "centered_clipping": {"strategy": {"kind": "centered_clipping"}},
    "fltrust": {"strategy": {"kind": "fltrust"}, "trusted_rows": 30},
    "autoencoder": {"model": {"kind": "autoencoder"}, "data": NORMAL_ONLY, "decision": {"threshold": 0.5}},
    "backdoor": {"poison": {"kind": "backdoor"}, "privacy": {"clip": 1}, "train": {"class_weight": "none"}},
    "noise": {"poison": {"kind": "noise", "sigma": 0.01, "start": 2}, "strategy": {"kind": "scaffold"}, "train": SGD},
    "alie": {"poison": {"kind": "alie"}, "compression": TOP_K},
    "ipm": {"poison": {"kind": "ipm"}, "strategy": {"kind": "fedasync"}, "participation": {"dropout": 0.2}},
    "masked trees": {"strategy": {"kind": "histogram"}, "model": THRIFTY_TREES, "privacy": MASKS},
    "masked fedavg": {"poison": {"kind": "sign_flip"}, "privacy": MASKS},
    "own method": {
        "client": {"kind": "fedmine.py:Mine"},
        "strategy": {"kind": "fedmine.py:Checked"},
        "trusted_rows": 30,
    },
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sites")
    (folder / "fedmine.py").write_text(doc_files("own-method.md")["fedmine.py"])
    return folder


@pytest.fixture(scope="module")
def processes(folder):
    command, pipes = [sys.executable, remote_site.__file__], {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    environment = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONPATH": str(Path(__file__).parents[2])}
    started = [subprocess.Popen(command, cwd=folder, env=environment, **pipes) for _ in range(SITES)]
    yield started
    for process in started:
        process.communicate(timeout=60)
    assert [process.returncode for process in started] == [0] * SITES


def over_pipes(process):
    def answer(request):
        remote_site.write(process.stdin, request.encode())
        return Reply.decode(remote_site.read(process.stdout))

    return answer


def remotely(data, partition, plan, processes, folder):
    shared = plan.model_dump(mode="json", include=set(Plan.model_fields))
    hostile = {partition.names[k]: k for k in hostile_sites(plan, data, partition, SEED)}
    about = {"plan": shared, "seed": SEED, "classes": astuple(data.classes), "features": data.encoder.names}
    (folder / "job.json").write_text(json.dumps(about | {"hostile": hostile}))
    partition, infos = dealing.pooled(data) if plan.facts.pooled else partition, []
    dealt = dealing.deal(data, partition, SEED)
    for name, (rows, held), process in zip(partition.names, dealt, processes, strict=False):
        own = {"x": rows.x, "y": rows.y, "noise_seed": rows.noise_seed}
        np.savez(folder / name, **own, held_x=held.x, held_y=held.y, ends=held.ends)
        remote_site.write(process.stdin, f"open {name}.npz".encode())
        infos.append(SiteInfo(name, len(rows.y)))
    parts = infos, [*map(over_pipes, processes[: len(infos)])], plan.clock, plan.participation, SEED
    job = dealing.job_for(data, plan, SEED)
    omniscient = poison_of(plan).attack.needs_honest
    link = OmniscientLink(job, hostile.values(), *parts) if omniscient else SimulatedLink(*parts)
    return serve(job, plan.method(), link, dealing.trusted(data, plan.trusted_rows, SEED))


@pytest.mark.parametrize("case", CASES)
def test_sites_in_their_own_processes_give_the_simulations_model(case, processes, folder, monkeypatch):
    monkeypatch.chdir(folder)
    plan = Study.load({"rounds": 4, "partition": {"clients": SITES, "alpha": 0.5}, **CASES[case]}).variants["default"]
    data = prepared(**CASES[case].get("data", {}))
    partition = PARTITIONERS.build(plan.partition).partition(data, SEED)
    remote, simulated = remotely(data, partition, plan, processes, folder), train(data, partition, plan, SEED)
    models = [[*map(to_arrays, each.models.deployed(partition.names))] for each in (remote, simulated)]
    assert len(models[0]) == (SITES if plan.facts.model_per_site else 1)
    np.testing.assert_equal(*models)
    np.testing.assert_equal(remote.history, simulated.history)


def test_the_cases_cover_every_method():
    assert set(CASES) >= set(METHODS.classes)


def test_a_message_keeps_its_arrays_and_numbers():
    arrays = {"a/b": np.float32([[1, 2], [3, 4]]).T, "": np.array("text"), "none": np.zeros(0, np.uint8)}
    request = Request("task", 3, None, counted=False, values={"loss": float("nan"), "turn": 2}, arrays=arrays)
    decoded = Request.decode(request.encode())
    np.testing.assert_equal(vars(decoded), vars(request))
    assert decoded.nbytes == 16 + 16


@given(st.lists(st.dictionaries(st.integers(0, 9), st.integers(-(2**40), 2**40)), min_size=1, max_size=5))
def test_sparse_replies_add_up_as_dense_ones_do(sites):
    dense = np.array([[site.get(cell, 0) for cell in range(10)] for site in sites])
    cells = [np.array(sorted(site), np.int64) for site in sites]
    replies = [sums.sparse(own, [row[own], 2 * row[own]]) for own, row in zip(cells, dense, strict=True)]
    expected = np.outer(dense.sum(0), [1, 2])
    np.testing.assert_array_equal(sums.add_up(replies, 20), expected.ravel())
    np.testing.assert_array_equal(sums.add_up(map(sums.dense, dense), 10), dense.sum(0))
    occupied = np.unique(np.concatenate(cells))
    np.testing.assert_array_equal(sums.add_up(replies, None), np.column_stack([occupied, expected[occupied]]))
