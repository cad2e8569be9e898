"""Any ensemble of trees as plain arrays, so that a saved model depends on no library's version."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from fedbench.core.arrays import Array, Floats, Matrix, compiled

ROWS_IN_CACHE, NODES_IN_CACHE = 128, 100_000


class Tree(NamedTuple):
    """One entry a node, the root first. A row goes left if its feature is at most the threshold."""

    feature: Array  # -1 at a leaf
    threshold: Array
    left: Array
    right: Array
    value: Array  # nodes by classes; only leaves count
    cover: Array  # the training weight that reached each node


@dataclass(frozen=True)
class Trees:
    """Boosted trees: the leaves' values add up to logits. The fields join the trees' own, end to end."""

    start: Array  # where each tree begins, then the end
    feature: Array
    threshold: Array
    left: Array
    right: Array
    value: Array
    cover: Array

    @classmethod
    def join(cls, trees: Sequence[Tree]) -> Self:
        types = [np.int32, np.float64, np.int32, np.int32, np.float32, np.float32]
        fields = zip(zip(*trees, strict=True), types, strict=True)
        start = np.cumsum([0, *(len(tree.feature) for tree in trees)])
        return cls(start, *(np.concatenate(parts, dtype=dtype, casting="unsafe") for parts, dtype in fields))

    def sums(self, x: Matrix) -> Floats:
        return _sum_leaves(x, self.start, self.feature, self.threshold, self.left, self.right, self.value)

    def logits(self, x: Matrix) -> Floats:
        return self.sums(x)


class Forest(Trees):
    """The leaves' values are class shares, and their mean is the probability."""

    def logits(self, x: Matrix) -> Floats:
        votes = self.sums(x)
        with np.errstate(divide="ignore"):
            return np.log(votes / votes.sum(1, keepdims=True))  # type: ignore[no-any-return]


@compiled(nogil=True)
def _sum_leaves(
    x: Matrix, start: Array, feature: Array, threshold: Array, left: Array, right: Array, value: Array
) -> Floats:
    out = np.zeros((len(x), value.shape[1]))
    # Whichever is smaller stays in the cache: all the trees while rows pass by, or one large tree.
    step = ROWS_IN_CACHE if len(feature) <= NODES_IN_CACHE else max(len(x), 1)
    classes = _classes_served(start, value) if step < len(x) else np.zeros((0, 2), np.uint64)
    for first in range(0, len(x), step):
        for tree in range(len(start) - 1):
            root = np.uint64(start[tree])  # unsigned indices need no check for counting from the end
            low, high = (
                (classes[tree, 0], classes[tree, 1]) if len(classes) else (np.uint64(0), np.uint64(out.shape[1]))
            )
            for i in range(np.uint64(first), np.uint64(min(first + step, len(x)))):
                node = root
                while feature[node] >= 0:
                    if x[i, np.uint64(feature[node])] <= threshold[node]:
                        node = root + np.uint64(left[node])
                    else:
                        node = root + np.uint64(right[node])
                for c in range(low, high):
                    out[i, c] += value[node, c]
    return out


@compiled(nogil=True)
def _classes_served(start: Array, value: Array) -> Array:
    """For each tree, the range of classes outside which it adds only zeros. A boosted tree serves one."""
    ranges = np.zeros((len(start) - 1, 2), np.uint64)
    for tree in range(len(start) - 1):
        low, high = value.shape[1], 0
        for node in range(start[tree], start[tree + 1]):
            for c in range(value.shape[1]):
                if value[node, c] != 0:
                    low, high = min(low, c), max(high, c + 1)
        ranges[tree, 0], ranges[tree, 1] = low, high
    return ranges


def from_sklearn(tree: Any, seen: Array, classes: int) -> Tree:
    """`seen` lists the classes that the tree was trained on."""
    leaf = tree.children_left < 0
    value = np.zeros((tree.node_count, classes), np.float32)
    value[np.ix_(leaf, seen)] = tree.value[leaf, 0]
    feature = np.where(leaf, -1, tree.feature)
    return Tree(feature, tree.threshold, tree.children_left, tree.children_right, value, tree.weighted_n_node_samples)


def from_lightgbm(root: dict[str, Any], output: int, classes: int) -> Tree:
    """One tree of `Booster.dump_model`, which adds to the logit of class `output`."""
    nodes, rows = [root], []
    for node in nodes:  # grows as it is read, breadth first
        if "leaf_value" in node:
            rows.append((-1, 0.0, -1, -1, node["leaf_value"], node.get("leaf_count", 1)))
        else:
            rows.append(
                (
                    node["split_feature"],
                    node["threshold"],
                    len(nodes),
                    len(nodes) + 1,
                    0,
                    node["internal_count"],
                )
            )
            nodes += [node["left_child"], node["right_child"]]
    feature, threshold, left, right, step, cover = np.array(rows).T
    return Tree(feature, threshold, left, right, np.outer(step, np.eye(classes)[output]), cover)
