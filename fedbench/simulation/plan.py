"""The settings that decide a simulated training."""

from typing import Any

from fedbench.federation.dp_sgd import check_guarantee
from fedbench.federation.kinds import METHODS
from fedbench.federation.method import Facts, Method
from fedbench.federation.plan import Plan
from fedbench.models.kinds import MODELS
from fedbench.simulation.clock import Clock
from fedbench.simulation.participation import Participation


class SimulatedPlan(Plan):
    clock: Clock
    participation: Participation

    def method(self) -> Method:
        """A new one, since a method keeps state while it trains."""
        return METHODS.build(self.strategy)

    @property
    def facts(self) -> Facts:
        return self.method().facts(self)

    def check(self) -> None:
        """Refuse settings that are each valid but do not go together."""
        MODELS.build(self.model).check(self.train)
        self.method().check(self)
        if self.privacy.active:
            check_guarantee(self, self.facts)

    def reads(self, path: str) -> bool:
        """Whether training reads this dotted key."""
        return any(f"{path}.".startswith(f"{read}.") for read in ("model", "strategy", *self.facts.reads))

    def used(self) -> dict[str, Any]:
        """The settings that training reads. Changing any other retrains nothing."""
        include: dict[str, Any] = {"model": True, "strategy": True}
        for path in self.facts.reads:
            section, _, key = path.partition(".")
            include[section] = {*include.get(section, ()), key} if key else True
        return self.model_dump(mode="json", include=include)
