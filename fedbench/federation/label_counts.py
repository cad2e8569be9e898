"""The label check at a site: a model scores its training rows, and only counts leave."""

import numpy as np

from fedbench.core.arrays import Array, Ints
from fedbench.federation.link import Link, ask_each
from fedbench.federation.messages import Arrays, Reply, Request
from fedbench.federation.method import Facts, Method
from fedbench.federation.plan import Job, Plan
from fedbench.federation.rows import HeldOut, Rows
from fedbench.models.base import Predictor
from fedbench.models.storage import from_arrays, to_arrays

LABELS = "labels"


class LabelCounting(Method):
    """It trains nothing. Its sites answer `count_labels`."""

    def facts(self, plan: Plan) -> Facts:
        return Facts(("poison",))

    def at_site(self, job: Job, rows: Rows) -> "LabelledSite":
        return LabelledSite(rows, len(job.classes))


class LabelledSite:
    def __init__(self, rows: Rows, classes: int) -> None:
        self.rows, self.classes = rows, classes

    def answer(self, request: Request) -> Reply:
        called = from_arrays(request.arrays).logits(self.rows.x).argmax(1)
        counts = np.bincount(self.rows.y * self.classes + called, minlength=self.classes**2)
        return Reply(arrays={"counts": counts.reshape(self.classes, self.classes)})

    def logits(self, model: Arrays, rows: HeldOut) -> Array:
        raise NotImplementedError("The label check reads no held-out rows.")


def count_labels(link: Link, model: Predictor, classes: int) -> Ints:
    """Training rows by site, by the site's own label, and by the class that the model gives them."""
    request = Request(LABELS, counted=False, arrays=to_arrays(model))
    counts = np.zeros((len(link.sites), classes, classes), np.int64)
    for site, reply in ask_each(link, {k: request for k, site in enumerate(link.sites) if site.rows}).items():
        counts[site] = reply.arrays["counts"]
    return counts
