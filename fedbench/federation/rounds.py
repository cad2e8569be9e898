"""Federated training in rounds of weight updates."""

import numpy as np

from fedbench.data.prepare import Prepared
from fedbench.evaluation.metrics import NAN, Metrics, Scoped
from fedbench.federation.loop import Federation
from fedbench.federation.monitor import Monitor, Stop
from fedbench.federation.plan import Plan, Training
from fedbench.federation.shards import privacy_spent, shard_of
from fedbench.federation.strategies import Strategy
from fedbench.models.base import Iterative
from fedbench.models.kinds import MODELS
from fedbench.partition import Partition


def train_rounds(
    data: Prepared, partition: Partition, plan: Plan, seed: int, strategy: Strategy, stop: Stop | None = None
) -> Training:
    model = MODELS.build(plan.model)
    assert isinstance(model, Iterative)
    shape = data.x.shape[1], len(data.classes)
    learner = model.learner(*shape, plan.train)
    holders = partition.holders(data.train)
    shards = [shard_of(data, rows, plan) for rows in holders.values()]
    federation = Federation(learner, shards, strategy, plan, seed)
    monitor = Monitor(data, model, learner, stop)
    for round in range(1, plan.rounds + 1):
        before = federation.weights
        updates = federation.run_round(round)
        shift = float(np.linalg.norm(federation.weights - before))
        loss = float(np.average([u.loss for u in updates], weights=[u.rows for u in updates])) if updates else NAN
        monitor.record(round, federation.weights, {"loss": loss, "weight_shift": shift, **_spent(federation)})
    predictor = model.predictor(*shape, federation.weights)
    return Training([predictor], monitor.history, _totals(federation, tuple(holders)))


def _spent(federation: Federation) -> Metrics:
    return {
        "time": federation.now,
        "bytes_up": float(federation.bytes_up.sum()),
        "bytes_down": float(federation.bytes_down.sum()),
    }


def _totals(federation: Federation, clients: tuple[str, ...]) -> Scoped:
    scopes = [f"client:{name}" for name in clients]
    # Clients work side by side, so a round counts as one round trip.
    totals = {"all": _spent(federation) | {"round_trips": float(federation.plan.rounds)}}
    for k, scope in enumerate(scopes):
        totals[scope] = {
            "bytes_up": float(federation.bytes_up[k]),
            "bytes_down": float(federation.bytes_down[k]),
            "arrival_share": float(federation.arrivals[k] / max(1, federation.arrivals.sum())),
        }
    holders = {scope: (federation.shards[k], int(federation.steps[k])) for k, scope in enumerate(scopes)}
    privacy = privacy_spent(federation.plan, holders)
    return {scope: values | privacy.get(scope, {}) for scope, values in totals.items()}
