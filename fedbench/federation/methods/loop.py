"""The server's side of rounds. One loop serves synchronous and asynchronous strategies."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fedbench.core.arrays import Vector
from fedbench.core.errors import InputError
from fedbench.federation.link import Link
from fedbench.federation.messages import Arrays, MalformedError, Reply, Request
from fedbench.federation.methods.replies import read_turn
from fedbench.federation.methods.turn import TRAIN
from fedbench.federation.plan import Job
from fedbench.federation.returned import as_weights, pack
from fedbench.federation.server import Server
from fedbench.federation.strategies import Strategy, Update

ReadOwn = Callable[[Job, Arrays], Arrays]  # checks what else a reply holds, and makes `Update.arrays` of it


class Download(NamedTuple):
    weights: Vector
    version: int  # how many server updates they had seen


class RoundLoop:
    def __init__(self, job: Job, link: Link, strategy: Strategy, server: Server, read_own: ReadOwn) -> None:
        self.job, self.link, self.strategy, self.server, self.read_own = job, link, strategy, server, read_own
        sites = [k for k, site in enumerate(link.sites) if site.rows]
        self.client = {site: client for client, site in enumerate(sites)}  # strategies number only those that train
        self.turns = dict.fromkeys(sites, 0)
        self.idle = set(sites)
        self.busy: dict[int, Download] = {}
        self.waiting: list[Update] = []
        self.weights, self.version = job.sharing.shared(job.initial), 0
        strategy.begin([link.sites[site].rows for site in sites], job.plan.train.lr)
        strategy.begin_with(server)

    def run_round(self, round: int) -> list[Update]:
        """A round is one turn for each place in the cohort, whether or not the server waits for all."""
        waits_for, updates, accepted = self.strategy.waits_for, [], []
        self.server._bad_replies = 0
        for _ in range(self.link.cohort):
            if waits_for or not self.busy:
                for site in self.link.choose(list(self.idle), self.link.cohort - len(self.busy)):
                    self._send(site, round)
            if update := self._receive(round):
                updates.append(update)
                self.waiting.append(update)
            due = len(self.waiting) == waits_for if waits_for else not self.busy
            if due and self.waiting:
                accepted += self._aggregate()
        self.link.set_aside.end_round(TRAIN, round, any_good=bool(updates))
        self._set_buffers(accepted)
        self.server._follow(self.weights, round)
        return updates

    def check_trained(self) -> None:
        if self.version:
            return
        if not self.waiting:
            self.link.set_aside.fail_if_any(TRAIN, self.job.plan.rounds)
            raise InputError("No client answered in any round, so nothing was trained. Lower participation.dropout.")
        raise InputError(
            f"The strategy waits for {self.strategy.waits_for:,} updates, but only {len(self.waiting):,} arrived in "
            "all, so nothing was trained. Lower strategy.buffer (a plug-in's waits_for), or raise rounds."
        )

    def _send(self, site: int, round: int) -> None:
        client, strategy = self.client[site], self.strategy
        self.idle.remove(site)
        self.busy[site] = Download(self.weights, self.version)
        self.turns[site] += 1
        arrays = {"weights": self.weights, **pack(strategy.arrays_for(client), strategy, "arrays_for")}
        if (correction := strategy.correction(client)) is not None:
            arrays["correction"] = as_weights(correction, len(self.weights), strategy, "correction")
        self.link.send(site, Request(TRAIN, round, values={"turn": self.turns[site], "client": client}, arrays=arrays))

    def _receive(self, round: int) -> Update | None:
        site, reply = self.link.receive()
        self.idle.add(site)
        download = self.busy.pop(site)
        if reply is None:
            return None
        try:
            return self._update(site, round, reply, download)
        except MalformedError as fault:
            self.link.set_aside.add(TRAIN, site, fault)
            self.server._bad_replies += 1
            return None

    def _update(self, site: int, round: int, reply: Reply, download: Download) -> Update:
        turn = read_turn(self.job, reply)
        return Update(
            client=self.client[site],
            round=round,
            rows=self.link.sites[site].rows,
            steps=turn.steps,
            loss=turn.loss,
            staleness=self.version - download.version,
            weights=download.weights + turn.delta,
            delta=turn.delta,
            arrays=self.read_own(self.job, turn.own),
        )

    def _aggregate(self) -> list[Update]:
        """Returns the updates that the strategy did not set aside."""
        # In client order, so that the clock changes no synchronous result, and with a copy of the
        # weights, since the downloads of busy clients still refer to them.
        updates, buffers = sorted(self.waiting, key=lambda update: update.client), self.job.sharing.buffers
        self.server._aside.clear()
        returned = self.strategy.aggregate(self.weights.copy(), updates)
        weights = as_weights(returned, len(self.weights), self.strategy, "aggregate")
        weights[buffers] = self.weights[buffers]
        self.weights, self.version, self.waiting = weights, self.version + 1, []
        return [update for update in updates if update.client not in self.server._aside]

    def _set_buffers(self, updates: list[Update]) -> None:
        """Running statistics are no gradients: momentum on a variance can take it below 0. They get the mean.

        A robust strategy chooses them itself, since one hostile value can move a mean anywhere.
        """
        buffers = self.job.sharing.buffers
        if updates and self.weights[buffers].size:
            self.weights = self.weights.copy()
            values = np.array([update.weights[buffers] for update in updates], np.float64)
            mean = np.average(values, axis=0, weights=[update.rows for update in updates])
            self.weights[buffers] = mean if self.server._buffers is None else self.server._buffers
