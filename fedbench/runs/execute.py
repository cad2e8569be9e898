"""The path of a study: expand it, train what the cache lacks, score, and write."""

import logging
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from fedbench.core.errors import InputError
from fedbench.core.files import check_ours, staged
from fedbench.federation.plan import Training
from fedbench.report.results import Results
from fedbench.report.write import write_report
from fedbench.runs.analyses import analyse
from fedbench.runs.cache import Cache, training_key
from fedbench.runs.expand import Run, expand
from fedbench.runs.outputs import Outputs
from fedbench.runs.scoring import score
from fedbench.runs.settings import merge
from fedbench.runs.study import Study
from fedbench.runs.study_file import read_overrides
from fedbench.runs.tracking.publish import publish
from fedbench.runs.workers import Failure, Outcome, train_all

Progress = Callable[[int, int], None]  # runs finished, runs in all


def run(
    study: Study | str | Path | Mapping[str, Any] = "compare",
    overrides: Iterable[str] | Mapping[str, Any] = (),
    *,
    data: str | Path | pd.DataFrame | None = None,
    label: str | None = None,
    normal: str | Iterable[str] | None = None,
    only: Iterable[str] = (),
    out: str | Path | None = None,
    jobs: int | None = None,
    fresh: bool = False,
    track: bool = True,
    progress: Progress | None = None,
) -> Results:
    """Run a study, as `fedbench run` does. A mistake in the study or the data raises `ValueError`."""
    study = load_study(study, overrides, label, normal, only)
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs is {jobs}, but it should be at least 1.")
    if out is not None:
        check_ours(Path(out))
    with TemporaryDirectory(prefix="fedbench-") as scratch, threadpool_limits(1):
        runs = expand(study, Path(data) if isinstance(data, str) else data, Path(scratch))
        folder = Path(out) if out is not None else default_folder(study, runs)
        trainer = Trainer(jobs, fresh)
        with staged(folder) as staging:
            record(runs, trainer, Outputs(staging, study), progress or (lambda done, total: None))
            try_to_report(Results(staging))
    results = Results(folder, trainer.cached, trainer.trainings)
    if track:
        try_to_publish(results)
    return results


def try_to_report(results: Results) -> None:
    """The report is only a view of the results, so they must not be lost with it."""
    try:
        write_report(results)
    except OSError:
        raise
    except Exception:
        logging.getLogger("fedbench").exception("The results are complete, but their report could not be made.")


def try_to_publish(results: Results) -> None:
    """The results are safe on disk by now, so a broken tracking store is worth a warning and no more."""
    try:
        publish(results)
    except Exception as error:
        logging.getLogger("fedbench").warning(
            "The results are complete, but MLflow did not take them: %s\n"
            "Once it is mended, the same command publishes them without retraining.",
            textwrap.shorten(str(error), 300),
        )


def load_study(
    study: Study | str | Path | Mapping[str, Any],
    overrides: Iterable[str] | Mapping[str, Any],
    label: str | None,
    normal: str | Iterable[str] | None,
    only: Iterable[str],
) -> Study:
    named = {"label": label, "normal": normal if normal is None or isinstance(normal, str) else list(normal)}
    layer = read_overrides(overrides)
    if given := {key: value for key, value in named.items() if value is not None}:
        layer = merge(layer, {"data": given})
    return Study.load(study, layer, only)


def default_folder(study: Study, runs: list[Run]) -> Path:
    card = runs[0].shared.open().card
    return Path("results", study.name, "synthetic" if card.synthetic else card.name)


class Trainer:
    """Gets each run's training: from the cache, from a run that needs the same one, or from a worker."""

    def __init__(self, jobs: int | None, fresh: bool) -> None:
        self.jobs, self.fresh, self.cache = jobs, fresh, Cache()
        self.cached = self.trainings = 0

    def outcomes(self, runs: Iterable[Run]) -> Iterator[tuple[Run, Outcome]]:
        alike: dict[str, list[Run]] = {}
        for run in runs:
            alike.setdefault(training_key(run), []).append(run)
        self.trainings += len(alike)
        missing = []
        for key, group in alike.items():
            if training := None if self.fresh else self.cache.get(key):
                self.cached += 1
                yield from ((run, training) for run in group)
            else:
                missing.append(group[0])
        for first, outcome in train_all(missing, self.jobs):
            key = training_key(first)
            if isinstance(outcome, Training):
                self.cache.put(key, outcome)
            yield from ((run, outcome) for run in alike[key])


def record(runs: list[Run], trainer: Trainer, outputs: Outputs, progress: Progress) -> None:
    progress(0, len(runs))
    for done, (run, outcome) in enumerate(trainer.outcomes(runs), start=1):
        if isinstance(outcome, Failure):
            outputs.failures[run.variant, run.seed] = outcome.reason
        else:
            data, header = run.shared.open(), outputs.study.header
            scored = score(run, data, outcome, header.target_accuracy)
            analyse(run, data, scored, header)
            outputs.add(run, data, outcome, scored)
        progress(done, len(runs))
    outputs.finish(runs)
