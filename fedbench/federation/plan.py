"""The settings that decide a training, and what a training returns."""

from dataclasses import dataclass, field
from typing import Any

from fedbench.core.errors import InputError
from fedbench.core.kinds import Kind
from fedbench.core.settings import Count, Section
from fedbench.evaluation.curves import Record
from fedbench.evaluation.metrics import Scoped
from fedbench.federation.clock import Clock
from fedbench.federation.participation import Participation
from fedbench.federation.strategies import STRATEGIES, Central, Strategy
from fedbench.models.base import Iterative, Predictor
from fedbench.models.kinds import MODELS
from fedbench.models.learner import Train


class Plan(Section):
    model: Kind
    train: Train
    strategy: Kind
    rounds: Count = 100
    clock: Clock
    compression: Kind
    participation: Participation

    @property
    def in_rounds(self) -> bool:
        return issubclass(STRATEGIES.find(self.strategy["kind"]), Strategy)

    @property
    def pooled(self) -> bool:
        return STRATEGIES.find(self.strategy["kind"]) is Central

    def check(self) -> None:
        """Refuse settings that are each valid but do not go together."""
        MODELS.build(self.model).check(self.train)
        if self.in_rounds and not isinstance(MODELS.build(self.model), Iterative):
            raise InputError(
                f"model.kind={self.model['kind']} has no weights for strategy.kind={self.strategy['kind']} "
                "to combine. Use strategy.kind=central or local."
            )

    def used(self) -> dict[str, Any]:
        """The settings that training reads. Changing any other retrains nothing."""
        if self.in_rounds:
            return self.model_dump(mode="json", include=set(Plan.model_fields))
        stepwise = {"train", "rounds"} if isinstance(MODELS.build(self.model), Iterative) else set()
        return self.model_dump(mode="json", include={"model", "strategy"} | stepwise)


@dataclass
class Training:
    predictors: list[Predictor]  # one, or one for each client that trained alone
    history: list[Record] = field(default_factory=list)
    totals: Scoped = field(default_factory=dict)  # what the training itself counted, such as bytes
    timings: dict[str, float] = field(default_factory=dict)
