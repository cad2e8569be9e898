import numpy as np

from fedbench.core.classes import Classes
from fedbench.evaluation.metrics import Scores, measure
from tests.oracles import sklearn_metrics


def test_metrics(gate):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 10, 40_000)
    logits = rng.normal(size=(len(y), 10)) + 2 * np.eye(10)[y]
    scores, classes = Scores.of(logits), Classes(tuple("0123456789"), normal=1)
    gate(
        lambda: measure(y, Scores.of(logits), classes),
        reference=lambda: sklearn_metrics(y, scores.p, scores.predicted),
        rounds=3,
    )
