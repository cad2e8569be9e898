"""The best split of each node, from its histogram. Sums are pairs of gradient and hessian, in whole units."""

import numpy as np

from fedbench.core.arrays import Floats, Ints, compiled
from fedbench.models.boosting.messages import UNIT

LEAST_GAIN = 1e-9  # anything less is rounding error


def newton_steps(sums: Ints, reg_lambda: float, max_step: float) -> Floats:
    steps: Floats = np.clip(-sums[:, 0] / (sums[:, 1] + reg_lambda * UNIT), -max_step, max_step)
    return steps


@compiled()
def best_splits(
    histograms: Ints, starts: Ints, commonest: Ints, reg_lambda: float, max_step: float, min_hessian: float
) -> tuple[Ints, Ints, Ints]:
    """For each node: the feature (-1 if no split gains), the last bin on the left, and the left child's sums."""
    nodes, least = len(histograms), max(1.0, min_hessian * UNIT)
    feature, last_bin, left = np.full(nodes, -1), np.zeros(nodes, np.int64), np.zeros((nodes, 2), np.int64)
    for n in range(nodes):
        gradient, hessian = histograms[n, 0, 0], histograms[n, 0, 1]
        best = _gain(gradient, hessian, reg_lambda, max_step) + LEAST_GAIN
        for f in range(len(commonest)):
            bins = histograms[n, starts[f] : starts[f + 1]]
            unsent_g, unsent_h = gradient - bins[:, 0].sum(), hessian - bins[:, 1].sum()
            g = h = 0
            for b in range(len(bins) - 1):
                bin_g, bin_h = (unsent_g, unsent_h) if b == commonest[f] else (bins[b, 0], bins[b, 1])
                g, h = g + bin_g, h + bin_h
                if bin_h and min(h, hessian - h) >= least:
                    gain = _gain(g, h, reg_lambda, max_step) + _gain(gradient - g, hessian - h, reg_lambda, max_step)
                    if gain > best:
                        best, feature[n], last_bin[n], left[n, 0], left[n, 1] = gain, f, b, g, h
    return feature, last_bin, left


@compiled()
def _gain(gradient: int, hessian: int, reg_lambda: float, max_step: float) -> float:
    """Twice the fall in loss that a leaf's step promises: G² / (H + λ), or less if the step is capped."""
    slope, curvature = abs(gradient) / UNIT, hessian / UNIT + reg_lambda
    step = min(slope / curvature, max_step)
    return step * (2 * slope - curvature * step)
