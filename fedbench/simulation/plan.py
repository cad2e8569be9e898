"""The settings that decide a simulated training."""

from typing import Any, Self

from fedbench.federation.dp_sgd import check_guarantee
from fedbench.federation.extension import Extension
from fedbench.federation.kinds import method_for
from fedbench.federation.maskable import cannot_mask, check_maskable, is_masked
from fedbench.federation.method import Facts, Method
from fedbench.federation.personal import PERSONAL
from fedbench.federation.plan import Plan
from fedbench.federation.refit import REFITS
from fedbench.models.kinds import MODELS
from fedbench.simulation.clock import Clock
from fedbench.simulation.participation import Participation

NO_EXTENSION = {"kind": "none"}


class SimulatedPlan(Plan):
    clock: Clock
    participation: Participation

    def method(self) -> Method:
        """A new one, since a method keeps state while it trains."""
        method = method_for(self)
        for extension in self.extensions(method).values():
            method = extension.around(method)
        return method

    def extensions(self, method: Method) -> dict[str, Extension]:
        """By section, those that are asked for and that the method has a use for."""
        asked = {each.section: each for each in (PERSONAL, REFITS) if getattr(self, each.section) != NO_EXTENSION}
        return {
            name: each.build(getattr(self, name)) for name, each in asked.items() if name in method.facts(self).reads
        }

    def sequel(self) -> tuple[Self, Extension] | None:
        """If the plan goes on from a finished training: that training's plan, and what follows it."""
        for name, extension in self.extensions(method_for(self)).items():
            if extension.is_sequel:
                return self.model_copy(update={name: NO_EXTENSION}), extension
        return None

    @property
    def facts(self) -> Facts:
        return self.method().facts(self)

    @property
    def masked(self) -> bool:
        return is_masked(self, self.method())

    def check(self) -> None:
        """Refuse settings that are each valid but do not go together."""
        MODELS.build(self.model).check(self.train)
        if self.masked:  # first, so that nobody mends a method's keys only to learn that it cannot be used
            self._check_maskable()
        self.method().check(self)
        if self.privacy.active:
            check_guarantee(self, self.facts)

    def _check_maskable(self) -> None:
        check_maskable(self, method_for(self))
        if not self.reads("participation"):
            return
        if self.participation.fraction < 1:
            raise cannot_mask("participation.fraction leaves some out of each round", "set participation.fraction=1")
        if self.participation.dropout:
            raise cannot_mask("participation.dropout loses some, with their masks", "set participation.dropout=0")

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
