"""Training without federation: on all rows in one place, or on each client's own."""

from collections.abc import Iterator

from fedbench.core.arrays import Vector
from fedbench.core.seeds import key, random_state
from fedbench.data.prepare import Prepared
from fedbench.federation.monitor import Monitor, Stop, check_finite
from fedbench.federation.plan import Plan, Training
from fedbench.federation.shards import privacy_spent, shard_of
from fedbench.models.base import Fitted, Iterative, Predictor
from fedbench.models.kinds import MODELS, Majority
from fedbench.models.learner import Learner, Moments, Shard
from fedbench.partition import Partition


def train_central(data: Prepared, plan: Plan, seed: int, patience: int | None, stop: Stop | None) -> Training:
    model, shard = MODELS.build(plan.model), shard_of(data, data.train, plan)
    if isinstance(model, Fitted):
        return Training([_fit(shard, plan, seed, 0)])
    assert isinstance(model, Iterative)
    shape = data.x.shape[1], len(data.classes)
    learner = model.learner(*shape, plan.train)
    monitor = Monitor(data, model, learner, stop)
    lowest, kept = float("inf"), 0
    for round, weights, loss in _passes(learner, shard, plan, seed, 0):
        validation = monitor.record(round, weights, {"loss": loss})
        if patience is None or not kept or validation < lowest:
            lowest, kept, final = validation, round, weights
        elif round - kept >= patience:
            break
    spent = privacy_spent(plan, {"all": (shard, _steps(shard, plan, round))})
    return Training([model.predictor(*shape, final)], monitor.history, spent)


def train_local(data: Prepared, partition: Partition, plan: Plan, seed: int) -> Training:
    shards = [shard_of(data, rows, plan) for rows in partition.members(data.train)]
    holders = {
        f"client:{name}": (s, _steps(s, plan, plan.rounds)) for name, s in zip(partition.names, shards, strict=True)
    }
    return Training([_fit(shard, plan, seed, k) for k, shard in enumerate(shards)], [], privacy_spent(plan, holders))


def _steps(shard: Shard, plan: Plan, rounds: int) -> int:
    return rounds * plan.train.epochs * plan.train.batches(len(shard.y))


def _fit(shard: Shard, plan: Plan, seed: int, holder: int) -> Predictor:
    model, shape = MODELS.build(plan.model) if len(shard.y) else Majority(), (shard.x.shape[1], shard.classes)
    if isinstance(model, Fitted):
        return model.fit(shard, random_state(seed, "fit", holder))
    assert isinstance(model, Iterative)
    for round, weights, _ in _passes(model.learner(*shape, plan.train), shard, plan, seed, holder):
        check_finite(weights, round)
    return model.predictor(*shape, weights)


def _passes(learner: Learner, shard: Shard, plan: Plan, seed: int, holder: int) -> Iterator[tuple[int, Vector, float]]:
    """As many epochs as a federated client gets in all its rounds, with one optimiser throughout."""
    weights = learner.initial(key(seed, "initial"))
    moments = Moments.like(weights)
    for round in range(1, plan.rounds + 1):
        weights, loss, _ = learner.train(weights, shard, key(seed, "train", round, holder), moments=moments)
        yield round, weights, loss
