"""The `privacy` section at a site: clipping and noise in each training step, and the account of ε."""

from dataclasses import replace

from fedbench.core.errors import InputError
from fedbench.evaluation.metrics import Metrics
from fedbench.federation.clients import CLIENTS, uses_torch
from fedbench.federation.messages import Reply
from fedbench.federation.method import Facts
from fedbench.federation.mods import Mod
from fedbench.federation.plan import Plan
from fedbench.federation.privacy import noise_for, spent
from fedbench.federation.rows import Rows
from fedbench.models.kinds import MODELS


class DpSgd(Mod):
    def __init__(self, plan: Plan) -> None:
        self.plan, self.steps = plan, 0

    def on_rows(self, rows: Rows) -> Rows:
        self.rows = len(rows.y)
        self.noise = noise_for(self.rows, self.plan.privacy, self.plan.train, self.plan.rounds)
        return replace(rows, noise=self.noise)

    def on_reply(self, reply: Reply) -> Reply:
        self.steps += int(reply.values.get("steps", 0))
        return reply

    def measured(self) -> Metrics:
        return spent(self.rows, self.noise, self.plan.privacy, self.plan.train, self.steps)


def check_guarantee(plan: Plan, facts: Facts) -> None:
    """Refuse whatever would release more about the rows than the account covers."""
    train, model = plan.train, MODELS.build(plan.model)
    if model.has_noisy_sums:
        if not facts.federated:
            raise InputError(
                "privacy would give no guarantee, since random trees get their noise only as their sums leave a "
                "site: set strategy.kind=histogram. With privacy.secure_sum that has a central model's noise."
            )
        return
    faults = [
        (
            not model.has_dp_sgd,
            f"model.kind={plan.model['kind']} has no DP-SGD",
            "use mlp or random_trees, or set privacy only in other variants",
        ),
        (train.backend != "fused", "only the fused trainer has DP-SGD", "set train.backend=fused"),
        (
            "client" in facts.reads and uses_torch(CLIENTS.build(plan.client)),
            "a client's own code reads the rows without noise",
            "use a client without `receive`, `loss` and `send`",
        ),
        (train.class_weight != "none", "class weights come from private labels", "set train.class_weight=none"),
        (train.logit_adjustment, "logit adjustment comes from private labels", "set train.logit_adjustment=0"),
        (
            facts.asynchronous,
            "asynchronous rounds leave a client's steps unbounded",
            "use a synchronous strategy, such as fedavg",
        ),
    ]
    for applies, fault, fix in faults:
        if applies:
            raise InputError(f"privacy would give no guarantee, since {fault}: {fix}.")
