"""Trees' thresholds, moved from features to raw numbers.

A threshold often equals a training row's feature, so a logarithm that differs in its last bit can send a row the other
way. But a feature never falls as its number rises. So each split has a largest number that goes left, and comparing
with that one is exact in any runtime.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from fedbench.core.arrays import Floats, Ints, Mask
from fedbench.data.encoding import Encoder, Feature
from fedbench.models.trees import Trees
from fedbench.results.export.features import is_number

INFINITY = int(np.float64(np.inf).view(np.int64))  # its rank among the floats, where 0 has rank 0


class Cuts(NamedTuple):
    """One entry a node."""

    threshold: Floats
    missing_left: Mask


def raw_cuts(trees: Trees, encoder: Encoder) -> Cuts:
    threshold, missing_left = trees.threshold.copy(), np.zeros(len(trees.threshold), bool)
    for k, feature in enumerate(encoder.features):
        nodes = np.flatnonzero(trees.feature == k)
        if is_number(feature) and len(nodes):
            distinct, of_node = np.unique(trees.threshold[nodes], return_inverse=True)
            threshold[nodes] = _largest_left(feature, distinct)[of_node]
            missing_left[nodes] = _prepared(feature, np.array([np.nan])) <= trees.threshold[nodes]
    return Cuts(threshold, missing_left)


def _largest_left(feature: Feature, thresholds: Floats) -> Floats:
    """Bisection over all floats. It gives -inf where no number goes left."""
    left, right = np.full(len(thresholds), -INFINITY), np.full(len(thresholds), INFINITY)
    while (open_ := left + 1 < right).any():
        middle = (left >> 1) + (right >> 1) + (left & right & 1)  # their sum would overflow
        goes_left = _prepared(feature, _float(middle)) <= thresholds
        left, right = np.where(open_ & goes_left, middle, left), np.where(open_ & ~goes_left, middle, right)
    return _float(left)


def _float(rank: Ints) -> Floats:
    return np.copysign(np.abs(rank).view(np.float64), rank)


def _prepared(feature: Feature, numbers: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return feature.values(pd.Series(numbers)).astype(np.float32).astype(np.float64)
