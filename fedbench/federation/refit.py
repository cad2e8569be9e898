"""The values of `refit.kind`. Under skew a network's hidden layers are good, and its output layer is not."""

from dataclasses import dataclass
from typing import cast

from fedbench.core.arrays import Array, Floats
from fedbench.core.errors import InputError, blaming
from fedbench.core.kinds import Registry
from fedbench.core.settings import Count, Positive
from fedbench.federation import sums
from fedbench.federation.extension import Extension, next_round, takes_no_plugin
from fedbench.federation.link import Link
from fedbench.federation.messages import Arrays, Reply, Request
from fedbench.federation.method import Facts, Models, SiteHalf
from fedbench.federation.monitor import Monitor
from fedbench.federation.plan import Job, Plan
from fedbench.federation.rows import HeldOut, Rows
from fedbench.models.dense import Dense
from fedbench.models.head import HeadRows, fit_head, head_width, with_head
from fedbench.models.kinds import MODELS, Mlp
from fedbench.models.memory import check_fits
from fedbench.models.storage import from_arrays, to_arrays

MOMENTS, GRADIENT = "head moments", "head gradient"
SQUARES = 8  # the float64 matrices of inputs by inputs that whitening holds at once


@dataclass
class Head(Extension):
    """Freeze the hidden layers, and fit a softmax head on all of them, without class weights."""

    penalty: Positive = 0.1  # scikit-learn's 1/C
    steps: Count = 100  # of L-BFGS, at most
    is_sequel = True

    def check(self, plan: Plan, facts: Facts) -> None:
        if not MODELS.build(plan.model).has_head:
            raise InputError(
                f"refit.kind=head needs model.kind=mlp, not {plan.model['kind']}. For a linear model, add "
                "model.hidden=[]."
            )
        if facts.model_per_site:
            raise InputError(
                "refit.kind=head needs one shared network, but here each client has its own. Drop either the refit, "
                "or `personal` and private layers."
            )
        if plan.privacy.active:
            raise InputError(
                "privacy would give no guarantee, since a refit's sums have no noise: set refit.kind=none."
            )

    def check_job(self, job: Job) -> None:
        width = head_width(cast(Mlp, job.model).network(*job.shape).sizes)
        with blaming(f"refit.kind=head, on {width:,} inputs"):
            check_fits(SQUARES * 8 * width**2, "Use fewer hidden units, or with no hidden layer, fewer features.")

    def at_site(self, job: Job, rows: Rows, half: SiteHalf) -> SiteHalf:
        return HeadSite(job, rows, half)

    def finish(self, job: Job, link: Link, monitor: Monitor, models: Models, facts: Facts) -> Models:
        network, round = cast(Dense, models.shared), next_round(monitor)
        classes, inputs = len(job.classes), head_width(network.sizes.tolist()) + 1

        def total(task: str, size: int, **arrays: Array) -> Floats:
            return link.total(Request(task, round, size, counted=facts.federated, arrays=arrays))

        moments = total(MOMENTS, inputs * (inputs + 1) // 2, weights=network.weights)
        head = fit_head(
            moments,
            lambda head: total(GRADIENT, 1 + head.size, head=head),
            (classes, inputs),
            self.penalty,
            self.steps,
        )
        refitted = with_head(network, head)
        monitor.record(round, to_arrays(refitted), {})
        return Models(refitted)


class HeadSite:
    """It keeps its rows' hidden values from the first request on."""

    def __init__(self, job: Job, rows: Rows, half: SiteHalf) -> None:
        self.job, self.rows, self.half = job, rows, half
        self.head_rows: HeadRows | None = None

    def answer(self, request: Request) -> Reply:
        if request.task == MOMENTS:
            network = cast(Dense, self.job.model.predictor(*self.job.shape, request.arrays["weights"]))
            self.head_rows = HeadRows(network, self.rows.x, self.rows.y)
            return sums.dense(self.head_rows.moments())
        if request.task == GRADIENT and self.head_rows:
            return sums.dense(self.head_rows.loss_and_gradient(request.arrays["head"]))
        return self.half.answer(request)

    def logits(self, model: Arrays, rows: HeldOut) -> Array:
        """The refitted network has wider layers than the trained one, so it comes with its sizes."""
        return from_arrays(model).logits(rows.x) if "sizes" in model else self.half.logits(model, rows)


REFITS = Registry[Extension]("refit", {"none": Extension, "head": Head}, takes_no_plugin)
