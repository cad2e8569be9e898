"""What one holder of data trains on."""

import numpy as np

from fedbench.core.arrays import Ints
from fedbench.data.prepare import Prepared
from fedbench.models.learner import Shard, Train


def shard_of(data: Prepared, rows: Ints | slice, train: Train) -> Shard:
    """Class weights come from the holder's own labels, as scikit-learn's `balanced` has them."""
    y = data.y[rows]
    counts = np.bincount(y, minlength=len(data.classes))
    weights = np.ones(len(counts), np.float32)
    if train.class_weight == "balanced":
        weights[:] = len(y) / np.maximum(np.count_nonzero(counts) * counts, 1)
    return Shard(np.asarray(data.x[rows]), y, weights, np.zeros_like(weights))
