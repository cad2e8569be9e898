"""Gradient-boosted trees grown from sums, so that it does not matter who holds which row."""

from dataclasses import dataclass

from fedbench.models.base import Fitted
from fedbench.models.boosting.server import boost
from fedbench.models.boosting.settings import Boosting
from fedbench.models.boosting.site import BinnedRows, OneSite
from fedbench.models.learner import Shard
from fedbench.models.trees import Trees


@dataclass
class BoostedTrees(Boosting, Fitted):
    """Newton boosting on histograms (Chen and Guestrin, 2016), level by level."""

    grows_from_sums = True

    def fit(self, shard: Shard, random_state: int) -> Trees:
        """A federation of one. Class weights are ignored: a site's own would tie the trees to the partition."""
        site = OneSite(BinnedRows(shard.x, shard.y, shard.classes))
        return Trees.join([tree for trees in boost(self, shard.classes, site) for tree in trees])
