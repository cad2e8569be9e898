"""Federated boosted trees: clients send summed histograms, and the server grows the trees."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from fedbench.core.arrays import Floats, Ints
from fedbench.data.prepare import Prepared
from fedbench.evaluation.curves import Record
from fedbench.evaluation.metrics import Metrics, Scoped, Scores, summarise
from fedbench.evaluation.tally import tally
from fedbench.federation.monitor import CURVES
from fedbench.federation.plan import Plan, Training
from fedbench.models.boosting import BoostedTrees
from fedbench.models.boosting.client import Client, Clients
from fedbench.models.boosting.server import boost
from fedbench.models.kinds import MODELS
from fedbench.models.trees import Tree, Trees
from fedbench.partition import Partition


def train_histogram(data: Prepared, partition: Partition, plan: Plan, seed: int) -> Training:
    model = MODELS.build(plan.model)
    assert isinstance(model, BoostedTrees)
    holders, classes = partition.holders(data.train), len(data.classes)
    link = MeteredClients([Client(data.x[rows], data.y[rows], classes) for rows in holders.values()], plan, seed)
    rounds = boost(model, data.x.shape[1], classes, link)
    trees = next(rounds)
    curves = [Curves(data, "validation", data.validation, trees), Curves(data, "test", data.test, trees)]
    history: list[Record] = []
    for round in range(1, model.trees + 1):
        link.begin_round(round)
        added = next(rounds)
        trees += added
        history += [(round, "train", "all", metric, value) for metric, value in link.spent().items()]
        history += [record for part in curves for record in part.after(round, added)]
    return Training([Trees.join(trees)], history, link.totals(tuple(holders)))


class MeteredClients(Clients):
    """Counts bytes, round trips and virtual time, and asks only the clients that take part in the round.

    Every client answers the survey and downloads every message. A trip lasts as long as the largest
    download and upload of one client. A round also waits for the slowest of its cohort's training times.
    """

    def __init__(self, clients: Sequence[Client], plan: Plan, seed: int) -> None:
        super().__init__(clients)
        self.clock, self.participation, self.seed = plan.clock, plan.participation, seed
        rows = np.array([len(client.y) for client in clients])
        self.relative_rows = rows / rows.mean()
        self.answering = list(range(len(clients)))
        self.bytes_up = np.zeros(len(clients), np.int64)
        self.bytes_down = 0  # to each client
        self.round_trips, self.now = 0, 0.0

    def begin_round(self, round: int) -> None:
        everyone = range(len(self.clients))
        cohort = self.participation.choose(everyone, self.participation.cohort(len(everyone)), self.seed, round)
        self.answering = [k for k in cohort if not self.participation.drops(self.seed, round, k)]
        self.now += max(self.clock.training_time(self.seed, round, k, float(self.relative_rows[k])) for k in cohort)

    def surveys(self) -> Iterator[bytes]:
        return self._round_trip(Client.survey)

    def histograms(self) -> Iterator[bytes]:
        return self._round_trip(Client.histograms)

    def send_setup(self, message: bytes) -> None:
        self._download(message)
        super().send_setup(message)

    def send_level(self, message: bytes) -> None:
        self._download(message)
        super().send_level(message)

    def _round_trip(self, answer: Callable[[Client], bytes]) -> Iterator[bytes]:
        longest = 0
        for k in self.answering:
            message = answer(self.clients[k])
            self.bytes_up[k] += len(message)
            longest = max(longest, len(message))
            yield message
        self.round_trips += 1
        self.now += self.clock.transfer_time(longest)

    def _download(self, message: bytes) -> None:
        self.bytes_down += len(message)
        self.now += self.clock.transfer_time(len(message))

    def spent(self) -> Metrics:
        return {
            "time": self.now,
            "bytes_up": float(self.bytes_up.sum()),
            "bytes_down": float(self.bytes_down * len(self.clients)),
            "round_trips": float(self.round_trips),
        }

    def totals(self, names: Sequence[str]) -> Scoped:
        return {"all": self.spent()} | {
            f"client:{name}": {"bytes_up": float(sent), "bytes_down": float(self.bytes_down)}
            for name, sent in zip(names, self.bytes_up, strict=True)
        }


class Curves:
    """One part's metrics, round by round. It keeps the logits, so that each tree is walked once."""

    def __init__(self, data: Prepared, part: str, rows: slice, trees: Sequence[Tree]) -> None:
        self.part, self.x, self.y, self.classes = part, data.x[rows], data.y[rows], data.classes
        self.scopes: dict[str, Ints | slice] = {"all": slice(None), **data.domains(rows)}
        self.logits: Floats = Trees.join(trees).logits(self.x)

    def after(self, round: int, added: Sequence[Tree]) -> Iterator[Record]:
        if added:
            self.logits += Trees.join(added).logits(self.x)
        scores = Scores.of(self.logits)
        for scope, rows in self.scopes.items():
            metrics = summarise(tally(self.y[rows], scores.p[rows], scores.predicted[rows]), self.classes)
            yield from ((round, self.part, scope, name, metrics[name]) for name in CURVES if name in metrics)
