"""The study's `tune` section."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

from pydantic import Field, field_validator

from fedbench.core.errors import InputError
from fedbench.core.settings import Count, Rate, Section
from fedbench.evaluation.table import METRICS
from fedbench.evaluation.thresholds import Objective

MU = {"train.mu": {"low": 1e-4, "high": 1, "log": True, "start": 0.01}}


class Dimension(Section):
    """A range or a list of choices. Whole-number bounds on a whole-number key give whole numbers."""

    low: int | float | None = None
    high: int | float | None = None
    log: bool = False
    choices: tuple[Any, ...] = ()
    start: Any = None  # the first trial's value; default: the variant's own, if the dimension has it

    def check(self) -> None:
        if bool(self.choices) == (self.low is not None or self.high is not None):
            raise InputError("Give either `low` and `high`, or `choices`.")
        if not self.choices and (self.low is None or self.high is None or not self.low < self.high):
            raise InputError(f"`low` must be below `high`, but they are {self.low} and {self.high}.")
        if self.log and (self.low or 0) <= 0:
            raise InputError(f"A log scale needs `low` above 0, but it is {self.low}.")
        if self.start is not None and not self.holds(self.start):
            raise InputError(f"`start` is {self.start}, which lies outside it.")

    def holds(self, value: Any) -> bool:
        if self.low is None or self.high is None:
            return value in self.choices
        return isinstance(value, int | float) and self.low <= value <= self.high


class Thresholds(Section):
    objective: Objective = "f1"
    per: Literal["global", "domain", "client", "class"] = "global"
    false_alarm_budget: Rate | None = None


class Tune(Section):
    variant: str | None = None  # default: the first with FedProx, or else the first that is federated
    objective: str = "macro_f1"
    space: dict[str, Dimension] = Field(default=MU, validate_default=True)
    trials: Count = 30
    thresholds: Thresholds | None = Thresholds()
    # In place of `variant`, `space` and `thresholds`: several variants, each with its own space and the same `trials`.
    spaces: dict[str, dict[str, Dimension]] = Field(default_factory=dict)

    @field_validator("objective")
    @classmethod
    def _is_tunable(cls, objective: str) -> str:
        tunable = [name for name, metric in METRICS.items() if metric.tunable]
        if objective not in tunable:
            raise InputError(f"tune.objective is {objective!r}, but it should be one of {', '.join(tunable)}.")
        return objective

    @field_validator("space", mode="before")
    @classmethod
    def _by_dotted_key(cls, space: Any) -> Any:
        return dict(_dimensions(space or {})) if isinstance(space, Mapping | None) else space

    @field_validator("spaces", mode="before")
    @classmethod
    def _each_by_dotted_key(cls, spaces: Any) -> Any:
        """Null removes a variant's space, or all of them."""
        if not isinstance(spaces, Mapping | None):
            return spaces
        return {name: cls._by_dotted_key(space) for name, space in (spaces or {}).items() if space}


def _dimensions(space: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """`key=value` arguments nest at every dot, and a file may not, so both forms are joined here."""
    found: dict[str, Any] = {}
    for key, value in space.items():
        nested = isinstance(value, Mapping) and value and not value.keys() & Dimension.model_fields.keys()
        for path, entry in _dimensions(value, f"{prefix}{key}.") if nested else [(f"{prefix}{key}", value)]:
            entry = {"choices": entry} if isinstance(entry, list) else entry
            found[path] = {**found[path], **entry} if path in found and isinstance(entry, Mapping) else entry
    yield from found.items()
