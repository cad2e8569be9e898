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
from fedbench.evaluation.thresholds import Alarms, Objective, rows_needed, search, within_budget

Group = Literal["global", "domain", "client"]
ALL = "all"  # the scope of what serves every group that has none of its own
FOLDS = 5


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
    decider = _calibrated(settings, logits, y, who, classes)
    if not settings.sets_alarms:
        return decider
    if settings.threshold is not None:
        return Decider(calibrators=decider.calibrators, thresholds={ALL: settings.threshold})
    alarms = Alarms.of(decider.decide(logits, who, classes), classes)
    normal = y < classes.normal
    floors = _floors(settings, alarms.score[normal], who[normal])
    if floors and _reorders_rows(settings, classes):
        unseen = _floors(settings, _scores_out_of_fold(settings, logits, y, who, classes)[normal], who[normal])
        floors = {scope: max(floor, unseen[scope]) for scope, floor in floors.items()}
    thresholds = floors or {ALL: 0.5}
    if settings.objective and len(y):
        parts = dict(groups(settings.alarm_groups, with_suspects(who, alarms, classes)))
        thresholds = search(alarms, y, classes, parts, settings.objective, floors, seed)
    return Decider(calibrators=decider.calibrators, thresholds=thresholds)


def _calibrated(settings: Decision, logits: Floats, y: Ints, who: pd.DataFrame, classes: Classes) -> Decider:
    """A group falls back to `all` if it has one class, or too few normal rows for isotonic steps within a budget.

    The top step begins just above the group's highest normal row, and no threshold can cut a step.
    """
    calibrators, budget = {}, settings.false_alarm_budget
    least = rows_needed(budget) if budget and settings.calibrate == "isotonic" else 0
    if settings.calibrate != "none":
        for scope, rows in [(ALL, in_scope(ALL, who)), *groups(settings.per, who)]:
            if len(np.unique(y[rows])) > 1 and (scope == ALL or np.sum(y[rows] < classes.normal) >= least):
                calibrators[scope] = fit_calibrator(settings.calibrate, logits[rows], y[rows])
    return Decider(calibrators=calibrators)


def _floors(settings: Decision, scores: Floats, who: pd.DataFrame) -> dict[str, float]:
    """Each scope's lowest threshold within the budget, from the normal rows' scores."""
    budget = settings.false_alarm_budget
    if budget is None or not len(scores):
        return {}
    floors = {ALL: within_budget(scores, budget)}
    if settings.alarm_groups != "class":  # a class has no normal rows of its own to budget
        for scope, rows in groups(settings.alarm_groups, who):
            floors[scope] = within_budget(scores[rows], budget)
            if rows.sum() < rows_needed(budget):  # even the highest of so few scores is passed too often
                floors[scope] = max(floors[scope], floors[ALL])
    return floors


def _reorders_rows(settings: Decision, classes: Classes) -> bool:
    """Whether calibration can reorder the rows under one threshold. One map of two classes cannot."""
    one_map = settings.per in ("global", settings.alarm_groups)
    return settings.calibrate != "none" and (len(classes) > 2 or not one_map)


def _scores_out_of_fold(settings: Decision, logits: Floats, y: Ints, who: pd.DataFrame, classes: Classes) -> Floats:
    """Each row's score by calibrators that never saw it. Their own normal rows score lower than new ones will."""
    scores, order = np.empty(len(y)), np.argsort(y, kind="stable")
    for fold in range(min(FOLDS, len(y))):
        held = np.isin(np.arange(len(y)), order[fold::FOLDS])
        decider = _calibrated(settings, logits[~held], y[~held], who[~held], classes)
        scores[held] = Alarms.of(decider.decide(logits[held], who[held], classes), classes).score
    return scores
