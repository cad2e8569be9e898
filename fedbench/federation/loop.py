"""One event loop on a virtual clock, for synchronous and asynchronous strategies alike."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fedbench.core.arrays import Vector
from fedbench.core.errors import InputError
from fedbench.core.seeds import key
from fedbench.federation.compression import COMPRESSORS
from fedbench.federation.plan import Plan
from fedbench.federation.strategies import Strategy, Update
from fedbench.models.learner import Learner, Shard


@dataclass(order=True)
class Flight:
    """A client's turn, from its download to the arrival of its message."""

    arrives: float
    client: int
    version: int = field(compare=False)  # how many server updates its download had seen
    downloaded: Vector = field(compare=False)
    bytes_down: int = field(compare=False)
    message: bytes | None = field(compare=False)  # None if the client dropped out
    loss: float = field(compare=False)
    steps: int = field(compare=False)


class Federation:
    def __init__(self, learner: Learner, shards: Sequence[Shard], strategy: Strategy, plan: Plan, seed: int) -> None:
        self.learner, self.shards, self.strategy, self.plan, self.seed = learner, shards, strategy, plan, seed
        self.compressor = COMPRESSORS.build(plan.compression)
        self.weights = learner.initial(key(seed, "initial"))
        self.mean_rows = float(np.mean([len(shard.y) for shard in shards]))
        strategy.begin([len(shard.y) for shard in shards], plan.train.lr)
        self.now, self.version = 0.0, 0
        self.cohort = plan.participation.cohort(len(shards))
        self.idle = set(range(len(shards)))
        self.flights: list[Flight] = []
        self.waiting: list[Update] = []
        self.unsent: dict[int, Vector] = {}
        self.turns, self.steps, self.arrivals, self.bytes_up, self.bytes_down = np.zeros((5, len(shards)), np.int64)

    def run_round(self, round: int) -> list[Update]:
        """A round is one turn for each place in the cohort, whether or not the server waits for all."""
        waits_for, updates = self.strategy.waits_for, []
        for _ in range(self.cohort):
            if waits_for or not self.flights:
                self._fill_cohort()
            if update := self._receive(heapq.heappop(self.flights), round):
                updates.append(update)
                self.waiting.append(update)
            due = len(self.waiting) == waits_for if waits_for else not self.flights
            if due and self.waiting:
                self._aggregate()
        return updates

    def _fill_cohort(self) -> None:
        places, draw = self.cohort - len(self.flights), int(self.turns.sum())
        for client in self.plan.participation.choose(list(self.idle), places, self.seed, draw):
            self.idle.remove(client)
            heapq.heappush(self.flights, self._take_turn(client))

    def _take_turn(self, client: int) -> Flight:
        self.turns[client] += 1
        turn, shard, clock = int(self.turns[client]), self.shards[client], self.plan.clock
        correction = self.strategy.correction(client)
        down = self.weights.nbytes * (1 if correction is None else 2)
        message, loss, steps = None, 0.0, 0
        if not self.plan.participation.drops(self.seed, turn, client):
            weights, loss, steps = self.learner.train(
                self.weights, shard, key(self.seed, "train", turn, client), correction
            )
            message = self._encode(client, weights - self.weights)
        busy = clock.training_time(self.seed, turn, client, len(shard.y) / self.mean_rows)
        arrives = self.now + busy + clock.transfer_time(down + len(message or b""))
        return Flight(arrives, client, self.version, self.weights, down, message, loss, steps)

    def _encode(self, client: int, delta: Vector) -> bytes:
        if not self.compressor.error_feedback:
            return self.compressor.encode(delta)
        delta = delta + self.unsent.get(client, np.float32(0))
        message = self.compressor.encode(delta)
        self.unsent[client] = delta - self._decode(message)
        return message

    def _decode(self, message: bytes) -> Vector:
        return self._as_weights(self.compressor.decode(message, len(self.weights)), self.compressor, "decode")

    def _receive(self, flight: Flight, round: int) -> Update | None:
        client, self.now = flight.client, flight.arrives
        self.idle.add(client)
        self.bytes_down[client] += flight.bytes_down
        if flight.message is None:
            return None
        self.arrivals[client] += 1
        self.steps[client] += flight.steps
        self.bytes_up[client] += len(flight.message)
        delta = self._decode(flight.message)
        return Update(
            client=client,
            round=round,
            rows=len(self.shards[client].y),
            steps=flight.steps,
            loss=flight.loss,
            staleness=self.version - flight.version,
            weights=flight.downloaded + delta,
            delta=delta,
        )

    def _aggregate(self) -> None:
        # In client order, so that the clock changes no synchronous result, and with a copy of the
        # weights, since clients in flight still refer to them.
        updates = sorted(self.waiting, key=lambda update: update.client)
        weights = self.strategy.aggregate(self.weights.copy(), updates)
        self.weights = self._as_weights(weights, self.strategy, "aggregate")
        self.version += 1
        self.waiting = []

    def _as_weights(self, values: Any, source: object, method: str) -> Vector:
        if np.shape(values) != self.weights.shape:
            raise InputError(
                f"{type(source).__name__}.{method} must return a vector of {len(self.weights):,} weights, "
                f"but returned {type(values).__name__} of shape {np.shape(values)}."
            )
        return np.array(values, np.float32)
