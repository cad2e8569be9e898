"""The standard cures for client drift and stragglers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fedbench.core.arrays import Vector
from fedbench.core.settings import Count, Positive, Rate
from fedbench.federation.strategies import Strategy, Update, mean_delta


@dataclass
class FedAvgM(Strategy):
    """Server momentum: v ← βv + Δ, then w ← w + ηv (Hsu et al., 2019)."""

    momentum: Rate = 0.9
    lr: Positive = 1.0

    def __post_init__(self) -> None:
        self.velocity: Vector = np.zeros(1, np.float32)

    def aggregate(self, weights: Vector, updates: Sequence[Update]) -> Vector:
        self.velocity = self.momentum * self.velocity + mean_delta(updates)
        return weights + self.lr * self.velocity


@dataclass
class FedAdam(Strategy):
    """Adam on the server, without bias correction: w ← w + η·m / (√v + τ) (Reddi et al., 2021)."""

    lr: Positive = 0.01
    beta1: Rate = 0.9
    beta2: Rate = 0.99
    tau: Positive = 1e-3

    def __post_init__(self) -> None:
        self.m: Vector = np.zeros(1, np.float32)
        self.v: Vector = np.full(1, self.tau**2, np.float32)

    def aggregate(self, weights: Vector, updates: Sequence[Update]) -> Vector:
        delta = mean_delta(updates)
        self.m = self.beta1 * self.m + (1 - self.beta1) * delta
        self.v = self.beta2 * self.v + (1 - self.beta2) * delta**2
        return weights + self.lr * self.m / (np.sqrt(self.v) + self.tau)


@dataclass
class FedBuff(Strategy):
    """Asynchronous: average each `buffer` of arrivals, discounted by 1/√(1 + staleness) (Nguyen et al., 2022)."""

    buffer: Count = 3
    lr: Positive = 1.0

    def __post_init__(self) -> None:
        self.waits_for = self.buffer

    def aggregate(self, weights: Vector, updates: Sequence[Update]) -> Vector:
        mean: Vector = np.mean([u.delta / (1 + u.staleness) ** 0.5 for u in updates], axis=0)
        return weights + self.lr * mean


@dataclass
class Scaffold(Strategy):
    """Control variates: each client adds c − cᵢ to its gradients (Karimireddy et al., 2020, option II).

    cᵢ ← cᵢ − c − Δᵢ / (steps · η) follows from the update, so the server keeps it and nothing more is uploaded.
    Clients count by their rows, in c as in the average.
    """

    lr: Positive = 1.0  # the server's; the clients' is `train.lr`

    def begin(self, rows: Sequence[int], lr: float) -> None:
        self.shares, self.client_lr = [n / sum(rows) for n in rows], lr
        self.control: Vector | None = None
        self.controls: dict[int, Vector] = {}

    def correction(self, client: int) -> Vector | None:
        return None if self.control is None else self.control - self.controls.get(client, np.float32(0))

    def aggregate(self, weights: Vector, updates: Sequence[Update]) -> Vector:
        control = np.zeros_like(weights) if self.control is None else self.control
        changes = {u.client: -control - u.delta / (u.steps * self.client_lr) for u in updates}
        for client, change in changes.items():
            self.controls[client] = self.controls.get(client, np.float32(0)) + change
        self.control = control + sum(self.shares[client] * change for client, change in changes.items())
        return weights + self.lr * mean_delta(updates)
