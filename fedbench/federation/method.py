"""What a method of training is: facts, a server's half and a site's half."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from fedbench.core.arrays import Array
from fedbench.core.plugins import is_plugin
from fedbench.federation.link import Link
from fedbench.federation.messages import Arrays, Reply, Request
from fedbench.federation.mods import Mod
from fedbench.federation.monitor import Monitor
from fedbench.federation.plan import Job, Plan
from fedbench.federation.rows import HeldOut, Rows
from fedbench.models.base import Predictor


class Facts(NamedTuple):
    """All that other code may know about a method. Results store them."""

    reads: tuple[str, ...]  # the sections and dotted keys that change its result, beside `model` and `strategy`
    federated: bool = False  # the sites learn from each other
    pooled: bool = False  # one site has every row, which only a simulation can arrange
    asynchronous: bool = False
    model_per_site: bool = False
    rounds: int = 0  # in which the sites send something


@dataclass(frozen=True)
class Models:
    """What a training leaves: a shared model, a model for each site by name, or both."""

    shared: Predictor | None = None
    by_site: dict[str, Predictor] = field(default_factory=dict)

    def deployed(self, sites: tuple[str, ...]) -> list[Predictor]:
        """One for each of the sites, its own if it has one. Just the shared one if no site has its own."""
        if self.shared is None:
            return [self.by_site[name] for name in sites]
        return [self.by_site.get(name, self.shared) for name in sites] if self.by_site else [self.shared]


class SiteHalf(Protocol):
    """One site's part of a method. Its attributes are the site's state, and never leave it."""

    def answer(self, request: Request) -> Reply: ...

    def logits(self, model: Arrays, rows: HeldOut) -> Array:
        """Rows by classes. `model` is what the server gave to `Monitor.record`, and `rows` are the same each round."""


class Method:
    """A value of `strategy.kind`. Its constructor's arguments are its keys."""

    needs_only_sums = False  # if so, and if it is federated, it can train under `privacy.secure_sum`

    def facts(self, plan: Plan) -> Facts:
        raise NotImplementedError

    def check(self, plan: Plan) -> None:
        """Refuse settings that this method cannot follow."""

    def check_job(self, job: Job) -> None:
        """Refuse what shows only once the shape of the data is known."""

    def check_cohort(self, cohort: int) -> None:
        """Refuse a number of clients a round that this method cannot work with."""

    def is_thread_safe(self, job: Job) -> bool:
        """Whether sites in one process can work at once. PyTorch has one generator, and a plug-in may keep state."""
        has_plugin = is_plugin(job.plan.model["kind"]) or is_plugin(job.plan.compression["kind"])
        return not (has_plugin or job.plan.train.backend == "torch" or job.client_uses_torch)

    def serve(self, job: Job, link: Link, monitor: Monitor, trusted: Rows) -> Models:
        """The server's half. `trusted` are the only rows that it sees: `trusted_rows` of them, by default none."""
        raise NotImplementedError

    def at_site(self, job: Job, rows: Rows) -> SiteHalf:
        raise NotImplementedError

    def mods(self, job: Job) -> list[Mod]:
        """New mods for one site."""
        return []
