"""All that passes between the sites and the server. Sites send `Survey` and `Histograms`, which are sums."""

from typing import NamedTuple, Self

import numpy as np

from fedbench.core.arrays import Array, Ints, Vector
from fedbench.core.varints import decode, encode
from fedbench.models.boosting.bins import Bins, from_bits, to_bits

# Each row's gradient and hessian are rounded to multiples of 1 / UNIT. Sums of integers do not depend on
# their order, where sums of floats would break ties between splits differently for each partition.
UNIT_BITS = 16
UNIT = 1 << UNIT_BITS


class Survey(NamedTuple):
    """Sent once: a site's rows counted by class, and by place on the grid for each feature alone."""

    class_counts: Ints
    places: Ints  # the occupied ones, ascending, as feature × GRID + place
    counts: Ints


class Setup(NamedTuple):
    """The server's answer to the surveys."""

    prior: Vector  # the first logit of each class that has trees
    bins: Bins
    weights: Vector  # of each class, or empty if all are 1

    def encode(self) -> bytes:
        head = to_bits(np.concatenate([self.prior, self.weights]))
        return encode(head, self.bins.commonest, *map(to_bits, self.bins.edges))

    @classmethod
    def decode(cls, message: bytes, classes: int) -> Self:
        head, commonest, *edges = decode(message)
        prior, weights = np.split(from_bits(head), [1 if classes == 2 else classes])
        return cls(prior, Bins([from_bits(bits) for bits in edges], commonest), weights)


class Histograms(NamedTuple):
    """Sent for each level: a site's sums at every root, or at one child of every split, without empty cells.

    With coarse gradients, each histogram ends in one more cell: the node's total in whole units, for its leaf's value.
    """

    cells: Ints  # ascending, as histogram × cells in a histogram + cell
    gradients: Ints
    hessians: Ints


class Level(NamedTuple):
    """What the server made of each node at one depth, in all of a round's trees. The next holds their children."""

    feature: Ints  # -1 at a leaf
    last_bin: Ints  # the last that goes left
    summed: Ints  # the child to sum, 0 for left; the other's histogram is the parent's less that one
    value: Vector  # 0 at a split

    @property
    def splits(self) -> Ints:
        return np.flatnonzero(self.feature >= 0)

    @property
    def left(self) -> Array:
        """Each split's left child in the next level. The right one follows it."""
        return 2 * (np.cumsum(self.feature >= 0) - 1)

    def encode(self) -> bytes:
        splits = self.splits
        return encode(self.feature, self.last_bin[splits], self.summed[splits], to_bits(self.value[self.feature < 0]))

    @classmethod
    def decode(cls, message: bytes) -> Self:
        feature, last_bin, summed, value = decode(message)
        level = cls(feature, np.zeros_like(feature), np.zeros_like(feature), np.zeros(len(feature), np.float32))
        level.last_bin[level.splits], level.summed[level.splits] = last_bin, summed
        level.value[feature < 0] = from_bits(value)
        return level
