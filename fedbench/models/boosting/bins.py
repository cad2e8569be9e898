"""Bin edges from counts on a grid that is fixed in advance, so that sites' counts can be added up.

A value's place on the grid is its float32 sign, exponent and leading mantissa bits. The grid needs no
range, and a one-hot column's two values always part on it: they differ in sign, or are 0 and 1.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fedbench.core.arrays import Array, Ints, Matrix, Vector, compiled

MANTISSA_BITS = 7  # chosen among 5, 7 and 9 on ToN_IoT's validation rows
DROPPED_BITS = 23 - MANTISSA_BITS
GRID = 1 << (32 - DROPPED_BITS)


def to_bits(values: Array) -> Array:
    """Float32 values as integers, bit for bit."""
    return values.astype(np.float32).view(np.int32)


def from_bits(bits: Array) -> Vector:
    return bits.astype(np.int32).view(np.float32)


def grid_places(values: Vector) -> Ints:
    """From 0 to `GRID`, in the values' order."""
    bits = to_bits(values + np.float32(0))  # adding zero turns -0 into 0, which compares equal to it
    return (_flip_negatives(bits).astype(np.int64) >> DROPPED_BITS) + GRID // 2


def _lowest_value(places: Ints) -> Vector:
    return from_bits(_flip_negatives((places - GRID // 2) << DROPPED_BITS))


def _flip_negatives(bits: Array) -> Array:
    """Negative floats' bits sort backwards. This sets them right, and is its own inverse."""
    return np.where(bits < 0, bits ^ 0x7FFFFFFF, bits)


@dataclass(frozen=True)
class Bins:
    """A histogram has one cell for the node's total, then a cell for each bin of each feature."""

    edges: list[Vector]  # for each feature; a value is in the first bin whose edge it does not exceed
    commonest: Ints  # each feature's fullest bin, which is never sent: it is the total less the others

    @classmethod
    def from_counts(cls, counts: Ints, most: int) -> Self:
        """`counts` is features by `GRID`."""
        edges, commonest = zip(*(_cut_feature(feature, most) for feature in counts), strict=True)
        return cls(list(edges), np.array(commonest))

    @cached_property
    def starts(self) -> Ints:
        """Each feature's first cell, then the number of cells."""
        return np.cumsum([1, *(len(edges) + 1 for edges in self.edges)])

    def of(self, x: Matrix) -> Array:
        """Features by rows."""
        binned = np.empty(x.shape[::-1], np.uint8)
        for feature, edges in enumerate(self.edges):
            binned[feature] = edges.searchsorted(x[:, feature])
        return binned


def _cut_feature(counts: Ints, most: int) -> tuple[Vector, int]:
    """The edges, each midway between two occupied places, and the fullest bin."""
    places = np.flatnonzero(counts)
    firsts = first_places(counts[places], most)
    below = np.nextafter(_lowest_value(places[firsts[1:] - 1] + 1), np.float32(-np.inf))
    above = _lowest_value(places[firsts[1:]])
    middle = below / 2 + above / 2
    edges = np.where(middle < above, middle, below)  # between neighbouring floats, the middle may round up
    return edges, int(np.add.reduceat(counts[places], firsts).argmax())


@compiled()
def first_places(counts: Ints, most: int) -> Ints:
    """Where each bin begins. A very common value takes one bin, and the others share the rest evenly."""
    heavy = counts * most >= counts.sum()
    rows_left, heavy_left = counts[~heavy].sum(), heavy.sum()
    firsts, held = [0], 0
    for i in range(len(counts) - 1):
        bins_left = most - len(firsts)  # after this one
        held += 0 if heavy[i] else counts[i]
        heavy_left -= heavy[i]
        full = heavy[i] or heavy[i + 1] or held * (bins_left + 1 - heavy_left) >= rows_left
        if bins_left and (full or len(counts) - 1 - i <= bins_left):
            firsts.append(i + 1)
            rows_left, held = rows_left - held, 0
    return np.array(firsts)
