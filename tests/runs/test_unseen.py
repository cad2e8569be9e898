"""`data.unseen` in a run, and the `unseen` study."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fedbench
from benchmarks.unseen.table import markdown
from fedbench.core.errors import InputError
from fedbench.report.answer import answer
from fedbench.report.blocks import build
from fedbench.report.context import Report
from fedbench.report.layout import SECTIONS
from fedbench.report.unseen import unseen_table
from fedbench.results.rerun import stored_study
from fedbench.runs import workers
from fedbench.runs.cache import training_key
from fedbench.runs.expand import Expander
from fedbench.study.study import Study
from tests.tables import doc_blocks, exports, flows, predictions, run

PAGE = "deploy.md"
CENTRAL = {"model": {"kind": "logistic"}, "strategy": {"kind": "central"}, "decision": {"false_alarm_budget": 0.05}}
PLAIN = {"rounds": None, "partition.clients": None}

pytestmark = pytest.mark.usefixtures("workspace")


def kinds():
    """`flood` and `burst` both raise `rate`, so one teaches the other. Only `[b]scan` raises `fan`."""
    rng, attack = np.random.default_rng(0), np.repeat(["normal", "flood", "burst", "[b]scan"], [600, 100, 100, 100])
    rate, fan = rng.normal(8 * np.isin(attack, ["flood", "burst"])), rng.normal(8 * (attack == "[b]scan"))
    return pd.DataFrame({"rate": rate, "fan": fan, "attack": attack})


def central(unseen, frame, **data):
    return run(CENTRAL | {"data": {"unseen": unseen, **data}}, PLAIN, data=frame)


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_each_turn_is_the_run_that_names_its_attack(task):
    frame, variants = flows(), {"each": "each", "seen": [], "dos": ["DOS"], "scan": ["sc?n"]}
    study = CENTRAL | {"variants": {name: {"data": {"task": task, "unseen": v}} for name, v in variants.items()}}
    results = run(study, PLAIN, data=frame)
    assert results.trainings == 3

    def alarms(variant, label):
        rows = predictions(results, variant)
        return rows["predicted"][frame["attack"][rows["row"]].to_numpy() == label] != "normal"

    for attack in ("dos", "scan"):
        table = results.table(f"unseen:{attack}")
        expected = [len(alarms(attack, attack)), alarms(attack, attack).mean(), alarms(attack, "normal").mean()]
        for variant in ("each", attack):
            assert table.loc[variant, ["rows", "recall", "false_alarm_rate"]].tolist() == pytest.approx(expected)
        assert table.at["each", "seen_recall"] == pytest.approx(alarms("seen", attack).mean())
        assert np.isnan(table.at[attack, "seen_recall"])
    pd.testing.assert_frame_equal(predictions(results, "each"), predictions(results, "seen"))
    assert len(unseen_table(Report(results), "unseen").rows) == 4
    assert stored_study(results).variants["each"].data.unseen == "each"


def test_the_model_and_its_decision_owe_nothing_to_the_attack():
    frame, models = flows(), []
    study = {
        "data": {"unseen": ["scan"], "protocol": "federated"},
        "strategy": {"kind": "fltrust"},
        "trusted_rows": 30,
        "decision": {"calibrate": "platt", "false_alarm_budget": 0.05},
    }
    for rate in (frame["rate"], frame["rate"] + 50 * (frame["attack"] == "scan")):
        results = run(study, {"rounds": 1}, data=frame.assign(rate=rate))
        models.append(fedbench.load_model(results.folder / "runs/default/0").predict(frame))
    pd.testing.assert_frame_equal(*models)


def test_the_documented_study_finds_what_another_attack_teaches(cli):
    kinds().to_csv("flows.csv", index=False)
    command = shlex.split(doc_blocks(PAGE, "sh")[3])[1:]
    quick = ["seeds=[0]", "rounds=2", "partition.clients=2", "train.lr=0.02", "variants.trees.model.trees=3"]
    done = cli(*command, *quick, "--jobs", 1, "--no-track")
    assert done.status == 0, done.err
    assert "0 of 9 trainings" in done.out  # four each for the trees and the network, and one for the autoencoder
    assert "\n [b]scan " in done.out
    assert "as a mean over 3 attacks" in done.out
    results = fedbench.Results("results/unseen/flows")
    assert (results.table("unseen:burst").loc[["trees", "fedavg"], "recall"] > 0.9).all()
    assert results.table("unseen:[b]scan").at["trees", "recall"] < 0.2
    assert results.table("unseen:[b]scan").at["trees", "seen_recall"] > 0.8
    (table,) = (part for part in build(Report(results), SECTIONS["Summary"]) if getattr(part, "name", "") == "unseen")
    assert [row[0] for row in table.rows] == ["[b]scan", "burst", "flood"]
    assert table.columns[-3:] == ["fedavg, false alarms", "autoencoder, unseen", "autoencoder, false alarms"]


def test_a_shared_training_gives_what_a_training_of_its_own_would():
    variants = {"each": {}, "named": {"data": {"unseen": ["dos"]}}}
    study = CENTRAL | {"model": {"kind": "autoencoder"}, "variants": variants}
    study["data"] = {"task": "binary", "train_on": "normal", "unseen": "each"}
    results = run(study, PLAIN | {"rounds": 1})
    assert results.trainings == 2
    pd.testing.assert_series_equal(*(row for _, row in results.table("unseen:dos").iterrows()), check_names=False)
    stopping = Study.load(study, {"strategy.patience": 1, "data.label": "attack", "seeds": [0]}, "each")
    assert len(set(map(training_key, Expander(flows(), Path()).expand(stopping)))) == 3


def test_held_out_sites_add_up():
    files = exports(Path("sites"), rows=200)
    keys = {"split": "site", "task": "binary", "unseen": "each"}
    results = run(CENTRAL | {"data": keys, "partition": {"kind": "file"}}, PLAIN, data="sites")
    scans = results.table("unseen:scan").loc["default"]
    assert scans["rows"] == sum((frame["attack"] == "scan").sum() for frame in files.values())
    assert scans["seen_recall"] == pytest.approx(results.table("class:scan").at["default", "recall"])
    assert scans["recall"] < 0.5 < scans["seen_recall"]


def test_in_time_an_attack_may_be_over_before_the_test_or_begin_in_it():
    frame = kinds().sample(frac=1, random_state=0)
    start = frame["attack"].map({"flood": -0.6, "[b]scan": 2}).fillna(0)
    frame["time"] = 1.7e9 + 1e6 * (start + np.linspace(0, 1, len(frame)))
    results = central("each", frame, split="time", time="time", task="binary")
    assert results.table("unseen:flood").at["default", "rows"] == 0
    assert np.isnan(results.table("unseen:[b]scan").at["default", "seen_recall"])
    table = unseen_table(Report(results), "unseen")
    assert [row[0] for row in table.rows] == ["[b]scan", "burst"]
    assert "another attack to learn from: flood." in table.note


def test_a_turn_that_fails_fails_its_seed(monkeypatch):
    train = workers.train

    def failing(data, *arguments, **options):
        if "unseen" in data.meta:
            raise ValueError("broken")
        return train(data, *arguments, **options)

    monkeypatch.setattr(workers, "train", failing)
    results = central("each", flows())
    assert results.failures[0]["reason"].startswith("Without 'dos': ")
    assert results.metrics.empty
    assert answer(results) == "Every run failed, so there is no answer."


def test_mistakes_show_before_training(cli, csv):
    with pytest.raises(InputError, match="needs two or more kinds of attack"):
        central("each", flows({"normal": 50, "dos": 50}))
    study = CENTRAL | {"data": {"unseen": ["dos", "scan"], "train_on": "normal"}, "decision": {"calibrate": "platt"}}
    with pytest.raises(InputError, match="leaves no attack in the validation rows"):
        run(study, PLAIN)
    done = cli("tune", "unseen", "--only", "fedavg", "--data", csv, "--label", "attack", "--jobs", 1, "--no-track")
    assert done.status == 2
    assert "a search would see every attack" in done.err


def test_the_documented_table_is_the_stored_one():
    assert markdown() in (Path(__file__).parents[2] / "docs" / PAGE).read_text()
