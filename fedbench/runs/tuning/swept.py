"""One search for a variant at all its swept values, so that no setting is chosen for one of them alone."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
from optuna.trial import TrialState

from fedbench.core.errors import InputError
from fedbench.runs.progress import Progress
from fedbench.runs.trainer import Trainer
from fedbench.runs.tuning.search import Search, search_name, stop_if_lost
from fedbench.runs.tuning.space import Params, Space
from fedbench.runs.workers import Failure


class SweptSearch(Search):
    """A trial's value is the mean over the spaces, one for each swept value.

    No trial is pruned, so that equal numbers of trials are equal budgets. They run one after the other, so the
    search repeats exactly with any number of workers.
    """

    def __init__(self, base: str, spaces: Sequence[Space], trainer: Trainer, folder: Path) -> None:
        self.base, self.spaces = base, spaces
        super().__init__(spaces[0], trainer, folder, search_name(base, repr([each.identity() for each in spaces])))

    def extend(self, trials: int, progress: Progress) -> None:
        for done in range(len(self.finished()), trials):
            progress.count(f"Trials of {self.base}", done, trials)
            trial = self._ask(done)
            try:
                self.study.tell(trial, self._mean(trial))
            except InputError as error:
                trial.set_user_attr("reason", str(error))
                self.study.tell(trial, state=TrialState.FAIL)

    def _mean(self, trial: optuna.Trial) -> float:
        runs = [space.run(self.space.params(trial.params)) for space in self.spaces]
        outcomes = {id(run): outcome for run, outcome in self.trainer.outcomes(runs)}
        for outcome in outcomes.values():
            stop_if_lost(outcome, f"trial {trial.number} of {self.base}")
        for run in runs:
            if isinstance(failure := outcomes[id(run)], Failure):
                raise InputError(failure.reason)
        mean = float(np.mean([self.value(run, outcomes[id(run)]) for run in runs]))
        if np.isnan(mean):
            raise InputError(f"{self.objective} is undefined on the validation rows.")
        return mean

    def first(self, trials: int) -> list[optuna.trial.FrozenTrial]:
        """The store may hold more from an earlier command, and those would make the budgets unequal."""
        return self.finished()[:trials]

    def best(self, trials: int) -> Params:
        """Empty if every trial failed. The earlier trial wins a tie."""
        sign = 1 if self.direction == "maximize" else -1
        complete = [trial for trial in self.first(trials) if trial.state == TrialState.COMPLETE]
        return self.space.params(max(complete, key=lambda t: sign * t.values[0]).params) if complete else {}

    def rows(self, trials: int) -> pd.DataFrame:
        """Its part of `searches.csv`."""
        rows = [
            {"variant": self.base, "trial": number, "value": trial.value, "reason": trial.user_attrs.get("reason")}
            | self.space.params(trial.params)
            for number, trial in enumerate(self.first(trials))
        ]
        return pd.DataFrame(rows, dtype=object)
