"""`fedbench export`: its files, its card and what it refuses."""

import errno
import json
import os
import shlex
import shutil
import sys
from hashlib import sha256
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fedbench import Results, load_model
from fedbench.core.classes import Classes
from fedbench.data.dataset import SiteCard
from fedbench.data.encoding import Feature
from fedbench.evaluation.calibration import Calibrator, fit_calibrator
from fedbench.evaluation.decision import Decider
from fedbench.models.custom import Custom
from fedbench.models.kinds import linear
from tests.export.runtime import saved
from tests.tables import doc_blocks, flows, run

X = Feature(name="x", column="x", kind="number")
LINE = linear(np.array([[0, 1.0]]), np.zeros(2))


@pytest.fixture
def stored(workspace):
    shutil.copytree(Path(__file__).parents[1] / "formats/2/run", "stored")
    return Path("stored/runs/network/0")


def card(cli, run, *flags):
    done = cli("export", run, "--out", "model.onnx", *flags)
    assert done.status == 0, done.err
    return Path("model.card.md").read_text(encoding="utf-8")


def refusal(cli, run, out="model.onnx"):
    done = cli("export", run, "--out", out)
    assert done.status == 2
    return done.err


def test_the_manuals_example_gives_predicts_alarms(cli, csv):
    train, export = (shlex.split(line)[1:] for line in doc_blocks("deploy.md", "sh")[2].splitlines())
    flows().assign(local=lambda rows: rows["rate"] > 1).to_csv(csv, index=False)
    assert [cli(*train, "--jobs", 1, "--no-track").status, cli(*export).status] == [0, 0]
    new = flows(seed=1).assign(local=lambda rows: rows["rate"] > 1)
    new.mask(lambda rows: np.random.default_rng(0).random(rows.shape) < 0.1).to_csv("new.csv", index=False)
    example = {}
    exec(doc_blocks("deploy.md", "python")[0], example)
    expected = load_model(export[1]).predict("new.csv")
    assert example["score"] == pytest.approx(expected["score"].to_numpy(), abs=1e-9)
    assert example["alarm"].tolist() == expected["alarm"].tolist()
    classes = json.loads(example["session"].get_modelmeta().custom_metadata_map["classes"])
    assert example["probabilities"] == pytest.approx(expected[[f"p_{name}" for name in classes]].to_numpy(), abs=1e-9)


def test_the_card_says_what_the_model_never_saw_and_what_weakens_its_rates(cli):
    flood = flows({"dos": 1}).assign(attack="flood").iloc[[0] * 200]
    rows = pd.concat([flows(), flood], ignore_index=True)
    keys = {"data.unseen": ["sc*"], "decision.false_alarm_budget": 0.01, "variants.rf.model.trees": 3}
    results = run(overrides=keys | {"rounds": None, "partition.clients": None}, data=rows, only="rf")
    text = card(cli, results.folder / "runs/rf/0")
    assert (
        "not trained on `scan`" in text
        and "takes 99 normal validation rows to set the threshold, and there were 40" in text
    )
    assert f"(from `results.csv`) | {results.table().at['rf', 'original_miss_rate']:.2%}" in text
    caught = results.metrics.set_index(["scope", "metric"]).at[("unseen:scan", "recall"), "value"]
    assert f"Share caught, though unseen, of `scan` | {caught:.2%}" in text and "Recall of `scan`" not in text


def test_the_card_has_the_clients_threshold_and_rates(cli, stored):
    text = card(cli, stored, "--client", "C2")
    row = pd.read_csv("stored/thresholds.csv", dtype=str).set_index(["variant", "scope"]).T["network", "client:C2"]
    assert f"at least {row['threshold']}." in text
    assert f"| False-alarm rate | {float(row['test_false_alarm_rate']):.2%} | {row['test_normal_rows']} |" in text
    assert "| `proto` | string | 0.0% | `tcp`, `udp` |" in text
    assert sha256(Path("model.onnx").read_bytes()).hexdigest() in text


def test_a_coordinators_folder_has_the_sites_rates_but_not_their_thresholds(cli, stored):
    for table in stored.glob("*.parquet"):
        table.unlink()
    description = json.loads((stored / "model/model.json").read_text())
    (stored / "model/model.json").write_text(json.dumps(description | {"deciders": [Decider().model_dump()]}))
    text = card(cli, stored)
    assert f"| Miss rate | {Results('stored').table().at['network', 'miss_rate']:.2%} |" in text
    assert "threshold are not in this file" in text
    assert "hold no test results" in card(cli, stored.rename("copied"))


def test_names_stay_text_in_the_card(cli):
    feature = Feature(name="t", column="a|`b`", kind="one_of", categories=("<img src=x>",))
    text = card(cli, saved([feature], LINE, Classes(("ok", "[x](y)\n# z"), 1)))
    assert r"| `` a\|`b` `` | string | unknown | `<img src=x>` |" in text
    assert r"`[x](y)\n# z`" in text


def test_what_onnx_cannot_hold_is_refused_by_name(cli):
    assert "trace windows" in refusal(cli, saved([X], LINE, sites=[SiteCard("s", "s", "d", ["A"], 8, "real")]))
    shutil.rmtree("run")
    module = Custom(np.zeros(1, np.uint8), json.dumps(["Wide", [1, 2], {}]), np.zeros(1, np.float32))
    assert "torch module 'Wide'" in refusal(cli, saved([X], module))
    assert not list(Path().glob("model.*"))


def test_a_step_as_narrow_as_rounding_is_refused_and_no_longer_fitted(cli):
    odds = (-12.0, float(np.nextafter(-12, 0)))
    stored = Calibrator(method="isotonic", steps=((odds, (0.1, 0.9)),))
    assert "Run the study again" in refusal(cli, saved([X], LINE, decider=Decider(calibrators={"all": stored})))
    logits = np.column_stack([np.zeros(3), [*odds, 1]])
    fitted = fit_calibrator("isotonic", logits, np.array([0, 1, 1]))
    assert fitted.apply(logits)[:2, 1] == pytest.approx([0, 0], abs=1e-9)  # both rows get one half


def test_mistakes_name_their_fix(cli, stored, monkeypatch):
    assert "--client" in refusal(cli, stored)
    assert "Give a run's folder" in refusal(cli, "stored")
    assert "ends in .onnx" in refusal(cli, stored, stored / "run.json")
    Path("taken.card.md").mkdir()
    assert "is a folder" in refusal(cli, stored, "taken.onnx")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert "pip install onnx onnxruntime" in refusal(cli, stored)


@pytest.mark.parametrize("fault", ["features._numbers", "decision.thresholds_of", "disk"])
def test_a_failure_leaves_the_earlier_files(cli, monkeypatch, fault):
    folder = saved([X], LINE, decider=Decider(thresholds={"all": 0.7}))
    card(cli, folder)
    Path("model.onnx").write_bytes(b"earlier")
    before, write = {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}, Path.write_bytes

    def full_at_the_card(path, content):
        if content.startswith(b"# Model card"):
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, content)

    if fault == "disk":
        monkeypatch.setattr(Path, "write_bytes", full_at_the_card)
    else:  # missing numbers that are not filled in, or another threshold
        wrong = {"features._numbers": lambda g, raw, _: raw, "decision.thresholds_of": lambda *_: {"attack": 0.6}}
        monkeypatch.setattr(f"fedbench.results.export.{fault}", wrong[fault])
    done = cli("export", folder, "--out", "model.onnx")
    assert ("disk is full" if fault == "disk" else "failed its check") in done.err
    assert {path: path.read_bytes() for path in Path().iterdir() if path.is_file()} == before


def test_export_switches_telemetry_off(cli, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    card(cli, saved([X], LINE))
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
