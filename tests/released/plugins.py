"""Every form of plug-in that e7a96b7 took, as its users wrote them. Never edit this to suit a change."""

from dataclasses import dataclass

import numpy as np
from torch import nn

from fedbench import Compressor, Partitioner, Strategy, Update


@dataclass
class Bare:
    """No base class, and attributes with names that a later release might want."""

    trim: float = 0.25
    method: str = "trimmed"

    def setup(self):
        self.layers, self.server, self.arrays = [], None, None

    def aggregate(self, weights, updates):
        self.setup()
        deltas = np.sort([update.delta for update in updates], axis=0)
        cut = int(self.trim * len(updates))
        return weights + deltas[cut : len(updates) - cut].mean(axis=0)


class Whole(Strategy):
    """Every optional member, and every field of an update."""

    waits_for = 2

    def begin(self, rows, lr):
        self.rows, self.lr, self.pull = list(rows), lr, None

    def correction(self, client):
        return None if client == 0 else self.pull

    def aggregate(self, weights, updates):
        for u in updates:
            copy = Update(u.client, u.round, u.rows, u.steps, u.loss, u.staleness, u.weights, u.delta)
            share = self.rows[u.client] / sum(self.rows) / (1 + u.staleness + u.loss / u.round)
            u.delta[0] *= 0.5  # an update's arrays may be written to
            weights += share * (copy.weights - weights) + 0.1 * u.delta * u.rows / sum(self.rows)
        self.pull = -0.01 * updates[0].delta / (updates[0].steps * self.lr)
        return weights.astype(np.float64)


class Sampling(Compressor):
    """One instance serves a whole run, so `decode` sees what `encode` kept, and the draws never repeat."""

    error_feedback = True

    def __init__(self, seed: int = 0):
        self.rng = np.random.default_rng(seed)

    def encode(self, delta):
        self.kind = np.float16
        return (delta * (self.rng.random(len(delta)) < 0.8)).astype(self.kind).tobytes()

    def decode(self, message, size):
        return np.frombuffer(message, self.kind, count=size)


class Sorted(Partitioner):
    def __init__(self, clients: int = 3):
        self.clients = clients

    def assign(self, x, y, rng):
        return (x[:, 0] + rng.normal(size=len(y))).argsort().argsort() * self.clients // len(x)


class Net(nn.Sequential):
    def __init__(self, features, classes, width: int = 8):
        super().__init__(nn.Linear(features, width), nn.GELU(), nn.Linear(width, classes))
