"""The settings that decide a training, and what a training returns."""

from dataclasses import dataclass, field
from typing import Any

from fedbench.core.errors import InputError
from fedbench.core.kinds import Kind
from fedbench.core.settings import Count, Section
from fedbench.evaluation.curves import Record
from fedbench.evaluation.metrics import Scoped
from fedbench.federation.clock import Clock
from fedbench.federation.cures import Scaffold
from fedbench.federation.kinds import STRATEGIES, Central, Histogram
from fedbench.federation.participation import Participation
from fedbench.federation.privacy import Privacy
from fedbench.federation.strategies import Strategy
from fedbench.models.base import Iterative, Predictor
from fedbench.models.boosting import BoostedTrees
from fedbench.models.kinds import MODELS, Autoencoder, Mlp
from fedbench.models.learner import Train


class Plan(Section):
    model: Kind
    train: Train
    strategy: Kind
    rounds: Count = 100
    clock: Clock
    compression: Kind
    participation: Participation
    privacy: Privacy

    @property
    def in_rounds(self) -> bool:
        return issubclass(STRATEGIES.find(self.strategy["kind"]), Strategy)

    @property
    def pooled(self) -> bool:
        return STRATEGIES.find(self.strategy["kind"]) is Central

    @property
    def by_histogram(self) -> bool:
        return STRATEGIES.find(self.strategy["kind"]) is Histogram

    def check(self) -> None:
        """Refuse settings that are each valid but do not go together."""
        model, strategy = MODELS.build(self.model), STRATEGIES.build(self.strategy)
        model.check(self.train)
        if self.in_rounds and not isinstance(model, Iterative):
            ways = "histogram, central or local" if isinstance(model, BoostedTrees) else "central or local"
            raise InputError(
                f"model.kind={self.model['kind']} has no weights for strategy.kind={self.strategy['kind']} "
                f"to combine. Use strategy.kind={ways}."
            )
        if self.by_histogram and not isinstance(model, BoostedTrees):
            raise InputError("strategy.kind=histogram grows trees. Set model.kind=boosted_trees.")
        if isinstance(strategy, Scaffold) and (self.train.optimizer != "sgd" or self.train.lr_decay):
            raise InputError(
                "SCAFFOLD's correction assumes constant SGD steps. Set train.optimizer=sgd and a train.lr."
            )
        waits_for = getattr(strategy, "waits_for", None)
        if waits_for is not None and (not isinstance(waits_for, int) or waits_for < 1):
            raise InputError(f"A strategy's waits_for must be None or a count from 1, but is {waits_for!r}.")
        if self.privacy.active:
            self._check_guarantee(isinstance(model, Mlp | Autoencoder), asynchronous=waits_for is not None)

    def _check_guarantee(self, is_network: bool, asynchronous: bool) -> None:
        faults = [
            (
                not is_network,
                f"model.kind={self.model['kind']} has no DP-SGD",
                "use mlp, or set privacy only in other variants",
            ),
            (self.train.backend != "fused", "only the fused trainer has DP-SGD", "set train.backend=fused"),
            (
                self.train.class_weight != "none",
                "class weights come from private labels",
                "set train.class_weight=none",
            ),
            (self.train.logit_adjustment, "logit adjustment comes from private labels", "set train.logit_adjustment=0"),
            (
                asynchronous,
                "asynchronous rounds leave a client's steps unbounded",
                "use a synchronous strategy, such as fedavg",
            ),
        ]
        for applies, fault, fix in faults:
            if applies:
                raise InputError(f"privacy would give no guarantee, since {fault}: {fix}.")

    def used(self) -> dict[str, Any]:
        """The settings that training reads. Changing any other retrains nothing."""
        keys = {"model", "strategy"}
        if self.in_rounds:
            keys = set(Plan.model_fields)
        elif self.by_histogram:
            keys |= {"clock", "participation"}
        elif isinstance(MODELS.build(self.model), Iterative):
            keys |= {"train", "rounds", "privacy"}
        return self.model_dump(mode="json", include=keys)


@dataclass
class Training:
    predictors: list[Predictor]  # one, or one for each client that trained alone
    history: list[Record] = field(default_factory=list)
    totals: Scoped = field(default_factory=dict)  # what the training itself counted, such as bytes
    timings: dict[str, float] = field(default_factory=dict)
