"""Fine-tuning: each client trains the final shared model on, with its own rows."""

from dataclasses import dataclass
from typing import cast

from fedbench.core.arrays import Array, Vector
from fedbench.core.seeds import key
from fedbench.core.settings import Count
from fedbench.federation.extension import next_round
from fedbench.federation.link import Link, ask_each
from fedbench.federation.messages import Arrays, Reply, Request
from fedbench.federation.method import Facts, Models, SiteHalf
from fedbench.federation.monitor import Monitor
from fedbench.federation.personal.own import OWN_MODEL, OwnModels, fetch
from fedbench.federation.plan import Job
from fedbench.federation.rows import HeldOut, Rows
from fedbench.models.dense import Dense

FINE_TUNE = "fine-tune"


@dataclass
class FineTune(OwnModels):
    """Its optimiser and loss are those of `train`, without FedProx's term."""

    epochs: Count = 5
    is_sequel = True

    def at_site(self, job: Job, rows: Rows, half: SiteHalf) -> SiteHalf:
        return FineTuningSite(job, rows, half, self.epochs)

    def finish(self, job: Job, link: Link, monitor: Monitor, models: Models, facts: Facts) -> Models:
        shared, round = {"weights": cast(Dense, models.shared).weights}, next_round(monitor)
        # Not counted, as no method's last download is.
        training = [k for k, site in enumerate(link.sites) if site.rows]
        ask_each(
            link, {k: Request(FINE_TUNE, round, counted=False, values={"site": k}, arrays=shared) for k in training}
        )
        monitor.record(round, shared, {})
        return fetch(job, link, models, round)


class FineTuningSite:
    def __init__(self, job: Job, rows: Rows, half: SiteHalf, epochs: int) -> None:
        self.job, self.rows, self.half = job, rows, half
        self.train = job.plan.train.model_copy(update={"epochs": epochs, "mu": 0.0})
        self.own: Vector | None = None

    def answer(self, request: Request) -> Reply:
        job = self.job
        if request.task == FINE_TUNE:
            learner, shard = job.model.learner(*job.shape, self.train), self.rows.shard(self.train, len(job.classes))
            draws = key(job.seed, "fine-tune", int(request.values["site"]))
            self.own = learner.train(request.arrays["weights"], shard, draws).weights
            return Reply()
        if request.task == OWN_MODEL and self.own is not None:
            return Reply(arrays={"weights": self.own})
        return self.half.answer(request)

    def logits(self, model: Arrays, rows: HeldOut) -> Array:
        return self.job.logits(model["weights"] if self.own is None else self.own, rows)
