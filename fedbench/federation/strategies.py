"""How a server turns clients' updates into the next weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from fedbench.core.arrays import Array, Vector
from fedbench.core.settings import Count, Positive, Rate, Share
from fedbench.federation.server import Server


@dataclass(frozen=True)
class Update:
    """What the server receives from one client's turn.

    Attributes:
        client: The client's number, from 0.
        round: The round in which it arrives, from 1.
        rows: The client's training rows.
        steps: The optimiser's steps in this turn.
        loss: The mean loss in the last epoch. NaN under DP-SGD.
        staleness: Server updates since the client's download.
        weights: The client's shared weights after training: float32, shape (weights,).
        delta: `weights` minus the weights that the client downloaded. Both are as decompressed.
        arrays: What the client's `send` returned, as NumPy arrays by name.

    Example:
        >>> mean = sum(u.rows * u.delta for u in updates) / sum(u.rows for u in updates)
    """

    client: int
    round: int
    rows: int
    steps: int
    loss: float
    staleness: int
    weights: Vector
    delta: Vector
    arrays: Mapping[str, Array] = field(default_factory=dict)


class Strategy:
    """The server's half of training in rounds: `strategy.kind=file.py:Class`.

    A subclass needs only `aggregate`. Its constructor's arguments are its keys in the study. It is
    built afresh for each run, and may keep state. An error in it fails that run alone.

    Attributes:
        waits_for: How many updates the server gathers before it aggregates, while the other clients go
            on training. None waits for every client, which makes rounds synchronous.

    Example:
        >>> class Median(Strategy):
        ...     def aggregate(self, weights, updates):
        ...         return weights + np.median([u.delta for u in updates], axis=0)
    """

    waits_for: int | None = None

    def aggregate(self, weights: Vector, updates: Sequence[Update]) -> Vector:
        """The next shared weights.

        Args:
            weights: A copy of the current ones: float32, shape (weights,). Private layers are not in it.
            updates: One or more, in the order of their clients.

        Returns:
            A vector of the same shape, or the run fails. Its entries for a module's buffers, such as
            BatchNorm's running variance, are not used: those get the mean of the round's updates, less any
            given to `Server.set_aside`.
        """
        raise NotImplementedError

    def begin(self, rows: Sequence[int], lr: float) -> None:
        """Called once before the first round.

        Args:
            rows: Each client's training rows.
            lr: The clients' step size, `train.lr`.
        """

    def begin_with(self, server: Server) -> None:
        """Called once, after `begin`.

        Args:
            server: The layers' names and shapes, and scores on trusted rows. Keep it to use in `aggregate`.
        """

    def correction(self, client: int) -> Vector | None:
        """A term for the client to add to each of its gradients. It counts as a second download.

        Args:
            client: The number of the client whose turn begins.

        Returns:
            A vector of the weights' shape, or None.
        """
        return None

    def arrays_for(self, client: int) -> Mapping[str, Array]:
        """What else the client downloads, for its `receive`. It counts in `bytes_down`.

        Args:
            client: The number of the client whose turn begins.

        Returns:
            Arrays of numbers, of any shape, by name. Anything else fails the run.
        """
        return {}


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


# These read nothing but `mean_delta`, so one pooled update serves them as well as the clients' own.
ON_THE_MEAN = (FedAvg, FedAvgM, FedAdam)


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
