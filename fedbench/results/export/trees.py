"""`Trees.sums` as ONNX's `TreeEnsemble`, the one tree operator that adds in float64.

Its leaves hold one class's value each. So a tree is written once for each class that it adds to, without the branches
that add nothing to that class.
"""

import numpy as np

from fedbench.core.arrays import Array, Ints, Mask
from fedbench.models.trees import Trees
from fedbench.results.export.graph import ML, Graph, Value, tensor
from fedbench.results.export.splits import Cuts


def leaf_sums(g: Graph, x: Value, trees: Trees, cuts: Cuts) -> Value:
    """Rows by classes."""
    roots, classes = trees.start[:-1], trees.value.shape[1]
    children = _children(trees)
    adds = _adds_to(trees, children)
    adds[0, 0] = True  # the operator needs a tree
    is_split = trees.feature >= 0
    is_root = np.isin(np.arange(len(is_split)), roots)
    # Each pair of a class and a node becomes a node of the operator, or else a leaf where a branch leads to it.
    kept = (adds & (is_split | is_root)[:, None]).T
    number = np.cumsum(kept).reshape(kept.shape) - 1
    target, node = np.nonzero(kept)
    below = children[:, node]
    is_leaf = ~(kept[target, below] & is_split[below])
    ids = np.where(is_leaf, np.cumsum(is_leaf).reshape(is_leaf.shape) - 1, number[target, below])
    weights = np.where(is_split[below], 0, trees.value[below, target])
    return g.op(
        "TreeEnsemble",
        x,
        domain=ML,
        n_targets=classes,
        tree_roots=number[:, roots][kept[:, roots]].tolist(),
        nodes_featureids=np.maximum(trees.feature[node], 0).tolist(),
        nodes_modes=tensor(np.zeros(len(node), np.uint8)),  # 0 is "at most"
        nodes_splits=tensor(cuts.threshold[node]),
        nodes_missing_value_tracks_true=_flags(cuts.missing_left[node]),
        nodes_trueleafs=_flags(is_leaf[0]),
        nodes_truenodeids=ids[0].tolist(),
        nodes_falseleafs=_flags(is_leaf[1]),
        nodes_falsenodeids=ids[1].tolist(),
        leaf_targetids=np.broadcast_to(target, below.shape)[is_leaf].tolist(),
        leaf_weights=tensor(weights[is_leaf].astype(np.float64)),
    )


def _children(trees: Trees) -> Ints:
    """Each node's left and right child. A leaf is its own, so a tree of one leaf becomes a split with two."""
    root = np.repeat(trees.start[:-1], np.diff(trees.start))
    return np.where(trees.feature >= 0, root + np.stack([trees.left, trees.right]), np.arange(len(root)))


def _adds_to(trees: Trees, children: Ints) -> Mask:
    """Nodes by classes: whether a leaf at or below the node has a value for the class."""
    levels, level = [], trees.start[:-1]
    while len(level := level[trees.feature[level] >= 0]):
        levels.append(level)
        level = children[:, level].ravel()
    adds: Mask = (trees.value != 0) & (trees.feature < 0)[:, None]
    for level in reversed(levels):
        adds[level] = adds[children[:, level]].any(0)
    return adds


def _flags(mask: Array) -> list[int]:
    return list(mask.astype(int).tolist())
