"""What a partitioner is, and how held-out rows follow the training rows."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from fedbench.core.arrays import Array, Ints, Matrix
from fedbench.core.errors import InputError
from fedbench.core.seeds import generator
from fedbench.data.prepare import Prepared


@dataclass(frozen=True)
class Partition:
    client: Ints  # for every prepared row, an index into `names`
    names: tuple[str, ...]
    metrics: dict[str, float] = field(default_factory=dict)  # what making it cost
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)  # files for a run's folder

    def members(self, rows: slice) -> list[Ints]:
        """For each client, the positions of its own among `rows`, counted from the first prepared row."""
        client = self.client[rows]
        ends = np.cumsum(np.bincount(client, minlength=len(self.names)))
        return np.split(np.argsort(client, kind="stable") + (rows.start or 0), ends[:-1])


class Partitioner:
    """Deals training rows to simulated clients: `partition.kind=file.py:Class`.

    A subclass needs only `assign`. Its constructor's arguments are its keys in the study. An error in
    it stops the study before any training.

    Example:
        >>> class ByClass(Partitioner):
        ...     def assign(self, x, y, rng):
        ...         return y
    """

    real_sites = False  # whether the data itself names the clients

    def assign(self, x: Matrix, y: Ints, rng: np.random.Generator) -> Ints:
        """Each training row's client.

        Args:
            x: The prepared training rows: float32, shape (rows, features).
            y: Their class numbers: int64, shape (rows,).
            rng: Seeded from the run's seed. Draw from it alone, so that runs repeat.

        Returns:
            Whole numbers from 0, of shape (rows,). A number without rows gets no client.
        """
        raise NotImplementedError

    def partition(self, data: Prepared, seed: int) -> Partition:
        """Every row's client: `assign` deals the training rows, and held-out rows follow their class shares.

        Args:
            data: One seed's prepared rows.
            seed: The run's seed.

        Raises:
            ValueError: If `assign` returns anything but a client number for each row.
        """
        y = data.y[data.train]
        client = np.asarray(self.assign(data.x[data.train], y, generator(seed, "partition")))
        if client.shape != y.shape or client.dtype.kind not in "iu" or client.min() < 0:
            raise InputError(
                f"{type(self).__name__}.assign must return a client number from 0 for each of {len(y):,} "
                f"rows, but returned {client.dtype} values of shape {client.shape}."
            )
        return follow(client, data, seed)


def follow(client: Ints, data: Prepared, seed: int) -> Partition:
    """Deal validation and test rows in the class shares that `client` gives the training rows."""
    numbers, client = np.unique(client, return_inverse=True)  # a client without rows sits out
    held = np.zeros((len(data.classes), len(numbers)))
    np.add.at(held, (data.y[data.train], client), 1)
    held[held.sum(1) == 0] = held.sum(0)  # a class without training rows follows the clients' sizes
    rest = [
        deal(data.y[rows], held, generator(seed, "deal", part))
        for part, rows in enumerate([data.validation, data.test])
    ]
    return Partition(np.concatenate([client, *rest]), tuple(f"C{k + 1}" for k in numbers))


def deal(group: Ints, shares: Array, rng: np.random.Generator) -> Ints:
    """Send each group's rows, at random, to the clients in proportion to that group's row of `shares`."""
    client = np.empty(len(group), np.int64)
    shuffled = rng.permutation(len(group))
    for value, weights in enumerate(shares):
        rows = shuffled[group[shuffled] == value]
        if len(rows):
            client[rows] = np.repeat(np.arange(len(weights)), apportion(len(rows), weights))
    return client


def apportion(total: int, weights: Array) -> Ints:
    """Whole numbers in proportion to `weights` that sum to `total`, by largest remainder."""
    exact = total * (weights / weights.sum())
    whole: Ints = np.floor(exact).astype(np.int64)
    whole[np.argsort(whole - exact, kind="stable")[: total - whole.sum()]] += 1
    return whole
