"""Training without federation: each site on its own rows, or one site on all rows."""

from dataclasses import dataclass

from fedbench.core.arrays import Array
from fedbench.core.seeds import key, random_state
from fedbench.core.settings import Count
from fedbench.federation.link import Link, ask, ask_each
from fedbench.federation.messages import Arrays, Reply, Request
from fedbench.federation.method import Facts, Method, Models
from fedbench.federation.monitor import Monitor, check_finite
from fedbench.federation.plan import Job, Plan
from fedbench.federation.rows import HeldOut, Rows
from fedbench.models.base import Predictor
from fedbench.models.kinds import MODELS, Majority
from fedbench.models.learner import Moments, Train
from fedbench.models.storage import from_arrays, to_arrays

FIT, EPOCHS = "fit", "epochs"  # the whole training at once, or one round's epochs of it


@dataclass
class Local(Method):
    """Each site trains alone."""

    def facts(self, plan: Plan) -> Facts:
        return Facts(_reads(plan), model_per_site=True)

    def check(self, plan: Plan) -> None:
        MODELS.build(plan.model).check_alone()

    def is_thread_safe(self, job: Job) -> bool:
        """scikit-learn's fits change the whole process's warning filters, and then depend on them."""
        return super().is_thread_safe(job) and not job.model.fits_at_once

    def serve(self, job: Job, link: Link, monitor: Monitor, trusted: Rows) -> Models:
        return Models(by_site={site.name: model for site, model in zip(link.sites, _fit(link), strict=True)})

    def at_site(self, job: Job, rows: Rows) -> "LoneSite":
        return LoneSite(job, rows)


@dataclass
class Central(Method):
    """One site has every row.

    With `patience`, it stops after that many rounds without a lower validation loss, and keeps the lowest.
    """

    patience: Count | None = None

    def facts(self, plan: Plan) -> Facts:
        refit = () if MODELS.build(plan.model).fits_at_once else ("refit",)
        return Facts((*_reads(plan), *refit), pooled=True)

    def check(self, plan: Plan) -> None:
        MODELS.build(plan.model).check_alone()

    def serve(self, job: Job, link: Link, monitor: Monitor, trusted: Rows) -> Models:
        if job.model.fits_at_once:
            return Models(_fit(link)[0])
        lowest, kept = float("inf"), 0
        for round in range(1, job.plan.rounds + 1):
            reply = ask(link, 0, Request(EPOCHS, round, counted=False))
            validation = monitor.record(round, reply.arrays, {"loss": reply.values["loss"]})
            if self.patience is None or not kept or validation < lowest:
                lowest, kept, weights = validation, round, reply.arrays["weights"]
            elif round - kept >= self.patience:
                break
        return Models(job.model.predictor(*job.shape, weights))

    def at_site(self, job: Job, rows: Rows) -> "LoneSite":
        return LoneSite(job, rows)


def _reads(plan: Plan) -> tuple[str, ...]:
    model = MODELS.build(plan.model)
    if model.fits_at_once:
        return model.fit_reads
    # There are no shared weights for `mu` to stay near.
    return "privacy", "rounds", *(f"train.{name}" for name in Train.model_fields if name != "mu")


def _fit(link: Link) -> list[Predictor]:
    requests = {site: Request(FIT, counted=False, values={"site": site}) for site in range(len(link.sites))}
    return [from_arrays(reply.arrays) for reply in ask_each(link, requests).values()]


class LoneSite:
    """It gets as many epochs as a federated client does in all its rounds, with one optimiser throughout."""

    def __init__(self, job: Job, rows: Rows) -> None:
        self.job, self.shard = job, rows.shard(job.plan.train, len(job.classes))

    def answer(self, request: Request) -> Reply:
        if request.task == FIT:
            return self._fit(int(request.values["site"]))
        loss, steps = self._train(request.round, 0)
        return Reply(values={"loss": loss, "steps": steps}, arrays={"weights": self.weights})

    def logits(self, model: Arrays, rows: HeldOut) -> Array:
        return self.job.logits(model["weights"], rows)

    def _fit(self, site: int) -> Reply:
        job = self.job
        model = job.model if len(self.shard.y) else Majority()
        if model.fits_at_once:
            return Reply(arrays=to_arrays(model.fit(self.shard, random_state(job.seed, "fit", site))))
        steps = sum(self._train(round, site)[1] for round in range(1, job.plan.rounds + 1))
        return Reply(values={"steps": steps}, arrays=to_arrays(model.predictor(*job.shape, self.weights)))

    def _train(self, round: int, site: int) -> tuple[float, int]:
        if round == 1:
            self.weights = self.job.initial
            self.moments = Moments.like(self.weights)
        draws = key(self.job.seed, "train", round, site)
        self.weights, loss, steps = self.job.learner.train(self.weights, self.shard, draws, moments=self.moments)
        check_finite(self.weights, round)
        return loss, steps
