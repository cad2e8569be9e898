"""Preparation over a link. `data/summed.py` has the arithmetic."""

from collections.abc import Callable

from fedbench.core.arrays import Ints
from fedbench.federation import sums
from fedbench.federation.link import Link
from fedbench.federation.messages import Reply, Request


def total(link: Link, task: str, size: int, argument: Ints) -> Ints:
    """The server's half."""
    return link.total(Request(task, size=size, arrays={"argument": argument}))


def answer(own_part: Callable[[str, Ints], Ints], request: Request) -> Reply:
    """A site's half."""
    return sums.dense(own_part(request.task, request.arrays["argument"]))
