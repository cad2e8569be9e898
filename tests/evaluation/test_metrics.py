import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from fedbench.core.classes import BINARY, Classes
from fedbench.evaluation.metrics import Scores, measure, measure_classes
from tests.oracles import sklearn_metrics


def binary(p):
    return Scores.of(np.log(np.column_stack([1 - np.array(p), p])))


@given(st.integers(2, 6), st.integers(0, 999))
def test_metrics_equal_scikit_learn(classes, seed):
    rng = np.random.default_rng(seed)
    y = np.concatenate([np.arange(classes), rng.integers(0, classes, 40)])
    logits = rng.normal(size=(len(y), classes)) + np.eye(classes)[y]
    logits[-10:] = logits[:10]  # ties
    scores = Scores.of(logits)
    np.testing.assert_allclose(scores.p, softmax(logits, axis=1))
    found = measure(y, scores, Classes(tuple("abcdef"[:classes]), normal=1))
    expected = sklearn_metrics(y, scores.p, scores.predicted)
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_binary_ece_by_hand():
    # Bin (0.1, 0.2] has mean 0.15 against 1/2; bin (0.8, 0.9] has mean 0.85 against 2/3.
    found = measure(np.array([0, 1, 1, 1, 0]), binary([0.12, 0.18, 0.82, 0.85, 0.88]), BINARY)
    assert found["ece"] == pytest.approx(2 / 5 * 0.35 + 3 / 5 * (0.85 - 2 / 3))
    assert [found[name] for name in ("tn", "fp", "fn", "tp")] == [1, 1, 1, 2]


def test_multiclass_ece_and_alarms_by_hand():
    p = np.array([[0.55, 0.25, 0.2], [0.1, 0.35, 0.55], [0.1, 0.75, 0.15], [0.95, 0.03, 0.02]])
    found = measure(np.array([0, 1, 0, 2]), Scores.of(np.log(p)), Classes(("normal", "a", "b"), normal=1))
    assert found["ece"] == pytest.approx((2 * 0.05 + 0.75 + 0.95) / 4)
    # The second row is called the wrong attack, which is no miss.
    assert (found["false_alarm_rate"], found["miss_rate"]) == (0.5, 0.5)


def test_auc_ranks_saturated_scores_by_their_logits():
    logits = np.column_stack([np.zeros(6), [-900.0, -800, 50, 60, 70, 80]])
    assert measure(np.array([0, 1, 0, 1, 1, 1]), Scores.of(logits), BINARY)["auc"] == 7 / 8


def test_undefined_metrics_are_empty_not_zero():
    y, scores = np.array([0, 0, 0]), binary([0.1, 0.2, 0.3])
    empty = {name for name, value in measure(y, scores, BINARY).items() if np.isnan(value)}
    assert empty == {"auc", "balanced_accuracy", "macro_f1", "miss_rate", "precision", "recall", "f1"}
    assert np.isnan(measure_classes(y, scores, BINARY)["class:attack"]["recall"])
    no_rows = measure(y[:0], scores.take(slice(0)), BINARY)
    assert {name for name, value in no_rows.items() if value == 0} == {"rows", "tn", "fp", "fn", "tp"}
