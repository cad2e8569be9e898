"""The metrics, as fractions. One that is undefined on its rows is NaN, which files write as empty."""

from typing import NamedTuple, Self

import numpy as np

from fedbench.core.arrays import Array, Floats, Ints
from fedbench.core.classes import Classes
from fedbench.evaluation.formulas import NAN as NAN
from fedbench.evaluation.formulas import ratio as ratio
from fedbench.evaluation.table import METRICS
from fedbench.evaluation.tally import Tally, softmax, tally

Metrics = dict[str, float]
Scoped = dict[str, Metrics]  # scope to its metrics


class Scores(NamedTuple):
    """What a model says about some rows."""

    logits: Floats
    p: Floats
    predicted: Ints

    @classmethod
    def of(cls, logits: Array) -> Self:
        p = softmax(logits)
        return cls(logits, p, p.argmax(1))

    def take(self, rows: Array | slice) -> "Scores":
        return Scores(self.logits[rows], self.p[rows], self.predicted[rows])


def by_class(confusion: Ints) -> dict[str, Floats]:
    hits, rows, called = confusion.diagonal(), confusion.sum(1), confusion.sum(0)
    f1 = ratio(2 * hits, np.where(rows > 0, rows + called, 0))
    return {
        "precision": ratio(hits, called),
        "recall": ratio(hits, rows),
        "f1": f1,
        "rows": rows.astype(float),
    }


def summarise(counts: Tally, classes: Classes) -> Metrics:
    """Every metric of the table that has a formula."""
    values = _by_formula(counts, classes, binary=False)
    if has_one_attack(classes):
        # `results.csv` has these three in this order, and `rounds.csv` in the table's.
        values |= dict.fromkeys(("precision", "recall", "f1"), NAN) | _by_formula(counts, classes, binary=True)
    return values


def has_one_attack(classes: Classes) -> bool:
    """Whether the `binary` metrics apply. Without a normal class, neither of two is known to be the attack."""
    return len(classes) == 2 and classes.normal > 0


def _by_formula(counts: Tally, classes: Classes, binary: bool) -> Metrics:
    return {name: float(m.formula(counts, classes)) for name, m in METRICS.items() if m.formula and m.binary == binary}


def log_odds(logits: Floats, c: int) -> Floats:
    """Class `c` against all the others."""
    return logits[:, c] - np.logaddexp.reduce(np.delete(logits, c, axis=1), axis=1)  # type: ignore[no-any-return]


def ranking(scores: Scores, c: int) -> Floats:
    """Class `c`'s probability, but ordered by the logits where it is too near 0 or 1 to tell rows apart."""
    order = scores.p[:, c].copy()
    saturated = (order > 1 - 1e-6) | (order < 1e-300)
    order[saturated] = log_odds(scores.logits[saturated], c)  # beyond 1 or below 0, so the order holds
    return order


def binary_auc(positive: Array, order: Floats) -> float:
    """The Mann-Whitney statistic: how often a positive outranks a negative, ties counting half."""
    negatives, positives = np.sort(order[~positive]), np.sort(order[positive])
    wins = np.searchsorted(negatives, positives, "left").sum() + np.searchsorted(negatives, positives, "right").sum()
    return float(ratio(wins / 2, len(negatives) * len(positives)))


def auc(y: Ints, scores: Scores) -> float:
    """Macro one-vs-rest, over the classes that are present."""
    present = np.unique(y)
    if len(present) < 2:
        return NAN
    judged = present[1:] if scores.p.shape[1] == 2 else present
    return float(np.mean([binary_auc(y == c, ranking(scores, c)) for c in judged]))


def measure(y: Ints, scores: Scores, classes: Classes) -> Metrics:
    return summarise(tally(y, scores.p, scores.predicted), classes) | {"auc": auc(y, scores)}


def by_original_rows(y: Ints, scores: Scores, copies: Ints, classes: Classes) -> Metrics:
    """The miss rate, with each row counted as often as it occurred before duplicates were collapsed."""
    if not classes.normal:
        return {}
    attacks = np.where(y >= classes.normal, copies, 0)
    return {"original_miss_rate": float(ratio(attacks[scores.predicted < classes.normal].sum(), attacks.sum()))}


def measure_classes(y: Ints, scores: Scores, classes: Classes) -> Scoped:
    each = by_class(tally(y, scores.p, scores.predicted).confusion)
    return {
        f"class:{name}": {metric: float(values[c]) for metric, values in each.items()}
        for c, name in enumerate(classes.names)
    }
