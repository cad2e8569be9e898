"""What one holder of data trains on."""

from collections.abc import Mapping

import numpy as np

from fedbench.core.arrays import Ints
from fedbench.data.prepare import Prepared
from fedbench.evaluation.metrics import Scoped
from fedbench.federation.plan import Plan
from fedbench.federation.privacy import protect, spent
from fedbench.models.learner import Shard


def shard_of(data: Prepared, rows: Ints | slice, plan: Plan) -> Shard:
    """Class weights and logit offsets come from the holder's own labels."""
    y, train = data.y[rows], plan.train
    counts = np.bincount(y, minlength=len(data.classes))
    weights = np.ones(len(counts), np.float32)
    if train.class_weight == "balanced":  # as scikit-learn has them
        weights[:] = len(y) / np.maximum(np.count_nonzero(counts) * counts, 1)
    # Menon et al. (2021), with one row added to each class so that an absent one has a logarithm.
    offsets = train.logit_adjustment * np.log((counts + 1) / (counts + 1).sum())
    shard = Shard(np.asarray(data.x[rows]), y, weights, offsets.astype(np.float32))
    return protect(shard, plan.privacy, train, plan.rounds)


def privacy_spent(plan: Plan, holders: Mapping[str, tuple[Shard, int]]) -> Scoped:
    """By scope, from each holder's shard and steps. The whole run's ε is the largest."""
    if not plan.privacy.active:
        return {}
    own = {scope: spent(shard, plan.privacy, plan.train, steps) for scope, (shard, steps) in holders.items()}
    return {"all": {"epsilon": max(each["epsilon"] for each in own.values())}} | own
