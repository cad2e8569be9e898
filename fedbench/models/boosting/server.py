"""The side that grows the trees. It knows only what the clients' messages say."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

import numpy as np

from fedbench.core.arrays import Ints, Vector
from fedbench.models.boosting.bins import GRID, Bins
from fedbench.models.boosting.messages import UNIT, Histograms, Level, Setup, Survey
from fedbench.models.boosting.settings import Boosting
from fedbench.models.boosting.splits import best_splits, newton_steps
from fedbench.models.trees import Tree

ABSENT_ROWS = 0.01  # what a class without rows counts as, so that its logit is finite

Grown = tuple[Level, Ints]  # a level, and its nodes' hessians


class Link(Protocol):
    """Each of the first two is a round trip. What the others send travels with the next request."""

    def surveys(self) -> Iterable[bytes]: ...

    def histograms(self) -> Iterable[bytes]: ...

    def send_setup(self, message: bytes) -> None: ...

    def send_level(self, message: bytes) -> None: ...


def boost(settings: Boosting, features: int, classes: int, link: Link) -> Iterator[list[Tree]]:
    """First one leaf that holds the classes' prior, then each boosting round's trees."""
    class_counts, grid_counts = _add_surveys(link.surveys(), features, classes)
    outputs = np.eye(classes, dtype=np.float32)[1 if classes == 2 else 0 :]  # the logit that each tree adds to
    setup = Setup(_prior(class_counts), Bins.from_counts(grid_counts, settings.bins))
    link.send_setup(setup.encode())
    none = np.array([-1])
    yield [Tree(none, np.zeros(1), none, none, setup.prior[None] @ outputs, class_counts.sum(keepdims=True))]
    for _ in range(settings.trees):
        levels = list(_grow(settings, setup.bins, len(outputs), link))
        yield _as_trees(levels, setup.bins, outputs) if levels else []


def _add_surveys(messages: Iterable[bytes], features: int, classes: int) -> tuple[Ints, Ints]:
    class_counts, grid_counts = np.zeros(classes, np.int64), np.zeros(features * GRID, np.int64)
    for survey in map(Survey.decode, messages):
        class_counts += survey.class_counts
        grid_counts[survey.places] += survey.counts
    return class_counts, grid_counts.reshape(features, GRID)


def _prior(class_counts: Ints) -> Vector:
    logits = np.log(np.maximum(class_counts, ABSENT_ROWS) / class_counts.sum())
    return np.array(np.diff(logits) if len(logits) == 2 else logits, np.float32)


def _grow(settings: Boosting, bins: Bins, trees: int, link: Link) -> Iterator[Grown]:
    """All of a round's trees at once, so that they share one round trip a level."""
    histograms = _add_histograms(link.histograms(), trees, bins)
    sums = histograms[:, 0]
    if not sums.any():  # nobody answered
        return
    for depth in range(1, settings.depth + 1):
        level, children = _split(histograms, bins, settings)
        link.send_level(level.encode())
        yield level, sums[:, 1].copy()
        sums = children
        if not len(children):
            return
        if depth < settings.depth:  # the last splits already tell their children's sums
            histograms = _with_siblings(_add_histograms(link.histograms(), len(level.splits), bins), histograms, level)
    unused = np.zeros(len(sums), np.int64)
    leaves = Level(unused - 1, unused, unused, _values(sums, settings))
    link.send_level(leaves.encode())
    yield leaves, sums[:, 1]


def _add_histograms(messages: Iterable[bytes], nodes: int, bins: Bins) -> Ints:
    """Nodes by cells by gradient and hessian."""
    total = np.zeros((nodes * bins.starts[-1], 2), np.int64)
    for cells, gradients, hessians in map(Histograms.decode, messages):
        np.add.at(total[:, 0], cells, gradients)
        np.add.at(total[:, 1], cells, hessians)
    return total.reshape(nodes, -1, 2)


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
