"""Training in rounds of weight updates."""

import inspect
from importlib.util import find_spec
from typing import Any

import numpy as np

from fedbench.core.arrays import Vector
from fedbench.core.errors import InputError
from fedbench.core.extras import not_installed
from fedbench.evaluation.metrics import NAN
from fedbench.federation.clients import CLIENTS, check_members, overrides, private_layers, uses_torch
from fedbench.federation.dp_sgd import check_guarantee
from fedbench.federation.link import Link, ask
from fedbench.federation.messages import Arrays, Request
from fedbench.federation.method import Facts, Method, Models, SiteHalf
from fedbench.federation.methods.loop import RoundLoop
from fedbench.federation.methods.replies import check_own
from fedbench.federation.methods.summed_loop import RowWeighting, SummedLoop
from fedbench.federation.methods.turn import PRIVATE, RoundSite
from fedbench.federation.methods.updates import Compression
from fedbench.federation.mods import Mod
from fedbench.federation.monitor import Monitor, check_finite
from fedbench.federation.plan import Job, Plan
from fedbench.federation.rows import Rows
from fedbench.federation.server import Server
from fedbench.federation.strategies import ON_THE_MEAN, Strategy
from fedbench.models.kinds import MODELS

READS = (
    *("client", "clock", "compression", "participation", "privacy", "rounds", "train", "trusted_rows"),
    *("label_check", "personal", "poison", "refit"),
)


class InRounds(Method):
    """Clients train from the shared weights, and a strategy turns their updates into the next."""

    @property
    def waits_for(self) -> int | None:
        return None

    def strategy(self, job: Job) -> Strategy:
        raise NotImplementedError

    def facts(self, plan: Plan) -> Facts:
        return Facts(
            READS,
            federated=True,
            asynchronous=self.waits_for is not None,
            model_per_site=bool(private_layers(CLIENTS.build(plan.client))),
            rounds=plan.rounds,
        )

    def check(self, plan: Plan) -> None:
        model = MODELS.build(plan.model)
        if not model.has_weights:
            others = "histogram, central or local" if model.grows_from_sums else "central or local"
            raise InputError(
                f"model.kind={plan.model['kind']} has no weights for strategy.kind={plan.strategy['kind']} "
                f"to combine. Use strategy.kind={others}."
            )
        if self.waits_for is not None and (not isinstance(self.waits_for, int) or self.waits_for < 1):
            raise InputError(f"A strategy's waits_for must be None or a count from 1, but is {self.waits_for!r}.")
        _check_client(plan)

    def check_job(self, job: Job) -> None:
        if self.facts(job.plan).model_per_site:
            _ = job.sharing  # which refuses the name of a layer that the model lacks

    def serve(self, job: Job, link: Link, monitor: Monitor, trusted: Rows) -> Models:
        make_loop = SummedLoop if job.plan.privacy.secure_sum else RoundLoop
        loop = make_loop(job, link, self.strategy(job), Server(job, trusted), self.read_own)
        for round in range(1, job.plan.rounds + 1):
            if job.plan.privacy.active and self.waits_for is not None:
                check_guarantee(job.plan, self.facts(job.plan))
            before = loop.weights
            updates = loop.run_round(round)
            check_finite(loop.weights, round)
            shift = float(np.linalg.norm(loop.weights - before))
            loss = float(np.average([u.loss for u in updates], weights=[u.rows for u in updates])) if updates else NAN
            monitor.record(round, {"weights": loop.weights}, {"loss": loss, "weight_shift": shift})
        loop.check_trained()
        return _models(job, link, loop.weights)

    def read_own(self, job: Job, arrays: Arrays) -> Arrays:
        """`Update.arrays`, from what a reply holds beside its update. Raises `MalformedError`."""
        if arrays:
            check_own(arrays, expected=job.client_uses_torch)
        return arrays

    def at_site(self, job: Job, rows: Rows) -> SiteHalf:
        if not job.client_uses_torch:
            return RoundSite(job, rows)
        from fedbench.federation.methods.torch_turn import TorchSite  # PyTorch is an extra, and slow to import

        return TorchSite(job, rows)

    def mods(self, job: Job) -> list[Mod]:
        return [RowWeighting(job) if job.plan.privacy.secure_sum else Compression(job)]


def in_rounds(cls: type[Strategy], base: type[InRounds] = InRounds) -> type[Method]:
    """The method that runs this strategy. It has the strategy's keys."""

    class WithStrategy(base):  # type: ignore[valid-type, misc]
        __signature__ = inspect.signature(cls, eval_str=True)
        needs_only_sums = cls in ON_THE_MEAN  # not a subclass, whose own code may read anything

        def __init__(self, **keys: Any) -> None:
            self.built = cls(**keys)

        @property
        def waits_for(self) -> int | None:
            return self.built.waits_for  # which a strategy may set as late as in `begin`

        def strategy(self, job: Job) -> Strategy:
            return self.built

    return WithStrategy


def _check_client(plan: Plan) -> None:
    client, kind = CLIENTS.build(plan.client), f"client.kind={plan.client['kind']}"
    check_members(client)
    if uses_torch(client) and not find_spec("torch"):
        raise not_installed(f"{kind} needs PyTorch", "torch")
    if uses_torch(client) and not MODELS.build(plan.model).has_module:
        raise InputError(
            f"{kind} trains in PyTorch, and model.kind={plan.model['kind']} cannot. "
            "For a linear model, use model.kind=mlp with model.hidden=[]."
        )
    if overrides(client, "loss") and plan.train.logit_adjustment:
        raise InputError(f"{kind} has its own loss, which train.logit_adjustment cannot reach. Set that to 0.")


def _models(job: Job, link: Link, shared: Vector) -> Models:
    if not job.sharing.has_private:
        return Models(job.model.predictor(*job.shape, shared))
    by_site = {}
    for k, site in enumerate(link.sites):
        private = ask(link, k, Request(PRIVATE, counted=False)).arrays["private"]
        by_site[site.name] = job.model.predictor(*job.shape, job.sharing.join(shared, private))
    return Models(by_site=by_site)
