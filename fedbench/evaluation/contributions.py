"""SHAP contributions of single rows, from the stored model alone: no data is stored that could be a background.

What is explained is a margin, `outputs @ direction`, such as an attack's logit less the normal class's.
A row's contributions add up to its margin less the base value, and depend on no other row.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fedbench.core.arrays import Floats, Ints, Matrix, compiled
from fedbench.evaluation.attribution import tree_explainer
from fedbench.models.base import Predictor
from fedbench.models.dense import Dense, Reconstruction, row_by_row
from fedbench.models.trees import Forest, Trees

ORDERS = 4  # in which a module's columns are put in, each also reversed
LEAST_COVER = 1e-9  # a leaf that no weight reached would be divided by


class Contributions(NamedTuple):
    values: Floats  # rows by features
    margin: Floats
    base: float


Explainer = Callable[[Matrix], Contributions]


def tree_shap(trees: Trees, attack: int, normal: int) -> Explainer:
    """Exact Tree SHAP, over the weight that reached each node in training. A forest's margin is in shares of votes."""
    share = 1 / (len(trees.start) - 1) if isinstance(trees, Forest) else 1
    lead = (trees.value[:, attack].astype(np.float64) - trees.value[:, normal]) * share
    cover = _summed_cover(trees.start, trees.left, trees.right, np.maximum(trees.cover, LEAST_COVER, dtype=np.float64))
    # Most boosted trees serve other classes.
    used = [k for k in range(len(trees.start) - 1) if not k or lead[trees.start[k] : trees.start[k + 1]].any()]
    explainer = tree_explainer(trees, lead[:, None], cover, used)
    base = float(np.ravel(explainer.expected_value)[0])

    def explain(x: Matrix) -> Contributions:
        sums = trees.sums(x)
        values = explainer.shap_values(x.astype(np.float64), check_additivity=False)
        return Contributions(values.reshape(x.shape), (sums[:, attack] - sums[:, normal]) * share, base)

    return explain


@compiled()
def _summed_cover(start: Ints, left: Ints, right: Ints, cover: Floats) -> Floats:
    """Stored weights are rounded, and contributions add up only if each node's is the sum of its children's."""
    for tree in range(len(start) - 1):
        root = start[tree]
        for node in range(start[tree + 1] - 1, root - 1, -1):  # children come after their parent
            if left[node] >= 0:
                cover[node] = cover[root + left[node]] + cover[root + right[node]]
    return cover


def deep_shap(network: Dense, attack: int, normal: int, x: Matrix) -> tuple[Floats, Floats, float]:
    """Deep SHAP against the input 0: slopes whose products with `x` are the contributions, the margins and the base.

    Each ReLU counts with its secant between the two inputs (DeepLIFT's rescale rule). Without any, this is exact.
    """
    *hidden, (last, bias) = network.layers()
    inputs = values = np.vstack([np.zeros(x.shape[1]), x])  # the baseline goes along as the first row
    secants = []
    for kernel, offset in hidden:
        before = row_by_row(values, kernel) + offset
        values = np.maximum(before, 0)
        secants.append(_secant(values, before, tangent=(before > 0).astype(np.float64)))
    outputs = row_by_row(values, last) + bias
    if isinstance(network, Reconstruction):
        margin, direct = _log_error(outputs - inputs)
        slopes = row_by_row(direct, last.T)
    else:
        margin, direct = outputs[:, attack] - outputs[:, normal], np.zeros(inputs.shape)
        slopes = np.tile(last[:, attack] - last[:, normal], (len(inputs), 1))
    for (kernel, _), secant in zip(hidden[::-1], secants[::-1], strict=True):
        slopes = row_by_row(slopes * secant, kernel.T)
    return (slopes - direct)[1:], margin[1:], float(margin[0])


def _log_error(residuals: Floats) -> tuple[Floats, Floats]:
    """An autoencoder's logit, and its secant in each residual."""
    error = np.maximum(np.square(residuals).mean(1), 1e-300)
    outer = _secant(np.log(error), error, tangent=1 / error)
    return np.log(error), outer[:, None] * (residuals + residuals[0]) / residuals.shape[1]


def _secant(y: Floats, x: Floats, tangent: Floats) -> Floats:
    """From the first row to each row."""
    return np.asarray(np.divide(y - y[0], x - x[0], out=tangent, where=x != x[0]))


def sampled_shap(predictor: Predictor, attack: int, normal: int, groups: Ints) -> Explainer:
    """Shapley values of any model against the input 0, from a few fixed orders in which columns are put in.

    `groups` has each feature's column, and a column's value is given to its first feature.
    """
    rng, firsts = np.random.default_rng(0), np.unique(groups, return_index=True)[1]
    orders = [rng.permutation(len(firsts)) for _ in range(ORDERS)]
    turns = np.array([*orders, *(len(firsts) - 1 - order for order in orders)])  # each column's, in each order
    masks = (turns[:, groups][:, None] < np.arange(len(firsts) + 1)[:, None]).reshape(-1, len(groups))

    def explain(x: Matrix) -> Contributions:
        values, paths = np.zeros(x.shape), []
        for rows in np.array_split(x, min(len(x), x.size * len(masks) // 4_000_000 + 1)):
            logits = predictor.logits((rows[:, None] * masks).reshape(-1, x.shape[1]))
            paths.append((logits[:, attack] - logits[:, normal]).reshape(len(rows), len(turns), -1))
        margins = np.concatenate(paths)
        values[:, firsts] = sum(np.diff(margins[:, k])[:, turn] for k, turn in enumerate(turns)) / len(turns)
        return Contributions(values, margins[:, 0, -1], float(margins[0, 0, 0]))

    return explain
