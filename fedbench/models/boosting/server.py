"""The side that grows the trees. It knows only sums over the sites."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from fedbench.core.arrays import Ints, Vector
from fedbench.models.boosting.bins import Bins
from fedbench.models.boosting.messages import UNIT, Level, Setup
from fedbench.models.boosting.settings import Boosting
from fedbench.models.boosting.splits import best_splits, newton_steps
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

    def histograms(self, cells: int) -> Ints:
        """The gradient and hessian in each cell of the wanted nodes' histograms, end to end."""

    def set_up(self, setup: Setup) -> None: ...

    def descend(self, level: Level) -> None: ...


def boost(settings: Boosting, classes: int, sites: AllSites) -> Iterator[list[Tree]]:
    """First one leaf that holds the classes' prior, then each boosting round's trees."""
    class_counts, grid_counts = sites.survey()
    outputs = np.eye(classes, dtype=np.float32)[1 if classes == 2 else 0 :]  # the logit that each tree adds to
    setup = Setup(_prior(class_counts), Bins.from_counts(grid_counts, settings.bins))
    sites.set_up(setup)
    none = np.array([-1])
    yield [Tree(none, np.zeros(1), none, none, setup.prior[None] @ outputs, class_counts.sum(keepdims=True))]
    for _ in range(settings.trees):
        levels = list(_grow(settings, setup.bins, len(outputs), sites))
        yield _as_trees(levels, setup.bins, outputs) if levels else []


def _prior(class_counts: Ints) -> Vector:
    logits = np.log(np.maximum(class_counts, ABSENT_ROWS) / class_counts.sum())
    return np.array(np.diff(logits) if len(logits) == 2 else logits, np.float32)


def _grow(settings: Boosting, bins: Bins, trees: int, sites: AllSites) -> Iterator[Grown]:
    """All of a round's trees at once, so that they share one round trip a level."""
    histograms = _histograms(sites, trees, bins)
    sums = histograms[:, 0]
    if not sums.any():  # nobody answered
        return
    for depth in range(1, settings.depth + 1):
        level, children = _split(histograms, bins, settings)
        sites.descend(level)
        yield level, sums[:, 1].copy()
        sums = children
        if not len(children):
            return
        if depth < settings.depth:  # the last splits already tell their children's sums
            check_fits(len(children) * int(bins.starts[-1]) * LEVEL_BYTES, TO_SHRINK)
            histograms = _with_siblings(_histograms(sites, len(level.splits), bins), histograms, level)
    unused = np.zeros(len(sums), np.int64)
    leaves = Level(unused - 1, unused, unused, _values(sums, settings))
    sites.descend(leaves)
    yield leaves, sums[:, 1]


def _histograms(sites: AllSites, nodes: int, bins: Bins) -> Ints:
    """Nodes by cells by gradient and hessian."""
    return sites.histograms(nodes * int(bins.starts[-1])).reshape(nodes, -1, 2)


def _split(histograms: Ints, bins: Bins, settings: Boosting) -> tuple[Level, Ints]:
    """The level, and the sums at the next one's nodes."""
    penalties = float(settings.reg_lambda), float(settings.max_step), float(settings.min_hessian)
    feature, last_bin, left = best_splits(histograms, bins.starts, bins.commonest, *penalties)
    sums, splits = histograms[:, 0], feature >= 0
    right = sums - left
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
