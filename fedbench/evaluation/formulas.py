"""Metrics that follow from summed counts, so that sites can report them without giving up a row."""

import numpy as np

from fedbench.core.arrays import Array, Floats
from fedbench.core.classes import Classes
from fedbench.evaluation.tally import Tally

NAN = float("nan")


def ratio(part: Array | float, whole: Array | float) -> Floats:
    """Element by element, and NaN where `whole` is 0."""
    out: Floats = np.full(np.shape(whole), NAN)
    np.divide(part, whole, out=out, where=np.asarray(whole) > 0)
    return out


def share(part: float, whole: float) -> float:
    """`ratio` of two numbers, without the cost of arrays."""
    return part / whole if whole > 0 else NAN


def rows(counts: Tally, classes: Classes) -> float:
    return int(counts.confusion.sum())


def accuracy(counts: Tally, classes: Classes) -> float:
    return share(counts.confusion.trace(), rows(counts, classes))


def balanced_accuracy(counts: Tally, classes: Classes) -> float:
    true = counts.confusion.sum(1)
    return float(np.nanmean(ratio(counts.confusion.diagonal(), true))) if np.count_nonzero(true) > 1 else NAN


def macro_f1(counts: Tally, classes: Classes) -> float:
    true, called = counts.confusion.sum(1), counts.confusion.sum(0)
    if np.count_nonzero(true) < 2:
        return NAN
    f1 = ratio(2 * counts.confusion.diagonal(), np.where(true > 0, true + called, 0))
    return float(np.nansum(f1) / np.count_nonzero(true + called))  # as scikit-learn: over true and predicted classes


def weighted_precision(counts: Tally, classes: Classes) -> float:
    each = ratio(counts.confusion.diagonal(), counts.confusion.sum(0))
    return share(np.nansum(each * counts.confusion.sum(1)), rows(counts, classes))


def log_loss(counts: Tally, classes: Classes) -> float:
    return share(counts.log_loss, rows(counts, classes))


def brier(counts: Tally, classes: Classes) -> float:
    return share(counts.squared_error / (2 if len(classes) == 2 else 1), rows(counts, classes))


def ece(counts: Tally, classes: Classes) -> float:
    return share(np.abs(counts.reliability[:, 1] - counts.reliability[:, 2]).sum(), rows(counts, classes))


def false_alarm_rate(counts: Tally, classes: Classes) -> float:
    normal = counts.confusion[: classes.normal]
    return share(normal[:, classes.normal :].sum(), normal.sum())


def miss_rate(counts: Tally, classes: Classes) -> float:
    attack = counts.confusion[classes.normal :]
    return share(attack[:, : classes.normal].sum(), attack.sum()) if classes.normal else NAN


def precision(counts: Tally, classes: Classes) -> float:
    (_, fp), (_, tp) = counts.confusion.tolist()
    return share(tp, tp + fp)


def recall(counts: Tally, classes: Classes) -> float:
    _, (fn, tp) = counts.confusion.tolist()
    return share(tp, tp + fn)


def f1(counts: Tally, classes: Classes) -> float:
    (_, fp), (fn, tp) = counts.confusion.tolist()
    return share(2 * tp, 2 * tp + fn + fp) if tp + fn > 0 else NAN
