"""Class weights, from the counts of all sites together. A site's own would tie the trees to the partition."""

import numpy as np

from fedbench.core.arrays import Ints, Vector

POWERS = {"none": 0.0, "sqrt": 0.5, "balanced": 1.0}


def class_weights(class_counts: Ints, kind: str) -> Vector:
    """The mean row weighs 1, so `balanced` is scikit-learn's. A class without training rows weighs 1 too."""
    weights = np.maximum(class_counts, 1) ** -POWERS[kind]
    weights *= class_counts.sum() / (weights * class_counts).sum()
    return np.where(class_counts > 0, weights, 1).astype(np.float32)
