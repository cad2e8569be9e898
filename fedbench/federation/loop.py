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
    message: bytes = field(compare=False)
    loss: float = field(compare=False)
    steps: int = field(compare=False)


class Federation:
    def __init__(
        self, learner: Learner, shards: Sequence[Shard], strategy: Strategy, plan: Plan, seed: int
    ) -> None:
        self.learner, self.shards, self.strategy, self.plan, self.seed = learner, shards, strategy, plan, seed
        self.compressor = COMPRESSORS.build(plan.compression)
        self.weights = learner.initial(key(seed, "initial"))
        self.mean_rows = float(np.mean([len(shard.y) for shard in shards]))
        self.now, self.version = 0.0, 0
        self.idle = list(range(len(shards)))
        self.flights: list[Flight] = []
        self.waiting: list[Update] = []
        self.unsent: dict[int, Vector] = {}
        self.turns, self.arrivals, self.bytes_up, self.bytes_down = np.zeros((4, len(shards)), np.int64)

    def run_round(self, round: int) -> list[Update]:
        """A round is as many arrivals as there are clients, whether or not the server waits for all."""
        waits_for, updates = self.strategy.waits_for, []
        for _ in self.shards:
            if waits_for or not self.flights:
                self._start_idle_clients()
            updates.append(self._receive(heapq.heappop(self.flights), round))
            self.waiting.append(updates[-1])
            if len(self.waiting) == waits_for if waits_for else not self.flights:
                self._aggregate()
        return updates

    def _start_idle_clients(self) -> None:
        for client in self.idle:
            heapq.heappush(self.flights, self._take_turn(client))
        self.idle = []

    def _take_turn(self, client: int) -> Flight:
        self.turns[client] += 1
        turn, shard, clock = int(self.turns[client]), self.shards[client], self.plan.clock
        trained = self.learner.train(self.weights, shard, key(self.seed, "train", turn, client))
        message, down = self._encode(client, trained.weights - self.weights), self.weights.nbytes
        busy = clock.training_time(self.seed, turn, client, len(shard.y) / self.mean_rows)
        arrives = self.now + busy + clock.transfer_time(down + len(message))
        return Flight(arrives, client, self.version, self.weights, down, message, trained.loss, trained.steps)

    def _encode(self, client: int, delta: Vector) -> bytes:
        if not self.compressor.error_feedback:
            return self.compressor.encode(delta)
        delta = delta + self.unsent.get(client, np.float32(0))
        message = self.compressor.encode(delta)
        self.unsent[client] = delta - self._decode(message)
        return message

    def _decode(self, message: bytes) -> Vector:
        return self._as_weights(self.compressor.decode(message, len(self.weights)), self.compressor, "decode")

    def _receive(self, flight: Flight, round: int) -> Update:
        client, self.now = flight.client, flight.arrives
        self.idle.append(client)
        self.arrivals[client] += 1
        self.bytes_down[client] += flight.bytes_down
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
