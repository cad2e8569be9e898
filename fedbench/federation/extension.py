"""What a study adds to any method's training: a refitted head, or a model for each site."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

from fedbench.core.errors import InputError
from fedbench.core.plugins import Plugin
from fedbench.federation.link import Link
from fedbench.federation.method import Facts, Method, Models, SiteHalf
from fedbench.federation.mods import Mod
from fedbench.federation.monitor import Monitor
from fedbench.federation.plan import Job, Plan
from fedbench.federation.rows import Rows
from fedbench.models.learner import LayerShape


class Extension:
    """A value of `refit.kind` or `personal.kind`. Its constructor's arguments are its keys. This one adds nothing."""

    model_per_site = False
    is_sequel = False  # it changes nothing before the training has ended, so it can go on from a cached one

    def around(self, method: Method) -> Method:
        return method if type(self) is Extension else Extended(method, self)

    def check(self, plan: Plan, facts: Facts) -> None:
        """Refuse settings that it cannot follow. The facts are those of the method without it."""

    def check_job(self, job: Job) -> None:
        """Refuse what shows only once the shape of the data is known."""

    def private(self, layers: Sequence[LayerShape]) -> list[str]:
        """The names of the layers that stay at each site."""
        return []

    def at_site(self, job: Job, rows: Rows, half: SiteHalf) -> SiteHalf:
        """Its part at a site, around the method's."""
        return half

    def finish(self, job: Job, link: Link, monitor: Monitor, models: Models, facts: Facts) -> Models:
        """Its part at the server, once the method has left these models."""
        return models


@dataclass
class Extended(Method):
    inner: Method
    extension: Extension

    def facts(self, plan: Plan) -> Facts:
        facts = self.inner.facts(plan)
        return facts._replace(model_per_site=facts.model_per_site or self.extension.model_per_site)

    def check(self, plan: Plan) -> None:
        self.inner.check(plan)
        self.extension.check(plan, self.inner.facts(plan))

    def check_job(self, job: Job) -> None:
        self.extension.check_job(job)
        self.inner.check_job(job)

    def check_cohort(self, cohort: int) -> None:
        self.inner.check_cohort(cohort)

    def is_thread_safe(self, job: Job) -> bool:
        return self.inner.is_thread_safe(job)

    def serve(self, job: Job, link: Link, monitor: Monitor, trusted: Rows) -> Models:
        models = self.inner.serve(job, link, monitor, trusted)
        return self.extension.finish(job, link, monitor, models, self.inner.facts(job.plan))

    def at_site(self, job: Job, rows: Rows) -> SiteHalf:
        return self.extension.at_site(job, rows, self.inner.at_site(job, rows))

    def mods(self, job: Job) -> list[Mod]:
        return self.inner.mods(job)


def next_round(monitor: Monitor) -> int:
    """A sequel is recorded as one more round, so that the curves end at the model that is scored."""
    return monitor.history[-1][0] + 1


def takes_no_plugin(plugin: Plugin) -> NoReturn:
    raise InputError(
        f"refit.kind and personal.kind take no plug-in, such as {plugin.name}. Write a client and a strategy instead."
    )
