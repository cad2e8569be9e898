"""The candidate splits, from noisy counts. Each survey cuts up the bins in which the last one found rows."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fedbench.core.arrays import Floats, Ints, Vector
from fedbench.models.boosting.bins import first_places
from fedbench.models.random_trees.settings import SURVEYS

_POWERS = np.float32(2) ** np.arange(-60, 13, dtype=np.float32)  # signed logarithms and codes lie within these
FIRST_EDGES = np.concatenate([-_POWERS[::-1], _POWERS])
PARTS, MANY_PARTS = 8, 64  # that a bin is cut into, and one that holds much of a feature
MOST_CUT = 256  # of a feature's bins in one survey, the heaviest, which bounds the next one's size
MOST_BINS = 64  # that a feature ends with
CLEAR = 3  # deviations of the noise, above which a count is believed
LEAST_SHARE = 0.002  # what a split that seems to part nothing is taken to part, since rare values hide in the noise


class Candidates(NamedTuple):
    feature: Ints
    edge: Vector  # rows at or above it go right
    chance: Floats


class Spread(NamedTuple):
    edges: Vector
    rows: Floats  # in each bin, as far as is known


def survey(
    count: Callable[[Sequence[Vector]], Floats], shape: tuple[int, int], noise: float
) -> tuple[Floats, Candidates]:
    """The rows of each class, and the splits. `count` is `LeafRows.counts` in rows, with that deviation of noise."""
    features, classes = shape
    by_class = np.zeros(classes)

    def measure(edges: list[Vector]) -> list[Floats]:
        ends = np.cumsum([classes, *(len(own) + 1 for own in edges)])
        class_counts, *counts = np.split(count(edges), ends[:-1])
        by_class[:] += class_counts / SURVEYS
        return counts

    spreads = [Spread(FIRST_EDGES, n * (n > CLEAR * noise)) for n in measure([FIRST_EDGES] * features)]
    for _ in range(SURVEYS - 1):
        finer = [_finer_edges(each, noise) for each in spreads]
        spreads = [_shared_out(*each, noise) for each in zip(spreads, finer, measure(finer), strict=True)]
    edges, chances = zip(*map(_splits, spreads), strict=True)
    feature, chance = np.repeat(np.arange(features), list(map(len, edges))), np.concatenate(chances)
    return by_class, Candidates(feature, np.concatenate(edges), chance / chance.sum())


def _finer_edges(spread: Spread, noise: float) -> Vector:
    """The bin around zero stays whole, as do the two open ones at the ends."""
    low, high = spread.edges[:-1], spread.edges[1:]
    rows, edges = spread.rows[1:-1] * (np.sign(low) == np.sign(high)), spread.edges
    heaviest = np.argsort(-rows, kind="stable")[:MOST_CUT]
    for parts, least_rows in ((PARTS, CLEAR * noise), (MANY_PARTS, max(spread.rows.sum() / 3, MANY_PARTS * noise))):
        cut = heaviest[rows[heaviest] > least_rows]
        edges = np.union1d(edges, np.linspace(low[cut], high[cut], parts, endpoint=False, dtype=np.float32))
    return edges


def _shared_out(coarse: Spread, edges: Vector, counts: Floats, noise: float) -> Spread:
    """Each bin's rows go to its parts by their counts above the noise, or evenly if none is."""
    parent = np.concatenate([[0], coarse.edges.searchsorted(edges, "right")])
    excess = np.maximum(counts - noise * np.sqrt(np.log(np.bincount(parent)))[parent], 0)  # more parts, more flukes
    excess += np.bincount(parent, excess)[parent] == 0
    return Spread(edges, coarse.rows[parent] * excess / np.bincount(parent, excess)[parent])


def _splits(spread: Spread) -> tuple[Vector, Floats]:
    """Edges between bins of about equal rows. An even split is likelier, and so is a feature with many."""
    held = spread.rows > 0
    if not held.any():  # the noise hides everything
        return spread.edges, np.full(len(spread.edges), LEAST_SHARE / len(spread.edges))
    edges = np.flatnonzero(held[:-1] | held[1:])  # a run of empty bins is one
    rows = np.add.reduceat(spread.rows, np.concatenate([[0], edges + 1]))
    chosen = first_places(np.ceil(1000 * rows).astype(np.int64), MOST_BINS)[1:] - 1
    left = (rows.cumsum() / rows.sum())[chosen].clip(LEAST_SHARE, 1 - LEAST_SHARE)
    return spread.edges[edges[chosen]], np.sqrt(left * (1 - left) / len(chosen))
