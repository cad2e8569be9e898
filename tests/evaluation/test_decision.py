from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, precision_recall_curve, roc_curve
from threadpoolctl import threadpool_limits

from fedbench import Study
from fedbench.core.classes import BINARY, Classes
from fedbench.evaluation.calibration import fit_calibrator
from fedbench.evaluation.decision import Decider, Decision, fit_decider
from fedbench.evaluation.metrics import measure
from fedbench.evaluation.thresholds import within_budget
from fedbench.runs.deciding import build_detector
from fedbench.runs.expand import Expander
from fedbench.runs.workers import attempt
from tests.tables import flows

THREE = Classes(("normal", "dos", "scan"), normal=1)


def drifted(rows=4000, seed=0):
    """Logits that rank well but are too large and too low, with two clients."""
    rng = np.random.default_rng(seed)
    z = rng.normal(-1, 2, rows)
    y = (rng.random(rows) < expit(z)).astype(np.int64)
    return np.column_stack([np.zeros(rows), 5 * z - 8]), y, pd.DataFrame({"client": rng.choice(["a", "b"], rows)})


def decided(logits, y, who, classes=BINARY, **settings):
    decider = fit_decider(Decision(**settings), logits, y, who, classes, seed=0)
    return decider, Decider.model_validate_json(decider.model_dump_json()).decide(logits, who, classes)


def test_platt_is_logistic_regression_on_the_logit():
    logits, y, who = drifted()
    expected = LogisticRegression(C=1e9).fit(logits[:, 1:], y).predict_proba(logits[:, 1:])
    np.testing.assert_allclose(decided(logits, y, who, calibrate="platt")[1].p, expected, atol=2e-3)


def test_platts_slope_stays_positive():
    logits, y, _ = drifted()
    assert fit_calibrator("platt", logits, 1 - y).lines[0][0] > 0


def test_isotonic_is_scikit_learns():
    logits, y, who = drifted()
    expected = IsotonicRegression().fit_transform(logits[:, 1], y)
    np.testing.assert_allclose(decided(logits, y, who, calibrate="isotonic")[1].p[:, 1], expected, atol=1e-5)


@pytest.mark.parametrize("method", ["platt", "isotonic", "temperature"])
def test_every_method_repairs_overconfidence_in_several_classes(method):
    rng = np.random.default_rng(0)
    true = rng.normal(0, 1.5, (6000, 3))
    y = rng.multinomial(1, softmax(true, axis=1)).argmax(1)
    logits = np.where(true < -4.5, -np.inf, 4 * true)
    decider, scores = decided(logits, y, pd.DataFrame(index=y), THREE, calibrate=method)
    assert measure(y, scores, THREE)["ece"] < 0.03
    assert method != "temperature" or decider.calibrators["all"].temperature == pytest.approx(4, rel=0.08)


def test_a_group_with_one_class_takes_the_global_calibrator():
    logits, y, who = drifted()
    y[who["client"] == "b"] = 0
    decider, scores = decided(logits, y, who, calibrate="platt", per="client")
    assert list(decider.calibrators) == ["all", "client:a"]
    b = (who["client"] == "b").to_numpy()
    np.testing.assert_array_equal(scores.logits[b], decider.calibrators["all"].apply(logits[b]))


def test_with_several_classes_an_alarm_is_one_minus_p_normal():
    logits = np.log([[0.6, 0.1, 0.3], [0.75, 0.2, 0.05]])
    assert decided(logits, np.array([0, 1]), pd.DataFrame(index=[0, 1]), THREE, threshold=0.3)[
        1
    ].predicted.tolist() == [2, 0]


def test_a_budget_holds_on_new_rows_on_average():
    rng = np.random.default_rng(0)
    rates = [1 - within_budget(rng.random(199), 0.05) for _ in range(2000)]
    assert np.mean(rates) == pytest.approx(0.05, abs=0.001)
    assert within_budget(np.array([0.2, 0.2, 0.1]), 0.01) > 0.2


def noisy(rng, rows, classes, clients):
    """A weak model's logits for rows of which half are normal."""
    y = np.where(rng.random(rows) < 0.5, 0, rng.integers(1, classes, rows))
    who = pd.DataFrame({"client": pd.Categorical.from_codes(np.arange(rows) % clients, list("abcdefgh")[:clients])})
    return rng.normal(size=(rows, classes)) + 1.5 * np.eye(classes)[y], y, who


@pytest.mark.parametrize(
    ("classes", "clients", "settings"),
    [
        (8, 1, {"calibrate": "isotonic"}),
        (8, 1, {"calibrate": "temperature"}),
        (4, 1, {"calibrate": "platt"}),
        (8, 1, {"objective": "recall", "threshold_per": "class"}),
        (2, 1, {"objective": "recall"}),
        (2, 3, {"objective": "f1", "threshold_per": "client"}),
        (2, 4, {"calibrate": "isotonic", "per": "client", "threshold_per": "global"}),
        (2, 8, {"threshold_per": "client"}),  # too few normal rows at each
    ],
)
@threadpool_limits.wrap(1)
def test_a_budget_holds_on_average_under_calibrators_and_searches(classes, clients, settings):
    rng, names, rates = np.random.default_rng(0), Classes(tuple("ABCDEFGH"[:classes]), normal=1), []
    new_logits, new_y, new_who = noisy(rng, 6000, classes, clients)
    for seed in range(40):
        decision = Decision(false_alarm_budget=0.05, **settings)
        decider = fit_decider(decision, *noisy(rng, 160, classes, clients), names, seed)
        rates.append(np.mean(decider.decide(new_logits, new_who, names).predicted[new_y == 0] > 0))
    assert 0.01 < np.mean(rates) < 0.05 + 2 * np.std(rates) / np.sqrt(len(rates))


@pytest.mark.parametrize("score", [1e-12, 0.3, 0.999999])
def test_rounding_cannot_lift_a_tied_score_over_the_threshold(score):
    assert score + 4 * np.spacing(score) < within_budget(np.full(99, score), 0.01) < score * (1 + 1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_the_search_comes_near_an_exhaustive_sweep(seed):
    logits, y, who = drifted(8000, seed)
    precision, recall, _ = precision_recall_curve(y, logits[:, 1])
    false_alarms, caught, _ = roc_curve(y, logits[:, 1], drop_intermediate=False)
    best = {
        "f1": np.max(2 * precision * recall / np.maximum(precision + recall, 1e-12)),
        "balanced_accuracy": np.max(caught + 1 - false_alarms) / 2,
        "recall": caught[false_alarms <= 0.05].max(),
    }
    for objective, value in best.items():
        budget = 0.05 if objective == "recall" else None
        found = measure(y, decided(logits, y, who, objective=objective, false_alarm_budget=budget)[1], BINARY)
        assert value - 0.005 <= found[objective] <= value + 1e-12


def test_thresholds_by_client_follow_each_clients_drift():
    logits, y, who = drifted(1500)
    logits[who["client"] == "b", 1] += 15
    one, each = (
        decided(logits, y, who, objective="balanced_accuracy", threshold_per=per) for per in ("global", "client")
    )
    assert each[0].thresholds["client:b"] > each[0].thresholds["client:a"]
    assert balanced_accuracy_score(y, each[1].predicted) > balanced_accuracy_score(y, one[1].predicted) + 0.03


@pytest.mark.parametrize("method", ["platt", "isotonic", "temperature"])
def test_test_labels_change_no_calibrator_or_threshold(method, tmp_path):
    decision = {"calibrate": method, "per": "client", "objective": "f1", "threshold_per": "class"}
    study = Study.load({"rounds": 2, "seeds": 0, "data": {"label": "attack"}, "decision": decision})
    (run,) = Expander(flows(), tmp_path).expand(study)
    data = run.shared.open()
    y = data.y.copy()
    y[data.test] = np.random.default_rng(0).permutation(y[data.test])
    scrambled = replace(data, meta=data.meta.assign(y=y))
    first, second = (build_detector(run, each, attempt(run, each)).deciders for each in (data, scrambled))
    assert first == second
    assert first[0].calibrators


def test_a_budget_holds_for_small_clients_under_isotonic_calibration():
    def sample(rng, rows):
        y = rng.integers(0, 2, rows)
        who = pd.DataFrame({"client": pd.Categorical(rng.choice(list("abcde"), rows))})
        return rng.normal(size=(rows, 2)) + 1.5 * np.eye(2)[y], y, who

    decision, rates = Decision(false_alarm_budget=0.01, calibrate="isotonic", per="client"), []
    for rng in map(np.random.default_rng, range(40)):
        decider, (logits, y, who) = fit_decider(decision, *sample(rng, 600), BINARY, 0), sample(rng, 4000)
        rates.append(decider.decide(logits, who, BINARY).predicted[y == 0].mean())
    assert 0.002 < np.mean(rates) <= 0.01  # none at all would mean that no attack is caught either
