"""The server's only way to the sites."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from fedbench.core.arrays import Array
from fedbench.evaluation.metrics import Metrics
from fedbench.federation.messages import Reply, Request
from fedbench.federation.set_aside import SetAside


class SiteInfo(NamedTuple):
    name: str
    rows: int  # training rows. A site with none only scores


class Arrival(NamedTuple):
    site: int
    reply: Reply | None  # None if the site dropped out


class Link(Protocol):
    """A site's number is its place in `sites`."""

    sites: Sequence[SiteInfo]
    cohort: int  # how many sites are at work at a time
    set_aside: SetAside  # the replies that failed the server's checks, of turns and of sums

    def choose(self, idle: Sequence[int], count: int) -> list[int]:
        """Which `count` of the idle sites take the next turns, in order."""

    def send(self, site: int, request: Request) -> None:
        """Give one site a turn. It does not wait for the reply."""

    def receive(self) -> Arrival:
        """Wait for the next turn to end."""

    def total(self, request: Request) -> Array:
        """The sum of the replies of the round's sites, each made with `sums.py`. No single reply is seen.

        It comes from `sums.add_checked`. A site whose reply fails is left out of the round's later sums too.
        """

    def broadcast(self, request: Request) -> None:
        """Tell every site that trains, and expect no reply."""

    def spent(self) -> Metrics:
        """The time and bytes so far. Empty if nothing was counted."""


def ask(link: Link, site: int, request: Request) -> Reply:
    """One site's reply to a request that is not counted, and so is always answered at once."""
    return ask_each(link, {site: request})[site]


def ask_each(link: Link, requests: Mapping[int, Request]) -> dict[int, Reply]:
    """The same for several sites. All are asked before any is waited for, so that they can work at once."""
    for site, request in requests.items():
        link.send(site, request)
    replies = {site: reply for site, reply in (link.receive() for _ in requests) if reply}
    return {site: replies[site] for site in requests}
