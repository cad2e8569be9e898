"""Alarm thresholds. A row is an alarm where 1 − p(normal) is at least its threshold."""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple, Self

import numpy as np

from fedbench.core.arrays import Floats, Ints, Mask
from fedbench.core.classes import Classes
from fedbench.core.seeds import random_state
from fedbench.evaluation.metrics import Scores, by_class

Objective = Literal["f1", "balanced_accuracy", "recall"]
TRIALS = 120  # for the overall threshold; each group's own then gets a third as many
NEVER = float(np.nextafter(1, 2))


class Alarms(NamedTuple):
    score: Floats
    suspect: Ints  # the likeliest attack, which an alarm is called
    otherwise: Ints  # the likeliest normal class

    @classmethod
    def of(cls, scores: Scores, classes: Classes) -> Self:
        n = classes.normal
        score = np.minimum(scores.p[:, n:].sum(1), 1)
        return cls(score, n + scores.logits[:, n:].argmax(1), scores.logits[:, :n].argmax(1))

    def predicted(self, threshold: Floats | float) -> Ints:
        return np.where(self.score >= threshold, self.suspect, self.otherwise)


def rows_needed(budget: float) -> float:
    """The fewest normal rows from which a threshold can be expected to keep to the budget."""
    return float(np.ceil(1 / budget - 1e-9) - 1) if budget else float("inf")


def within_budget(normal_scores: Floats, budget: float) -> float:
    """The lowest threshold at which a new normal row is an alarm with a chance of at most `budget`.

    A new row outscores the k-th highest of n with a chance of k / (n + 1). With too few rows for any k,
    the threshold is just above them all.
    """
    k = max(1, int(budget * (len(normal_scores) + 1) + 1e-9))
    return just_above(np.sort(normal_scores)[-k])


def just_above(score: float) -> float:
    """Beyond rounding: a network's last bits vary with the rows scored at once, and a duplicate row must still tie."""
    return float(np.nextafter(score * (1 + 1e-10 * (1 - score) + 1e-15), 2))


def objective_value(y: Ints, predicted: Ints, classes: Classes, objective: Objective) -> float:
    """With several classes, F1 is macro-F1 and recall is the share of attacks that raise an alarm."""
    size, n = len(classes), classes.normal
    confusion = np.bincount(y * size + predicted, minlength=size * size).reshape(size, size)
    if objective == "recall":
        return float(confusion[n:, n:].sum() / max(1, confusion[n:].sum()))
    each = by_class(confusion)
    if objective == "balanced_accuracy":
        return float(np.nanmean(each["recall"]))
    involved = np.count_nonzero(confusion.sum(0) + confusion.sum(1))
    return float(np.nan_to_num(each["f1"][1]) if size == 2 else np.nansum(each["f1"]) / involved)


def search(
    alarms: Alarms,
    y: Ints,
    classes: Classes,
    groups: dict[str, Mask],
    objective: Objective,
    floors: Mapping[str, float],
    seed: int,
) -> dict[str, float]:
    """Search one threshold for all rows, then each group's in turn with the others held.

    `floors` are the lowest thresholds that a budget allows, if there is one. Counting false alarms on the
    searched rows would not do: the search picks the thresholds that are lucky on them.
    """
    limit, found = np.full(len(y), floors.get("all", 0.5)), {}
    for scope, rows in {"all": np.ones(len(y), bool), **groups}.items():

        def value(threshold: float, rows: Mask = rows) -> float:
            return objective_value(y, alarms.predicted(np.where(rows, threshold, limit)), classes, objective)

        floor = floors.get(scope, floors.get("all", 0.0))
        if floor > limit[rows][0]:
            limit[rows] = found[scope] = floor
        attack = y[rows] >= classes.normal
        if scope != "all" and not scope.startswith("class:") and (attack.all() or not attack.any()):
            continue  # it would learn "always" or "never"
        candidates = _candidates(alarms.score[rows], attack)
        if floors:
            candidates = np.unique(np.maximum(candidates, floor))
        trials = TRIALS if scope == "all" else TRIALS // 3
        best = _maximise(value, candidates, trials, random_state(seed, f"threshold {scope}"))
        limit[rows] = found[scope] = max(float(limit[rows][0]), best, key=value)  # a tie changes nothing
    return found


def _candidates(score: Floats, attack: Mask) -> Floats:
    """Halfway below each attack's score: lowering a threshold past normal rows alone never helps."""
    distinct = np.unique(score)
    below = np.concatenate([[0], distinct[:-1]])
    halfway = np.maximum((below + distinct) / 2, np.minimum(np.nextafter(below, 2), distinct))
    # Within a stretch of attacks, only its lowest need be tried.
    mixed = np.isin(distinct, score[~attack])
    worth = np.isin(distinct, score[attack]) & (mixed | np.concatenate([[True], mixed[:-1]]))
    return np.append(halfway[worth], NEVER)


def _maximise(value: Callable[[float], float], candidates: Floats, trials: int, seed: int) -> float:
    """Optuna's TPE over the candidates' ranks, where scores that crowd near 0 or 1 are evenly spread."""
    if len(candidates) <= trials:
        return float(max(candidates, key=value))
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    for rank in np.linspace(0, len(candidates) - 1, trials // 3):
        study.enqueue_trial({"rank": int(rank)})
    study.optimize(lambda trial: value(candidates[trial.suggest_int("rank", 0, len(candidates) - 1)]), trials)
    return float(candidates[study.best_params["rank"]])
