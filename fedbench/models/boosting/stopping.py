"""Stopping on the validation loss of all sites together.

A site reports how each round changed its loss, and not the loss itself. A round's sum then means something
though some sites are missing from it, and those add their part when they next answer.
"""

import numpy as np

from fedbench.core.arrays import Floats, Ints, compiled
from fedbench.models.boosting.weights import class_weights

EPSILON = float(np.finfo(np.float64).eps)  # the least probability, as in the reported log loss
LOSS_UNIT = 1 << 24  # each row's loss is rounded to multiples of its inverse, so that sums do not depend on their order


class LossChanges:
    """A site's half. Cells are (round - 1) × classes + class, so that only the server needs the class weights."""

    def __init__(self, classes: int) -> None:
        self.last, self.rounds = np.zeros(classes, np.int64), 0
        self.unsent: list[Ints] = []

    def add_round(self, logits: Floats, y: Ints) -> None:
        losses = summed_losses(logits, y)
        self.unsent.append(losses - self.last)
        self.last, self.rounds = losses, self.rounds + 1

    def take(self) -> tuple[Ints, Ints]:
        """The cells that have changed and are not yet sent, and their changes."""
        changes, first = np.array(self.unsent, np.int64).ravel(), (self.rounds - len(self.unsent)) * len(self.last)
        self.unsent = []
        cells = np.flatnonzero(changes)
        return first + cells, changes[cells]


class Stopping:
    """The server's half."""

    def __init__(self, class_counts: Ints, class_weight: str) -> None:
        # A class without training rows only loses as the trees learn, and would stop them at once.
        self.weights = class_weights(class_counts, class_weight) * (class_counts > 0)
        self.changes = np.zeros((0, len(class_counts)), np.int64)

    def add(self, changes: Ints) -> None:
        """`changes` is the sum of the latest replies, as all rounds so far by classes."""
        self.changes = changes + np.pad(self.changes, [(0, len(changes) - len(self.changes)), (0, 0)])

    @property
    def best(self) -> int:
        """The first round with the lowest loss. Until a loss that counts is reported, it is the latest round."""
        if not self.changes[:, self.weights > 0].any():
            return len(self.changes)
        return int((self.changes.cumsum(0) * self.weights.astype(np.float64)).sum(1).argmin()) + 1


@compiled(nogil=True)
def summed_losses(logits: Floats, y: Ints) -> Ints:
    """The log loss of each class's rows, in whole units."""
    losses = np.zeros(logits.shape[1], np.int64)
    for i in range(len(y)):
        odds = 0.0  # against the true class, plus one
        for logit in logits[i]:
            odds += np.exp(logit - logits[i, y[i]])
        losses[y[i]] += np.int64(np.rint(LOSS_UNIT * np.log(min(odds, 1 / EPSILON))))
    return losses
