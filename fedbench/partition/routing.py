"""In-network federation: brokers forward their sources' rows to clients, over links with delays."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from fedbench.core.arrays import Floats, Ints, Matrix
from fedbench.core.errors import InputError
from fedbench.core.seeds import generator, random_state
from fedbench.core.settings import Count, Fraction, Positive
from fedbench.data.prepare import Prepared
from fedbench.partition.base import Partition, Partitioner, apportion, deal, follow
from fedbench.partition.delays import read_delays

DEFAULT_SIZE, DEFAULT_HOP = 5, 2.0  # brokers and clients; milliseconds


@dataclass
class Routing(Partitioner):
    """Each broker's sources hold one K-Means cluster. A policy gives each broker's shares for the clients."""

    brokers: Count | None = None  # both default to the delay matrix's shape, or to five
    clients: Count | None = None
    delays: Path | None = None  # a CSV file in milliseconds, one row a broker and one column a client
    rate: Positive = 1.0  # samples a second from each source

    def shares(self, sizes: Ints, delays: Floats) -> Floats:
        raise NotImplementedError

    def matrix(self) -> Floats:
        if self.delays:
            return read_delays(self.delays, self.brokers, self.clients)
        brokers, clients = np.arange(self.brokers or DEFAULT_SIZE), np.arange(self.clients or DEFAULT_SIZE)
        return DEFAULT_HOP * ((clients - brokers[:, None]) % len(clients))

    def route(self, sizes: Ints, delays: Floats) -> Ints:
        """Whole rows from each broker to each client."""
        return np.array([apportion(n, row) for n, row in zip(sizes, self.shares(sizes, delays), strict=True)])

    def partition(self, data: Prepared, seed: int) -> Partition:
        x, delays = data.x[data.train], self.matrix()
        broker = cluster(x, len(delays), seed)
        routed = self.route(np.bincount(broker, minlength=len(delays)), delays)
        partition = follow(deal(broker, routed, generator(seed, "partition")), data, seed)
        links = [(f"B{b + 1}", f"C{c + 1}", routed[b, c], delays[b, c]) for b, c in np.ndindex(*delays.shape)]
        return replace(
            partition,
            metrics={"cost": cost(routed, delays, x.shape[1], self.rate)},
            tables={"routing": pd.DataFrame(links, columns=["broker", "client", "rows", "delay_ms"])},
        )


def cluster(x: Matrix, brokers: int, seed: int) -> Ints:
    from sklearn.cluster import KMeans

    if brokers > len(x):
        raise InputError(f"There are {brokers:,} brokers but only {len(x):,} training rows. Use fewer brokers.")
    labels: Ints = KMeans(brokers, random_state=random_state(seed, "clusters")).fit_predict(x).astype(np.int64)
    return labels


def cost(routed: Ints, delays: Floats, components: int, rate: float) -> float:
    """Mbit in flight: each source's 32 bits a component a sample, times its delay."""
    return 32 * components * rate / 1e6 * float((routed * delays).sum()) / 1000


@dataclass
class Conventional(Routing):
    """Each broker feeds only its own client: the one with its number, or its nearest if their counts differ."""

    def shares(self, sizes: Ints, delays: Floats) -> Floats:
        brokers, clients = delays.shape
        return np.eye(clients)[np.arange(brokers) if brokers == clients else delays.argmin(1)]


@dataclass
class LeastDelay(Routing):
    """Each broker cuts the share `cut` of its slowest links, keeps at least one, and feeds the rest evenly."""

    cut: Fraction = 0.0

    def shares(self, sizes: Ints, delays: Floats) -> Floats:
        clients = delays.shape[1]
        kept = max(1, clients - int(self.cut * clients + 1e-9))
        rank = delays.argsort(axis=1, kind="stable").argsort(axis=1)
        return (rank < kept) / kept


@dataclass
class LeastCost(Routing):
    """The cheapest routing that keeps each client's mix of clusters within a total variation `skew` of the whole.

    Each client gets half to twice an even share of the rows, or all would go to one.
    """

    skew: Fraction = 0.2

    def shares(self, sizes: Ints, delays: Floats) -> Floats:
        from scipy import sparse
        from scipy.optimize import linprog

        (brokers, clients), mix = delays.shape, sizes / sizes.sum()
        # The variables are each link's share of all rows, then a bound on how far that is from its fair one.
        load = sparse.kron(np.ones((1, brokers)), sparse.eye(clients))
        links = sparse.eye(brokers * clients)
        excess = links - sparse.kron(mix[:, None], load)
        limits = sparse.bmat(
            [[excess, -links], [-excess, -links], [-self.skew * load, load / 2], [load, None], [-load, None]]
        )
        bounds = np.concatenate([np.zeros(2 * delays.size + clients), np.repeat([2, -0.5], clients) / clients])
        sent = sparse.kron(sparse.eye(brokers), np.ones((1, clients)))
        prices = np.concatenate([delays.ravel() / (delays.max() or 1), np.zeros(delays.size)])
        solution = linprog(prices, limits, bounds, sparse.hstack([sent, 0 * sent]), mix, method="highs")
        flows: Floats = np.maximum(solution.x[: delays.size].reshape(delays.shape), 0)
        return np.where(flows.sum(1, keepdims=True) > 0, flows, 1.0)  # a broker with no rows may point anywhere
