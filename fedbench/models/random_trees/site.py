"""The side that holds rows. All that it gives are sums of whole numbers, in which no row can weigh much."""

from collections.abc import Sequence

import numpy as np

from fedbench.core.arrays import Array, Floats, Ints, Matrix, Vector, compiled
from fedbench.models.random_trees.settings import CLIP, UNIT


class LeafRows:
    """It keeps each row's probabilities under the trees so far."""

    def __init__(self, x: Matrix, y: Ints, classes: int, count_weight: int) -> None:
        self.columns, self.y, self.count_weight = np.ascontiguousarray(x.T), y, count_weight
        self.p = np.full((len(y), classes), 1 / classes)

    def counts(self, edges: Sequence[Vector]) -> Ints:
        """The rows of each class, then those in each feature's bins. A bin begins at its edge."""
        counts = [np.bincount(self.y, minlength=self.p.shape[1])]
        for column, own in zip(self.columns, edges, strict=True):
            counts.append(np.bincount(own.searchsorted(column, "right"), minlength=len(own) + 1))
        return self.count_weight * np.concatenate(counts)

    def leaf_sums(self, round: int, features: Ints, edges: Vector) -> Ints:
        """Leaves by gradient and hessian by classes, flat."""
        return _leaf_sums(self._leaves(features, edges), 1 << len(features), self.p, self.y).ravel()

    def add_tree(self, features: Ints, edges: Vector, values: Array) -> None:
        factors = np.exp(values.astype(np.float64)).reshape(1 << len(features), self.p.shape[1])
        _multiply(self.p, self._leaves(features, edges), factors)

    def _leaves(self, features: Ints, edges: Vector) -> Array:
        leaf = np.zeros(len(self.y), np.uint16)
        for feature, edge in zip(features, edges, strict=True):
            leaf += leaf + (self.columns[feature] >= edge)
        return leaf


@compiled(nogil=True)
def _leaf_sums(leaf: Array, leaves: int, p: Floats, y: Ints) -> Ints:
    sums, own = np.zeros((leaves, 2, p.shape[1]), np.int64), np.empty((2, p.shape[1]))
    for i in range(len(y)):
        squared = 0.0
        for c in range(p.shape[1]):
            own[0, c], own[1, c] = (c == y[i]) - p[i, c], p[i, c] * (1 - p[i, c])
            squared += own[0, c] ** 2 + own[1, c] ** 2
        if squared < np.inf:  # or else no bound would hold for the row
            scale = UNIT / max(CLIP, np.sqrt(squared))
            for c in range(p.shape[1]):  # rounding towards zero never lengthens the vector
                sums[leaf[i], 0, c] += int(scale * own[0, c])
                sums[leaf[i], 1, c] += int(scale * own[1, c])
    return sums


@compiled(nogil=True)
def _multiply(p: Floats, leaf: Array, factors: Floats) -> None:
    """Adding to logits is multiplying odds, which needs no exponential for each row."""
    for i in range(len(leaf)):
        total = 0.0
        for c in range(p.shape[1]):
            p[i, c] *= factors[leaf[i], c]
            total += p[i, c]
        for c in range(p.shape[1]):
            p[i, c] /= total
