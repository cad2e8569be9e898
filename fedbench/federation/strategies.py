"""How a server turns clients' updates into the next weights."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fedbench.core.arrays import Vector
from fedbench.core.settings import Share


@dataclass(frozen=True)
class Update:
    """What the server receives from one client's training."""

    client: int
    round: int  # the round in which it arrives, from 1
    rows: int
    steps: int
    loss: float
    staleness: int  # server updates since the client's download
    weights: Vector
    delta: Vector  # `weights` minus the weights that the client downloaded


class Strategy:
    """A subclass needs only `aggregate`. It is built afresh for each run, and may keep state."""

    # How many updates the server gathers before it aggregates, while the other clients go on
    # training. None waits for every client, which makes rounds synchronous.
    waits_for: int | None = None

    def aggregate(self, weights: Vector, updates: Sequence[Update]) -> Vector:
        raise NotImplementedError

    def begin(self, rows: Sequence[int], lr: float) -> None:
        """Called once before the first round, with each client's row count and the clients' step size."""

    def correction(self, client: int) -> Vector | None:
        """A term for the client to add to each of its gradients. It counts as a second download."""
        return None


def mean_delta(updates: Sequence[Update]) -> Vector:
    """The clients' changes, weighted by their rows."""
    rows = np.array([update.rows for update in updates])
    mean: Vector = (rows / rows.sum()).astype(np.float32) @ np.stack([update.delta for update in updates])
    return mean


@dataclass
class FedAvg(Strategy):
    """The clients' weights, averaged by rows (McMahan et al., 2017). With `train.mu` it is FedProx."""

    def aggregate(self, weights: Vector, updates: Sequence[Update]) -> Vector:
        return weights + mean_delta(updates)


@dataclass
class FedAsync(Strategy):
    """Mix in each update on arrival, discounted by its staleness (Xie et al., 2019)."""

    mixing: Share = 1.0
    waits_for = 1

    def aggregate(self, weights: Vector, updates: Sequence[Update]) -> Vector:
        (update,) = updates
        share = self.mixing / (1 + update.staleness)
        return (1 - share) * weights + share * update.weights
