"""Optuna's search. The parent asks and tells, and workers only train."""

from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from hashlib import sha256
from math import isnan
from pathlib import Path

import optuna
import pandas as pd
from optuna.trial import FrozenTrial, TrialState

from fedbench.core.errors import InputError
from fedbench.core.seeds import random_state
from fedbench.evaluation.curves import Record
from fedbench.evaluation.metrics import NAN, measure
from fedbench.evaluation.table import METRICS
from fedbench.federation.monitor import StoppedError
from fedbench.results.trials import Direction
from fedbench.runs.deciding import build_detector, whose
from fedbench.runs.expand import Run
from fedbench.runs.progress import Progress
from fedbench.runs.trainer import Trainer
from fedbench.runs.tuning.space import Space
from fedbench.runs.tuning.storage import opening
from fedbench.runs.workers import Failure, Lost, Outcome

INTERRUPTED = "interrupted"
CHECKS = 20  # rounds of a trial at which it may be pruned


def curve(history: list[Record], objective: str, rounds: int) -> Iterator[tuple[int, float]]:
    for round, part, scope, metric, value in history:
        if (part, scope, metric) == ("validation", "all", objective) and round % max(1, rounds // CHECKS) == 0:
            yield round, value


@dataclass
class Pruner:
    """Travels with a trial, and asks Optuna's median rule about the trials that were complete when it left."""

    complete: list[FrozenTrial]
    objective: str
    direction: Direction
    rounds: int
    trial: optuna.Trial | None = field(default=None, init=False)

    def __call__(self, records: list[Record]) -> bool:
        if self.trial is None:
            optuna.logging.set_verbosity(optuna.logging.WARNING)
            pruner = optuna.pruners.MedianPruner(n_warmup_steps=self.rounds // 4)
            study = optuna.create_study(direction=self.direction, pruner=pruner)
            study.add_trials(self.complete)
            self.trial = study.ask()
        for round, value in curve(records, self.objective, self.rounds):
            self.trial.report(value, round)
            return round < self.rounds and self.trial.should_prune()
        return False


def search_name(variant: str, identity: str) -> str:
    return f"{variant}-{sha256(identity.encode()).hexdigest()[:10]}"


class Search:
    def __init__(self, space: Space, trainer: Trainer, folder: Path, name: str | None = None) -> None:
        self.space, self.trainer, self.objective = space, trainer, space.tune.objective
        self.direction: Direction = "maximize" if METRICS[self.objective].better == "higher" else "minimize"
        self.name = name or search_name(space.variant, space.identity())
        with opening(folder) as storage:
            self.study = self._open(storage)

    def _open(self, storage: str) -> optuna.Study:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        if self.trainer.fresh and self.name in optuna.get_all_study_names(storage):
            optuna.delete_study(study_name=self.name, storage=storage)
        study = optuna.create_study(
            storage=storage, study_name=self.name, direction=self.direction, load_if_exists=True
        )
        for trial in study.get_trials(states=[TrialState.RUNNING]):
            study._storage.set_trial_user_attr(trial._trial_id, "reason", INTERRUPTED)
            study.tell(trial.number, state=TrialState.FAIL)
            study.enqueue_trial(trial.params)
        if not study.trials:
            study.enqueue_trial(self.space.start())
        return study

    def finished(self) -> list[FrozenTrial]:
        return [t for t in self.study.trials if t.state.is_finished() and t.user_attrs.get("reason") != INTERRUPTED]

    def extend(self, trials: int, progress: Progress) -> None:
        """Run trials until there are that many."""
        done, pending = len(self.finished()), dict[Future[Outcome], tuple[optuna.Trial, Run]]()
        while done < trials:
            progress.count("Trials", done, trials)
            if len(pending) < min(self.trainer.workers.count, trials - done):
                trial = self._ask(done + len(pending))
                try:
                    run = self.space.run(self.space.params(trial.params))
                except InputError as error:  # values that are each valid, but not together
                    self._tell(trial, self.space.default, Failure(str(error)))
                    done += 1
                    continue
                complete = self.study.get_trials(states=[TrialState.COMPLETE])
                pruner = Pruner(complete, self.objective, self.direction, run.settings.rounds)
                # The pruner counts in `rounds`, so a training that ignores that key runs to its end.
                pending[self.trainer.start(run, pruner if run.settings.reads("rounds") else None)] = trial, run
            else:
                future, outcome = self.trainer.next_finished(pending)
                self._tell(*pending.pop(future), outcome)
                done += 1

    def _ask(self, number: int) -> optuna.Trial:
        # Seeded for each trial, or a resumed search would repeat its first draws.
        seed = random_state(self.space.seed, "trial", number)
        self.study.sampler = optuna.samplers.TPESampler(seed=seed, constant_liar=True)
        return self.study.ask(self.space.distributions)

    def _tell(self, trial: optuna.Trial, run: Run, outcome: Outcome) -> None:
        stop_if_lost(outcome, f"trial {trial.number}")
        if isinstance(outcome, Failure):
            trial.set_user_attr("reason", outcome.reason)
            self.study.tell(trial, state=TrialState.FAIL)
            return
        history = outcome.args[0] if isinstance(outcome, StoppedError) else outcome.history
        for round, value in curve(history, self.objective, run.settings.rounds):
            trial.report(value, round)
        if isinstance(outcome, StoppedError):
            self.study.tell(trial, state=TrialState.PRUNED)
        else:
            self.study.tell(trial, self.value(run, outcome))

    def value(self, run: Run, outcome: Outcome) -> float:
        """The objective on validation rows, after the last round and the variant's own decision."""
        if isinstance(outcome, Failure | StoppedError):
            return NAN
        data = run.shared.open()
        scores = build_detector(run, data, outcome).score(
            data.x[data.validation], whose(run, data).iloc[data.validation]
        )
        return measure(data.y[data.validation], scores, data.classes)[self.objective]

    def table(self) -> pd.DataFrame:
        """`trials.csv`. The baselines come first, with no number. A pruned trial's value is its last."""
        points = self.space.baselines()
        runs = [self.space.run(point) for point in points]
        values = {}
        for run, outcome in self.trainer.outcomes(runs):
            stop_if_lost(outcome, "a baseline")
            values[id(run)] = self.value(run, outcome)
        rows = [
            {"trial": None, "state": "failed" if isnan(values[id(run)]) else "baseline", "value": values[id(run)]}
            | {"rounds": run.settings.rounds, "reason": None, **point}
            for run, point in zip(runs, points, strict=True)
        ]
        states = {TrialState.COMPLETE: "complete", TrialState.PRUNED: "pruned", TrialState.FAIL: "failed"}
        rows += [
            {"trial": t.number, "state": states[t.state], "value": t.value, "rounds": t.last_step}
            | {"reason": t.user_attrs.get("reason"), **self.space.params(t.params)}
            for t in self.finished()
        ]
        columns = ["trial", "state", "value", "rounds", *self.space.tune.space, "reason"]
        table = pd.DataFrame(rows, columns=columns, dtype=object)
        return table.astype({"trial": "Int64", "rounds": "Int64", "value": float})


def stop_if_lost(outcome: Outcome, what: str) -> None:
    """Stored as failed, it would count against its settings for good. Left running, it is redone as if interrupted."""
    if isinstance(outcome, Lost):
        raise OSError(
            f"The search stopped, since {what} was lost twice. {outcome.reason.rstrip('.')}. The same command goes on "
            "from there. If its settings need more memory than a worker has, narrow tune.space"
        )
