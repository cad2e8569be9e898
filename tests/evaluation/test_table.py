"""A metric is one row of one table."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import matthews_corrcoef

from fedbench import Study
from fedbench.core.classes import BINARY
from fedbench.core.errors import InputError
from fedbench.evaluation.curves import late_statistics
from fedbench.evaluation.formulas import share
from fedbench.evaluation.metrics import Scores, measure
from fedbench.evaluation.table import METRICS, Metric
from fedbench.runs.execute import Options
from fedbench.runs.tuning.tune import tune
from tests.tables import flows, predictions, run

STUDY = {
    "data": {"label": "attack"},
    "partition": {"clients": 3},
    "model": {"hidden": [8]},
    "train": {"lr": 0.01},
    "rounds": 3,
    "seeds": [0],
    "variants": {
        "net": {},
        "rf": {"model": {"kind": "random_forest", "trees": 5}, "strategy": {"kind": "central"}},
        "dnn": {"strategy": {"kind": "central"}},
    },
}


def matthews(counts, classes):
    true, called, n = counts.confusion.sum(1), counts.confusion.sum(0), float(counts.confusion.sum())
    return share(n * counts.confusion.trace() - true @ called, np.sqrt((n**2 - true @ true) * (n**2 - called @ called)))


@pytest.fixture
def mcc(workspace, monkeypatch):
    row = Metric("mcc", "Matthews correlation", matthews, better="higher", curve=True, tunable=True, headline=True)
    monkeypatch.setitem(METRICS, row.name, row)


@pytest.mark.report
def test_a_new_row_reaches_results_claims_and_the_report(mcc, monkeypatch):
    monkeypatch.setattr("fedbench.report.page.render", lambda figure, suffix: b"")
    claim = {"says": "It beats chance", "terms": [[1, "net", "all", "mcc"]], "above": 0}
    results = run(STUDY | {"claims": [claim]}, only=["net"])
    rows = predictions(results, "net")
    expected = pytest.approx(matthews_corrcoef(rows["label"], rows["predicted"]))
    assert results.table().at["net", "mcc"] == expected != 0
    assert results.claims.at[0, "measured"] == expected
    assert pd.read_csv("out/tables/comparison.csv").at[0, "Matthews correlation"] == expected
    assert "mcc" in json.loads(Path("out/summary.json").read_text())["net"]


def test_a_new_row_has_a_curve(mcc):
    results = run(STUDY, only=["net"])
    curve = results.rounds.query("part == 'test' and scope == 'all' and metric == 'mcc'")["value"]
    assert len(curve) == 3
    assert curve.iloc[-1] == pytest.approx(results.table().at["net", "mcc"])


def test_a_new_row_can_be_tuned(mcc):
    study = Study.load(STUDY, {"tune.objective": "mcc", "tune.thresholds": None})
    tuning = tune(study, Options(flows(), Path("out"), jobs=1, track=False), 1).manifest["tuning"]
    assert (tuning["objective"], tuning["direction"]) == ("mcc", "maximize")
    assert pd.read_csv("out/trials.csv")["value"].between(0.01, 1).all()


def test_what_cannot_be_tuned_or_claimed_is_refused():
    with pytest.raises(InputError, match=r"tune.objective is 'rows', but it should be one of accuracy, "):
        Study.load({"tune": {"objective": "rows"}})
    with pytest.raises(InputError, match="Unknown metric 'train_seconds'"):
        Study.load({"claims": [{"says": "Fast", "terms": [[1, "default", "all", "train_seconds"]], "below": 1}]})


def test_stored_files_keep_their_order():
    def in_order(names, released):
        return [name for name in names if name in released.split()] == released.split()

    found = measure(np.array([0, 1]), Scores.of(np.eye(2)), BINARY)
    assert in_order(
        found,
        "accuracy balanced_accuracy macro_f1 weighted_precision weighted_recall log_loss brier ece "
        "false_alarm_rate miss_rate rows precision recall f1 tn fp fn tp auc",
    )
    curves = [name for name, metric in METRICS.items() if metric.curve]
    assert in_order(curves, "accuracy balanced_accuracy macro_f1 log_loss brier ece f1 recall auc")
    late = late_statistics([], {"all": found})["all"]
    assert in_order(late, "f1_late_mean recall_late_mean brier_late_mean ece_late_mean")
