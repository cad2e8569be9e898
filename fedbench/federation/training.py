"""A whole training, from the server's side of any link."""

from dataclasses import dataclass, field

from fedbench.evaluation.curves import Record
from fedbench.evaluation.label_doubts import GroupCounts
from fedbench.evaluation.metrics import Scoped
from fedbench.federation.link import Link, ask
from fedbench.federation.maskable import is_masked
from fedbench.federation.messages import Request
from fedbench.federation.method import Facts, Method, Models
from fedbench.federation.monitor import Monitor, Stop
from fedbench.federation.plan import Job
from fedbench.federation.rows import Rows
from fedbench.federation.secure_link import SecureLink
from fedbench.federation.site import MEASURED


@dataclass
class Training:
    facts: Facts  # as they stood at the end
    models: Models
    history: list[Record]
    totals: Scoped  # what the training itself counted, such as bytes and ε
    timings: dict[str, float] = field(default_factory=dict)
    label_counts: list[GroupCounts] = field(default_factory=list)  # with `label_check`


def serve(job: Job, method: Method, link: Link, trusted: Rows, stop: Stop | None = None) -> Training:
    masked = is_masked(job.plan, method)
    if masked:
        link = SecureLink(link)
    monitor = Monitor(job, link, stop, masked)
    models = method.serve(job, link, monitor, trusted)
    facts = method.facts(job.plan)
    return Training(facts, models, monitor.history, _measured(link, facts.pooled))


def _measured(link: Link, pooled: bool) -> Scoped:
    """What each site's mods measured. The whole run's ε is the largest."""
    request = Request(MEASURED, counted=False)
    # One site at a time, since the privacy accountant is not safe on threads.
    own = {f"client:{site.name}": dict(ask(link, k, request).values) for k, site in enumerate(link.sites) if site.rows}
    if pooled:
        return {"all": own.popitem()[1]}
    spent = [each["epsilon"] for each in own.values() if "epsilon" in each]
    return {"all": {"epsilon": max(spent)} if spent else {}} | own
