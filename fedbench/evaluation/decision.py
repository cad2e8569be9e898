"""From logits to a class: calibration, then a threshold, both fitted on validation rows."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from fedbench.core.arrays import Floats, Ints, Mask
from fedbench.core.classes import Classes
from fedbench.core.settings import Rate, Section
from fedbench.evaluation.calibration import Calibration, Calibrator, fit_calibrator
from fedbench.evaluation.metrics import Scores
from fedbench.evaluation.thresholds import Alarms, Objective, search, within_budget

Group = Literal["global", "domain", "client"]
ALL = "all"  # the scope of what serves every group that has none of its own


class Decision(Section):
    """The study's `decision` section."""

    calibrate: Literal["none"] | Calibration = "none"
    per: Group = "global"
    threshold: Annotated[float, Field(ge=0, le=1)] | None = None  # None: the likeliest class
    threshold_per: Group | Literal["class"] | None = None  # None: as `per`
    false_alarm_budget: Rate | None = None
    objective: Objective | None = None  # search the thresholds that maximise this

    @model_validator(mode="after")
    def _has_one_rule(self) -> Self:
        if self.objective == "recall" and self.false_alarm_budget is None:
            raise ValueError("Recall alone is highest with every row an alarm. Set a false_alarm_budget too.")
        if self.threshold is not None and (self.objective or self.false_alarm_budget is not None):
            raise ValueError(
                "decision.threshold fixes what decision.objective or decision.false_alarm_budget would "
                "choose. Set one or the other to null."
            )
        return self

    @property
    def sets_alarms(self) -> bool:
        return any(rule is not None for rule in (self.threshold, self.false_alarm_budget, self.objective))

    @property
    def is_fitted(self) -> bool:
        return self.sets_alarms or self.calibrate != "none"

    @property
    def alarm_groups(self) -> str:
        return self.threshold_per or self.per


class Decider(Section):
    """A fitted decision, by scope. `who` arguments have each row's `client` and, if any, `domain`."""

    calibrators: dict[str, Calibrator] = Field(default_factory=dict)
    thresholds: dict[str, float] = Field(default_factory=dict)

    @property
    def by_group(self) -> bool:
        return any(scope.startswith(("client:", "domain:")) for scope in [*self.calibrators, *self.thresholds])

    def decide(self, logits: Floats, who: pd.DataFrame, classes: Classes) -> Scores:
        calibrated = logits.copy()
        for scope, calibrator in self.calibrators.items():  # `all` is first, and groups overwrite it
            rows = in_scope(scope, who)
            calibrated[rows] = calibrator.apply(logits[rows])
        scores = Scores.of(calibrated)
        if not self.thresholds:
            return scores
        alarms, limit = Alarms.of(scores, classes), np.empty(len(logits))
        who = with_suspects(who, alarms, classes)
        for scope, threshold in self.thresholds.items():
            limit[in_scope(scope, who)] = threshold
        return scores._replace(predicted=alarms.predicted(limit))


def in_scope(scope: str, who: pd.DataFrame) -> Mask:
    column, _, name = scope.partition(":")
    return np.ones(len(who), bool) if scope == ALL else np.asarray(who[column] == name)


def with_suspects(who: pd.DataFrame, alarms: Alarms, classes: Classes) -> pd.DataFrame:
    """A class's threshold applies to the rows whose likeliest attack it is."""
    return who.assign(**{"class": pd.Categorical.from_codes(alarms.suspect, classes.names)})


def groups(per: str, who: pd.DataFrame) -> Iterator[tuple[str, Mask]]:
    if per != "global":
        for name in who[per].drop_duplicates().sort_values():
            yield f"{per}:{name}", np.asarray(who[per] == name)


def fit_decider(settings: Decision, logits: Floats, y: Ints, who: pd.DataFrame, classes: Classes, seed: int) -> Decider:
    calibrators = {}
    if settings.calibrate != "none":
        for scope, rows in [(ALL, in_scope(ALL, who)), *groups(settings.per, who)]:
            if len(np.unique(y[rows])) > 1:  # a group with one class falls back to `all`
                calibrators[scope] = fit_calibrator(settings.calibrate, logits[rows], y[rows])
    decider = Decider(calibrators=calibrators)
    if not settings.sets_alarms:
        return decider
    alarms = Alarms.of(decider.decide(logits, who, classes), classes)
    thresholds = _thresholds(settings, alarms, y, with_suspects(who, alarms, classes), classes, seed)
    return Decider(calibrators=calibrators, thresholds=thresholds)


def _thresholds(
    settings: Decision, alarms: Alarms, y: Ints, who: pd.DataFrame, classes: Classes, seed: int
) -> dict[str, float]:
    if settings.threshold is not None:
        return {ALL: settings.threshold}
    budget, normal = settings.false_alarm_budget, y < classes.normal
    overall = 0.5 if budget is None or not normal.any() else within_budget(alarms.score[normal], budget)
    parts = dict(groups(settings.alarm_groups, who))
    if settings.objective and len(y):
        return search(alarms, y, classes, parts, settings.objective, budget, overall, seed)
    if budget is None or settings.alarm_groups == "class":  # a class has no normal rows of its own to budget
        return {ALL: overall}
    own = {
        scope: within_budget(alarms.score[rows & normal], budget) for scope, rows in parts.items() if normal[rows].any()
    }
    return {ALL: overall, **own}
