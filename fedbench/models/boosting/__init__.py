"""Gradient-boosted trees grown from sums, so that it does not matter who holds which row."""

from dataclasses import dataclass, replace

import numpy as np

from fedbench.core.errors import InputError
from fedbench.models.base import Fitted
from fedbench.models.boosting.server import LEVEL_BYTES, TO_SHRINK, boost
from fedbench.models.boosting.settings import Boosting
from fedbench.models.boosting.site import BinnedRows, OneSite
from fedbench.models.learner import Shard
from fedbench.models.memory import fits
from fedbench.models.trees import Trees


@dataclass
class BoostedTrees(Boosting, Fitted):
    """Newton boosting on histograms (Chen and Guestrin, 2016), level by level."""

    grows_from_sums = True
    to_shrink = TO_SHRINK

    def check_alone(self) -> None:
        if self.patience is not None:
            raise InputError(
                "model.patience stops the trees on a federation's validation loss, so it needs "
                "strategy.kind=histogram, which grows the same trees as central training. Or set model.patience=null."
            )

    def memory(self, shard: Shard) -> float:
        """Each class's trees, and the histograms of their last splits, which are up to a quarter of the nodes."""
        outputs = 1 if shard.classes == 2 else shard.classes

        def size(nodes: float, cells: int) -> float:
            return outputs * nodes * (self.trees * 8 * shard.classes + cells * LEVEL_BYTES / 4)

        if fits(size(2 ** (self.depth + 1), shard.x.shape[1] * min(self.bins, self.round_bins or self.bins))):
            return 0
        # How full the trees grow depends on the data, so a few are grown for a class of middling size.
        present, counts = np.unique(shard.y, return_counts=True)
        rows = BinnedRows(shard.x, (shard.y == present[counts.argsort()[len(counts) // 2]]).astype(np.int64), 2, self)
        grown = boost(replace(self, trees=min(self.trees, 5)), 2, OneSite(rows))
        return size(max(len(tree.feature) for trees in grown for tree in trees), int(rows.thinned.starts[-1]))

    def fit(self, shard: Shard, random_state: int) -> Trees:
        """A federation of one. The shard's class weights are `train`'s, which the trees do not read."""
        self.check_alone()
        site = OneSite(BinnedRows(shard.x, shard.y, shard.classes, self))
        return Trees.join([tree for trees in boost(self, shard.classes, site) for tree in trees])
