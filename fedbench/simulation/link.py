"""The link in one process. The virtual clock says when a site's reply arrives."""

import heapq
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from fedbench.core.arrays import Array
from fedbench.evaluation.metrics import Metrics
from fedbench.federation.link import Arrival, SiteInfo
from fedbench.federation.messages import Reply, Request
from fedbench.federation.set_aside import SetAside
from fedbench.federation.sums import add_checked
from fedbench.simulation.clock import Clock
from fedbench.simulation.meter import Meter
from fedbench.simulation.participation import Participation
from fedbench.simulation.threads import Threads, Work

Answer = Callable[[Request], Reply]


class Sent(NamedTuple):
    """A turn that its site has yet to start."""

    site: int
    turn: int
    request: Request
    at: float


class Flight(NamedTuple):
    """A site's turn, from its download to the arrival of its reply. A site has one at a time."""

    arrives: float  # at the earliest, while it is `pending`: the upload's size is still unknown
    site: int
    trained: float  # when it would arrive if transfers took no time
    bytes_down: int
    reply: Reply | None = None
    pending: Work | None = None


class SimulatedLink:
    def __init__(
        self,
        sites: Sequence[SiteInfo],
        answers: Sequence[Answer],
        clock: Clock,
        participation: Participation,
        seed: int,
        threads: Threads | None = None,
    ) -> None:
        self.sites, self.answers, self.clock, self.participation, self.seed = sites, answers, clock, participation, seed
        self.set_aside = SetAside([site.name for site in sites], training=sum(site.rows > 0 for site in sites))
        self.meter, self.threads = Meter(sites, self.set_aside), threads or Threads()
        # Draws go by a site's number among those that train, so a site that only scores changes none.
        self.number = {site: n for n, site in enumerate(k for k, info in enumerate(sites) if info.rows)}
        self.cohort = participation.cohort(len(self.number))
        self.mean_rows = sum(site.rows for site in sites) / len(self.number)
        self.turns, self.all_turns = [0] * len(sites), 0
        self.sent: list[Sent] = []
        self.flights: list[Flight] = []
        self.asked: list[tuple[int, Request]] = []  # the requests that are not counted, and then their replies
        self.answered: deque[Arrival] = deque()
        self.round, self.present = 0, list(self.number)  # who answers this round's sums

    def choose(self, idle: Sequence[int], count: int) -> list[int]:
        return self.participation.choose(idle, count, self.seed, self.all_turns)

    def send(self, site: int, request: Request) -> None:
        if not request.counted:
            self.asked.append((site, request))
            return
        self.turns[site] += 1
        self.all_turns += 1
        self.meter.rounds_of_turns.add(request.round)
        self.sent.append(Sent(site, self.turns[site], request, self.meter.now))

    def receive(self) -> Arrival:
        if self.asked:
            asked, self.asked = self.asked, []
            self.answered += map(Arrival, (site for site, _ in asked), self._ask(asked))
        if self.answered:
            return self.answered.popleft()
        self._start_turns()
        while self.flights[0].pending:
            heapq.heapreplace(self.flights, self._finished(self.flights[0]))
        flight, meter = heapq.heappop(self.flights), self.meter
        meter.now = max(meter.now, flight.arrives)
        meter.bytes_down[flight.site] += flight.bytes_down
        if flight.reply:
            meter.arrivals[flight.site] += 1
            meter.bytes_up[flight.site] += flight.reply.nbytes
        return Arrival(flight.site, flight.reply)

    def total(self, request: Request) -> Array:
        if not request.counted:
            replies = self._ask([(site, request) for site in range(len(self.sites))])
            return add_checked(request, enumerate(replies), self.set_aside)[0]
        if request.round != self.round:
            self._begin_round(request.round)
        total, bad = add_checked(request, self._round_trip(request), self.set_aside)
        # A tree takes one child's sums from its parent's, so a site missing from one must stay out of the next.
        self.present = [site for site in self.present if site not in bad]
        return total

    def broadcast(self, request: Request) -> None:
        size = request.nbytes
        for site, _ in zip(self.number, self._ask([(site, request) for site in self.number]), strict=True):
            self.meter.bytes_down[site] += size
        self.meter.now += self.clock.transfer_time(size)

    def spent(self) -> Metrics:
        return self.meter.spent()

    def _start_turns(self) -> None:
        """All sites first, and then the clock: bookkeeping between two trainings would run from a cold cache."""
        if not self.sent:
            return
        turns, self.sent = self.sent, []
        taken = [(site, request) for site, turn, request, _ in turns if not self._drops(turn, site)]
        pending = dict(zip((site for site, _ in taken), self.threads.start(*self._works(taken)), strict=True))
        for site, turn, request, at in turns:
            trained, down = at + self._busy(turn, site), request.nbytes
            earliest = trained + self.clock.transfer_time(down)
            heapq.heappush(self.flights, Flight(earliest, site, trained, down, None, pending.get(site)))

    def _finished(self, flight: Flight) -> Flight:
        """Only the next to arrive is waited for, so that the others train on while the server works."""
        if not flight.pending:
            return flight
        reply = flight.pending()
        arrives = flight.trained + self.clock.transfer_time(flight.bytes_down + reply.nbytes)
        return Flight(arrives, flight.site, flight.trained, flight.bytes_down, reply)

    def _ask(self, requests: Sequence[tuple[int, Request]]) -> Iterator[Reply]:
        """A site does one thing at a time, so every turn ends first."""
        self._start_turns()
        self.flights = sorted(map(self._finished, self.flights))
        return self.threads.replies(*self._works(requests))

    def _works(self, requests: Sequence[tuple[int, Request]]) -> tuple[list[Work], list[int]]:
        works: list[Work] = [partial(self.answers[site], request) for site, request in requests]
        return works, [self.sites[site].rows for site, _ in requests]

    def _begin_round(self, round: int) -> None:
        """All of a round's sums come from the same sites, and the round waits for the slowest of its cohort."""
        cohort = self.participation.choose(list(self.number), self.cohort, self.seed, round)
        self.round, self.present = round, [site for site in cohort if not self._drops(round, site)]
        self.meter.now += max(self._busy(round, site) for site in cohort)

    def _round_trip(self, request: Request) -> Iterator[tuple[int, Reply]]:
        """It lasts as long as the largest download and upload of one site."""
        down, longest = request.nbytes, 0
        for site, reply in zip(self.present, self._ask([(site, request) for site in self.present]), strict=True):
            self.meter.bytes_down[site] += down
            self.meter.bytes_up[site] += reply.nbytes
            longest = max(longest, reply.nbytes)
            yield site, reply
        self.meter.sums += 1
        self.meter.now += self.clock.transfer_time(down + longest)

    def _drops(self, turn: int, site: int) -> bool:
        return self.participation.drops(self.seed, turn, self.number[site])

    def _busy(self, turn: int, site: int) -> float:
        return self.clock.training_time(self.seed, turn, self.number[site], self.sites[site].rows / self.mean_rows)
