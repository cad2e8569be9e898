"""Ditto: beside the shared model w, each client trains its own v on loss(v) + (μ/2)·‖v − w‖² (Li et al., 2021)."""

from dataclasses import dataclass
from typing import cast

from fedbench.core.arrays import Array, Vector
from fedbench.core.seeds import key
from fedbench.core.settings import NonNegative
from fedbench.federation.link import Link
from fedbench.federation.messages import Arrays, Reply, Request
from fedbench.federation.method import Facts, Models, SiteHalf
from fedbench.federation.methods.turn import TRAIN, RoundSite
from fedbench.federation.monitor import Monitor
from fedbench.federation.personal.own import OWN_MODEL, OwnModels, fetch
from fedbench.federation.plan import Job
from fedbench.federation.rows import HeldOut, Rows
from fedbench.models.learner import Learner


@dataclass
class Ditto(OwnModels):
    mu: NonNegative = 0.1  # the paper's λ. With 0 each client trains alone

    def __post_init__(self) -> None:
        self.learner: Learner | None = None  # the sites of one process share it, as they do the job's

    def at_site(self, job: Job, rows: Rows, half: SiteHalf) -> SiteHalf:
        self.learner = self.learner or job.model.learner(*job.shape, job.plan.train.model_copy(update={"mu": self.mu}))
        return DittoSite(job, rows, half, self.learner, self.mu)

    def finish(self, job: Job, link: Link, monitor: Monitor, models: Models, facts: Facts) -> Models:
        return fetch(job, link, models, job.plan.rounds)


class DittoSite:
    def __init__(self, job: Job, rows: Rows, half: SiteHalf, learner: Learner, mu: float) -> None:
        self.job, self.half, self.learner, self.mu = job, half, learner, mu
        self.shard = rows.shard(job.plan.train, len(job.classes))
        self.own: Vector | None = None

    def answer(self, request: Request) -> Reply:
        if request.task == OWN_MODEL:
            return Reply(arrays={} if self.own is None else {"weights": self.own})
        if request.task == TRAIN:
            self._train(request)
        return self.half.answer(request)

    def replace_rows(self, rows: Rows) -> None:
        self.shard = rows.shard(self.job.plan.train, len(self.job.classes))
        cast(RoundSite, self.half).replace_rows(rows)

    def _train(self, request: Request) -> None:
        shared = request.arrays["weights"]
        own = shared if self.own is None else self.own
        draws = key(self.job.seed, "ditto", int(request.values["turn"]), int(request.values["client"]))
        # A learner pulls toward where it starts, by μ(v − own). With this correction that is μ(v − shared).
        self.own = self.learner.train(own, self.shard, draws, correction=self.mu * (own - shared)).weights

    def logits(self, model: Arrays, rows: HeldOut) -> Array:
        return self.job.logits(model["weights"] if self.own is None else self.own, rows)
