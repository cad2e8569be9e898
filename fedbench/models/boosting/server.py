"""The side that grows the trees. It knows only sums over the sites."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from fedbench.core.arrays import Array, Ints, Vector
from fedbench.models.boosting.bins import Bins
from fedbench.models.boosting.messages import UNIT, Level, Setup
from fedbench.models.boosting.settings import Boosting
from fedbench.models.boosting.splits import best_splits, newton_steps
from fedbench.models.boosting.thinning import RoundBins, thin
from fedbench.models.boosting.weights import class_weights
from fedbench.models.memory import FEWER_CLASSES, check_fits
from fedbench.models.trees import Tree

ABSENT_ROWS = 0.01  # what a class without rows counts as, so that its logit is finite
LEVEL_BYTES = 48  # for each cell of a level's histograms: two sums, and twice as much to work them out
TO_SHRINK = f"Lower model.depth, model.bins or model.trees, {FEWER_CLASSES}"

Grown = tuple[Level, Ints]  # a level, and its nodes' hessians


class AllSites(Protocol):
    """All the sites together."""

    def survey(self) -> tuple[Ints, Ints]:
        """The rows of each class, and at each place of the grid, features by `GRID`."""

    def histograms(self, round: int, cells: int) -> Ints:
        """The gradient and hessian in each cell of the wanted nodes' histograms, end to end."""

    def totals(self, nodes: int) -> Ints:
        """The gradient and hessian of each wanted node."""

    def set_up(self, setup: Setup) -> None: ...

    def descend(self, level: Level) -> None: ...


def boost(settings: Boosting, classes: int, sites: AllSites) -> Iterator[list[Tree]]:
    """First one leaf that holds the classes' prior, then each boosting round's trees."""
    class_counts, grid_counts = sites.survey()
    outputs = np.eye(classes, dtype=np.float32)[1 if classes == 2 else 0 :]  # the logit that each tree adds to
    weights = class_weights(class_counts, settings.class_weight)
    bins = Bins.from_counts(grid_counts, settings.bins)
    setup = Setup(_prior(class_counts * weights), bins, weights[:0] if (weights == 1).all() else weights)
    sites.set_up(setup)
    none = np.array([-1])
    yield [Tree(none, np.zeros(1), none, none, setup.prior[None] @ outputs, class_counts.sum(keepdims=True))]
    for round in range(1, settings.trees + 1):
        levels = list(_grow(settings, thin(bins, settings.round_bins, round), round, len(outputs), sites))
        yield _as_trees(levels, bins, outputs) if levels else []


def _prior(class_counts: Array) -> Vector:
    logits = np.log(np.maximum(class_counts, ABSENT_ROWS) / class_counts.sum())
    return np.array(np.diff(logits) if len(logits) == 2 else logits, np.float32)


def _grow(settings: Boosting, bins: RoundBins, round: int, trees: int, sites: AllSites) -> Iterator[Grown]:
    """All of a round's trees at once, so that they share one round trip a level."""
    coarse = settings.gradient_bits is not None
    total = -1 if coarse else 0  # the cell that has a node's sums in whole units
    histograms = _histograms(sites, round, trees, bins, settings)
    if not histograms[:, total].any():  # nobody answered
        return
    for depth in range(1, settings.depth + 1):
        sums = histograms[:, total]
        level, children = _split(histograms, sums, bins, settings)
        sites.descend(level)
        yield level, sums[:, 1].copy()
        if not len(children):
            return
        if depth < settings.depth:
            check_fits(len(children) * int(bins.starts[-1]) * LEVEL_BYTES, TO_SHRINK)
            summed = _histograms(sites, round, len(level.splits), bins, settings)
            histograms = _with_siblings(summed, histograms, level)
    if coarse:  # otherwise the last splits already tell their children's sums
        children = _with_siblings(sites.totals(len(level.splits)), sums, level)
    unused = np.zeros(len(children), np.int64)
    leaves = Level(unused - 1, unused, unused, _values(children, settings))
    sites.descend(leaves)
    yield leaves, children[:, 1]


def _histograms(sites: AllSites, round: int, nodes: int, bins: RoundBins, settings: Boosting) -> Ints:
    """Nodes by cells by gradient and hessian, in whole units."""
    width = int(bins.starts[-1])
    if settings.gradient_bits is None:
        return sites.histograms(round, nodes * width).reshape(nodes, -1, 2)
    histograms = sites.histograms(round, nodes * (width + 1)).reshape(nodes, -1, 2)
    histograms[:, :-1] *= UNIT >> settings.gradient_bits
    return histograms


def _split(histograms: Ints, sums: Ints, bins: RoundBins, settings: Boosting) -> tuple[Level, Ints]:
    """The level, and what the histograms say of the sums at the next one's nodes."""
    penalties = float(settings.reg_lambda), float(settings.max_step), float(settings.min_hessian)
    feature, last_bin, left = best_splits(histograms, bins.starts, bins.commonest, *penalties)
    splits, right = feature >= 0, histograms[:, 0] - left
    last_bin[splits] = bins.last_bins[bins.starts[feature[splits]] + last_bin[splits]]
    lighter = (right[:, 1] < left[:, 1]).astype(np.int64)
    level = Level(feature, last_bin, lighter, np.where(splits, np.float32(0), _values(sums, settings)))
    return level, np.stack([left, right], axis=1)[splits].reshape(-1, 2)


def _values(sums: Ints, settings: Boosting) -> Vector:
    return (settings.rate * newton_steps(sums, settings.reg_lambda, settings.max_step)).astype(np.float32)


def _with_siblings(summed: Ints, parents: Ints, level: Level) -> Ints:
    children = np.empty((2 * len(summed), *summed.shape[1:]), np.int64)
    sent = (level.left + level.summed)[level.splits]
    children[sent], children[sent ^ 1] = summed, parents[level.splits] - summed
    return children


def _as_trees(grown: Sequence[Grown], bins: Bins, outputs: Vector) -> list[Tree]:
    """Part the levels, which run across all the trees, into one tree for each output."""
    feature, last_bin, _, value = map(np.concatenate, zip(*(level for level, _ in grown), strict=True))
    cover = np.concatenate([hessians for _, hessians in grown]) / UNIT
    threshold = np.array([bins.edges[f][b] if f >= 0 else 0 for f, b in zip(feature, last_bin, strict=True)])
    owners = [np.arange(len(outputs))]
    for level, _ in grown:
        owners.append(owners[-1][level.splits].repeat(2))
    trees = []
    for t, output in enumerate(outputs):
        own = np.concatenate(owners) == t
        splits = feature[own] >= 0
        rank = np.cumsum(splits)  # breadth first, the k-th split's children are nodes 2k - 1 and 2k
        left, right = np.where(splits, 2 * rank - 1, -1), np.where(splits, 2 * rank, -1)
        trees.append(Tree(feature[own], threshold[own], left, right, np.outer(value[own], output), cover[own]))
    return trees
