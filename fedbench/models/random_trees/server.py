"""The side that grows random trees. It knows only noisy sums, so nothing that it does with them costs privacy."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from fedbench.core.arrays import Array, Floats, Ints, Vector
from fedbench.models.random_trees.settings import CLIP, UNIT, RandomSplitting
from fedbench.models.random_trees.survey import survey
from fedbench.models.trees import Tree

MAX_STEP = 2.0  # of a leaf, before `rate`
DAMPING = 3  # deviations of the noise that are added to each hessian, so that an empty leaf stays near 0


class SumNoise(NamedTuple):
    """Its deviation in each kind of sum. They differ where all sites are surveyed, but only some grow each tree."""

    counts: float = 0.0
    leaves: float = 0.0


class SummedLeaves(Protocol):
    """`LeafRows`, summed over the sites."""

    def counts(self, edges: Sequence[Vector]) -> Ints: ...

    def leaf_sums(self, round: int, features: Ints, edges: Vector) -> Ints: ...

    def add_tree(self, features: Ints, edges: Vector, values: Array) -> None: ...


def grow(
    settings: RandomSplitting, shape: tuple[int, int], sites: SummedLeaves, noise: SumNoise, random_state: int
) -> Iterator[Tree]:
    """First one leaf that holds the classes' prior, then each tree."""
    weight, classes, rng = settings.count_weight(shape[0]), shape[1], np.random.default_rng(random_state)
    by_class, candidates = survey(lambda edges: sites.counts(edges) / weight, shape, noise.counts / weight)
    by_class = np.maximum(by_class, max(noise.counts / weight, 1) / 2)
    prior = np.log(by_class / by_class.sum(), dtype=np.float32)[None]
    sites.add_tree(candidates.feature[:0], candidates.edge[:0], prior)
    yield _as_tree(candidates.feature[:0], candidates.edge[:0], prior, by_class.sum(keepdims=True))
    depth = min(settings.depth, len(candidates.edge))
    for round in range(1, settings.trees + 1):
        chosen = rng.choice(len(candidates.edge), depth, replace=False, p=candidates.chance)
        features, edges = candidates.feature[chosen], candidates.edge[chosen]
        sums = sites.leaf_sums(round, features, edges).reshape(-1, 2, classes) * (CLIP / UNIT)
        gradients, hessians = sums[:, 0], np.maximum(sums[:, 1], 0) + 1
        steps = (gradients / (hessians + DAMPING * noise.leaves * CLIP / UNIT)).clip(-MAX_STEP, MAX_STEP)
        values = (settings.rate * steps).astype(np.float32)
        sites.add_tree(features, edges, values)
        yield _as_tree(features, edges, values, hessians.sum(1))


def _as_tree(features: Ints, edges: Vector, values: Array, cover: Floats) -> Tree:
    """Breadth first, so node k's children are 2k + 1 and 2k + 2."""
    widths, leaves = 1 << np.arange(len(features)), np.full(len(values), -1)
    left = 2 * np.arange(len(values) - 1) + 1
    below = np.nextafter(edges, np.float32(-np.inf))  # a stored tree sends a row left at its threshold
    return Tree(
        np.concatenate([features.repeat(widths), leaves]),
        np.concatenate([below.repeat(widths), np.zeros(len(values))]),
        np.concatenate([left, leaves]),
        np.concatenate([left + 1, leaves]),
        np.concatenate([np.zeros((len(left), values.shape[1])), values]),
        np.concatenate([*(cover.reshape(width, -1).sum(1) for width in widths), cover]),
    )
