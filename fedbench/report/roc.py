"""ROC curves on one grid, so that seeds can be averaged."""

import numpy as np

from fedbench.core.arrays import Array, Floats

# Dense near 0, where a detector is used.
FALSE_POSITIVE_RATES = np.union1d(np.geomspace(1e-4, 1, 100), np.linspace(0, 1, 101))


def true_positive_rates(positive: Array, order: Floats) -> Floats:
    """At each of `FALSE_POSITIVE_RATES`. Rows that tie give a slope, not a step."""
    negatives, positives = np.sort(order[~positive]), np.sort(order[positive])
    passed = FALSE_POSITIVE_RATES * len(negatives)
    threshold = negatives[np.maximum(len(negatives) - 1 - passed.astype(int), 0)]

    def above_and_tied(scores: Floats) -> tuple[Array, Array]:
        left, right = scores.searchsorted(threshold, "left"), scores.searchsorted(threshold, "right")
        return len(scores) - right, right - left

    (false, false_tied), (true, true_tied) = above_and_tied(negatives), above_and_tied(positives)
    rates: Floats = (true + true_tied * (passed - false) / false_tied) / len(positives)
    return rates
