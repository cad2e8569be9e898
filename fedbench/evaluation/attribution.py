"""SHAP values: how much each feature moves a row's score for its own class."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from fedbench.core.arrays import Floats, Ints, Matrix
from fedbench.core.settings import Count, Section
from fedbench.evaluation.metrics import log_odds
from fedbench.models.base import Predictor
from fedbench.models.dense import Dense
from fedbench.models.trees import Forest, Trees

BACKGROUND_ROWS = 30


class Attribution(Section):
    """The study's `attribution` section: the attack rows of a scope, explained under two variants."""

    variants: tuple[str, str]
    scope: str = "all"
    rows: Count = 100  # the most to explain, unless the model is linear


def is_linear(predictor: Predictor) -> bool:
    return type(predictor) is Dense and predictor.sizes.tolist()[1:] == [2]


def shap_values(predictor: Predictor, x: Matrix, y: Ints, background: Matrix, seed: int) -> Floats:
    """Rows by features, in log-odds; for a forest in probability, and for boosted trees in logits."""
    if isinstance(predictor, Dense) and is_linear(predictor):
        ((kernel, _),) = predictor.layers()
        beta = (kernel[:, 1] - kernel[:, 0]) * np.where(y == 1, 1, -1)[:, None]
        return beta * (x - background.mean(0, dtype=np.float64))  # type: ignore[no-any-return]
    values = (
        _of_trees(predictor, x) if isinstance(predictor, Trees) else _by_permutation(predictor, x, background, seed)
    )
    return values[np.arange(len(x)), :, y]


def _of_trees(trees: Trees, x: Matrix) -> Floats:
    count = len(trees.start) - 1
    values = trees.value.astype(np.float64) * (1 / count if isinstance(trees, Forest) else 1)
    explainer = tree_explainer(trees, values, trees.cover.astype(np.float64), range(count))
    return np.asarray(explainer.shap_values(x.astype(np.float64), check_additivity=False))


def tree_explainer(trees: Trees, values: Floats, cover: Floats, used: Iterable[int]) -> Any:
    """shap's explainer for the `used` trees, with these values (nodes by outputs) and weights at their nodes."""
    import shap

    def tree(nodes: slice) -> dict[str, Any]:
        return {
            "children_left": trees.left[nodes],
            "children_right": trees.right[nodes],
            "children_default": trees.left[nodes],
            "features": trees.feature[nodes],
            "thresholds": trees.threshold[nodes],
            "values": values[nodes],
            "node_sample_weight": cover[nodes],
        }

    return shap.TreeExplainer({"trees": [tree(slice(trees.start[k], trees.start[k + 1])) for k in used]})


def _by_permutation(predictor: Predictor, x: Matrix, background: Matrix, seed: int) -> Floats:
    import shap

    def odds(rows: Floats) -> Floats:
        logits = np.maximum(predictor.logits(rows.astype(np.float32)), -1e3)
        return np.column_stack([log_odds(logits, c) for c in range(logits.shape[1])])

    sample = background[np.random.default_rng(seed).permutation(len(background))[:BACKGROUND_ROWS]]
    explainer = shap.PermutationExplainer(odds, shap.maskers.Independent(sample, max_samples=len(sample)), seed=seed)
    return np.asarray(explainer(np.asarray(x), max_evals=4 * x.shape[1] + 2, silent=True).values)


def shift(first: pd.Series, second: pd.Series) -> pd.DataFrame:
    """Two variants' mean |SHAP| by feature, with the change in size and in rank, the first's largest first."""
    table = pd.DataFrame({"first": first, "second": second}).fillna(0)
    ranks = table.rank(ascending=False, method="min").astype(int)
    table = table.assign(shift=table["second"] - table["first"], rank_first=ranks["first"], rank_second=ranks["second"])
    return table.assign(rank_shift=ranks["first"] - ranks["second"]).sort_values("rank_first", kind="stable")
