"""Boosted trees whose splits are drawn at random, so that choosing them costs no privacy (Maddock et al., 2022)."""

from dataclasses import dataclass

from fedbench.models.base import Fitted
from fedbench.models.learner import Shard
from fedbench.models.memory import FEWER_CLASSES
from fedbench.models.random_trees.server import SumNoise, grow
from fedbench.models.random_trees.settings import RandomSplitting
from fedbench.models.random_trees.site import LeafRows
from fedbench.models.trees import Trees


@dataclass
class RandomTrees(RandomSplitting, Fitted):
    """Oblivious trees: all nodes of a level ask the same question, and each leaf has a value for every class."""

    grows_from_sums = has_noisy_sums = True
    to_shrink = f"Lower model.depth or model.trees, {FEWER_CLASSES}"

    def memory(self, shard: Shard) -> float:
        """The nodes in two copies, and each row's probabilities."""
        return float(self.trees * 2 ** (self.depth + 2) * (4 * shard.classes + 24) + 8 * len(shard.y) * shard.classes)

    def fit(self, shard: Shard, random_state: int) -> Trees:
        """A federation of one, without noise."""
        rows = LeafRows(shard.x, shard.y, shard.classes, self.count_weight(shard.x.shape[1]))
        shape = shard.x.shape[1], shard.classes
        return Trees.join(list(grow(self, shape, rows, SumNoise(), random_state)))
