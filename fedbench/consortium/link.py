"""The link over a network. Every site takes part in everything, and time is the clock's own."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future

from fedbench.consortium.members import Members, SiteFailedError, replies_of
from fedbench.core.arrays import Array
from fedbench.evaluation.metrics import Metrics, Scoped
from fedbench.federation.link import Arrival, SiteInfo
from fedbench.federation.messages import MalformedError, Reply, Request
from fedbench.federation.set_aside import SetAside
from fedbench.federation.sums import RunningSum
from fedbench.simulation.meter import Meter


class NetworkLink:
    """It counts bytes as a simulation does. A site's own log has their full size."""

    def __init__(self, members: Members, rows: Sequence[int]) -> None:
        self.members, self.cohort = members, len(rows)
        self.sites: Sequence[SiteInfo] = [SiteInfo(*site) for site in zip(members.names, rows, strict=True)]
        self.set_aside = SetAside(members.names, training=len(rows))
        self.meter = Meter(self.sites, self.set_aside)
        self.told: list[list[bytes]] = [[] for _ in rows]  # which travels with each site's next request
        self.open: deque[tuple[int, Request, Future[Reply]]] = deque()

    def choose(self, idle: Sequence[int], count: int) -> list[int]:
        return sorted(idle)[:count]

    def send(self, site: int, request: Request) -> None:
        self.open.append((site, request, self._start(site, request, request.encode())))
        if request.counted:
            self.meter.rounds_of_turns.add(request.round)
            self.meter.arrivals[site] += 1

    def receive(self) -> Arrival:
        """In the order of sending, since every round waits for all."""
        site, request, call = self.open.popleft()
        return Arrival(site, self._counted(site, request, call.result()))

    def total(self, request: Request) -> Array:
        """A bad reply fails the run: to leave a real member out of a sum would give a wrong answer without a word."""
        encoded, total = request.encode(), RunningSum(request.size, request.columns)
        for site, reply in enumerate(replies_of(self._start(k, request, encoded) for k in range(self.cohort))):
            try:
                total.add(self._counted(site, request, reply))
            except MalformedError as fault:
                raise SiteFailedError(f"The reply of {self.sites[site].name} {fault}") from None
        self.meter.sums += request.counted
        return total.result()

    def broadcast(self, request: Request) -> None:
        encoded = request.encode()
        for site, told in enumerate(self.told):
            told.append(encoded)
            self.meter.bytes_down[site] += request.nbytes

    def spent(self) -> Metrics:
        return _without_time(self.meter.spent())

    def totals(self) -> Scoped:
        return {scope: _without_time(own) for scope, own in self.meter.totals().items()}

    def _start(self, site: int, request: Request, encoded: bytes) -> Future[Reply]:
        told, self.told[site] = self.told[site], []
        return self.members.start(self.sites[site].name, [*told, encoded], request.round)

    def _counted(self, site: int, request: Request, reply: Reply) -> Reply:
        if request.counted:
            self.meter.bytes_down[site] += request.nbytes
            self.meter.bytes_up[site] += reply.nbytes
        return reply


def _without_time(spent: Metrics) -> Metrics:
    return {name: value for name, value in spent.items() if name != "time"}
