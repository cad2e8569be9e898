"""What a site holds."""

from dataclasses import dataclass

import numpy as np

from fedbench.core.arrays import Ints, Matrix
from fedbench.models.learner import Held, Noise, Shard, Train


@dataclass(frozen=True)
class HeldOut(Held):
    """Validation rows, then test rows. Within each, the rows of one domain lie together, in the job's order."""

    y: Ints
    ends: Ints  # where each of those groups ends


@dataclass(frozen=True)
class Rows:
    """Prepared rows to train on."""

    x: Matrix
    y: Ints
    noise: Noise | None = None  # with it, training is DP-SGD
    noise_seed: int | None = None  # of the noise on sums, so that a simulation repeats. None: the system's generator

    def shard(self, train: Train, classes: int) -> Shard:
        """With the class weights and logit offsets that these rows' own labels give."""
        counts = np.bincount(self.y, minlength=classes)
        weights, offsets = np.ones(classes, np.float32), np.zeros(classes, np.float32)
        if train.class_weight == "balanced":  # as scikit-learn has them
            weights[:] = len(self.y) / np.maximum(np.count_nonzero(counts) * counts, 1)
        if train.logit_adjustment:
            # Menon et al. (2021), with one row added to each class so that an absent one has a logarithm.
            offsets[:] = train.logit_adjustment * np.log((counts + 1) / (counts + 1).sum())
        return Shard(self.x, self.y, weights, offsets, self.noise)
