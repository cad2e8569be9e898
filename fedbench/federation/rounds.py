"""Federated training in rounds of weight updates."""

import numpy as np

from fedbench.core.seeds import key
from fedbench.data.prepare import Prepared
from fedbench.federation.monitor import Monitor
from fedbench.federation.plan import Plan, Training
from fedbench.federation.shards import shard_of
from fedbench.federation.strategies import Strategy, Update
from fedbench.models.kinds import MODELS, Iterative
from fedbench.partition import Partition


def train_rounds(data: Prepared, partition: Partition, plan: Plan, seed: int, strategy: Strategy) -> Training:
    model = MODELS.build(plan.model)
    assert isinstance(model, Iterative)
    shape = data.x.shape[1], len(data.classes)
    learner = model.learner(*shape, plan.train)
    shards = [shard_of(data, rows, plan.train) for rows in partition.members(data.train)]
    monitor = Monitor(data, model, learner)
    weights = learner.initial(key(seed, "initial"))
    for round in range(1, plan.rounds + 1):
        updates = []
        for k, shard in enumerate(shards):
            trained, loss, steps = learner.train(weights, shard, key(seed, "train", round, k))
            updates.append(Update(k, round, len(shard.y), steps, loss, 0, trained, trained - weights))
        weights = strategy.aggregate(weights, updates)
        loss = float(np.average([u.loss for u in updates], weights=[u.rows for u in updates]))
        monitor.record(round, weights, {"loss": loss})
    sent = float(weights.nbytes * len(shards) * plan.rounds)
    totals = {"all": {"bytes_up": sent, "bytes_down": sent}}
    return Training([model.predictor(*shape, weights)], monitor.history, totals)
