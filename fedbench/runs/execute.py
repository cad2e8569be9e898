"""The path of a study: expand it, train what the cache lacks, score, and write."""

import logging
import os
import shutil
import textwrap
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from fedbench.core.errors import InputError
from fedbench.core.files import is_disk_full, scratch_folder
from fedbench.core.plugins import providing
from fedbench.data.prepare import Prepared
from fedbench.federation.training import Training
from fedbench.report.write import write_report
from fedbench.results.adding import add_earlier, check_addable, check_has_results
from fedbench.results.folder import check_ours, staged
from fedbench.results.format import is_index
from fedbench.results.results import Results
from fedbench.results.run_folder import Identity
from fedbench.results.writer import Writer
from fedbench.runs.analyses import analyse
from fedbench.runs.cache import Cache, training_key, versions
from fedbench.runs.expand import Expander, Run
from fedbench.runs.progress import Forecast, Progress
from fedbench.runs.scoring import score
from fedbench.runs.tracking.publish import publish
from fedbench.runs.trainer import Trainer
from fedbench.runs.unseen import count_turn, count_unseen
from fedbench.runs.workers import Failure, open_workers
from fedbench.study.settings import KINDS
from fedbench.study.study import Study
from fedbench.study.surprises import surprises


@dataclass(frozen=True)
class Options:
    """How and where to run.

    Apart from the data, none of it changes a result, though parallel trials reach a search in any order.
    """

    data: Path | pd.DataFrame | None = None
    out: Path | None = None
    jobs: int | None = None
    scheduler: str | None = None
    fresh: bool = False
    track: bool = True
    progress: Progress = field(default_factory=Progress)
    add: bool = False

    def folder(self, study: str, first: Run) -> Path:
        card = first.shared.open().card
        folder = self.out or Path("results", study, "synthetic" if card.synthetic else card.name)
        _check_not_index(folder)
        return folder


def _check_not_index(out: Path) -> None:
    if is_index(out):
        raise InputError(
            f"'{out}' holds results on several data sets, and this study has no `datasets`. "
            "Give --out the folder of one of them, or another."
        )


def run_study(study: Study, options: Options) -> Results:
    with engine(study, options) as (expander, trainer):
        runs = expander.expand(study)
        folder = options.folder(study.name, runs[0])
        if options.add:
            check_has_results(folder)
        with staged(folder) as staging:
            if options.add:
                check_addable(Results(folder), study, _first_seed(runs))
            record(runs, trainer, Writer(staging, study), options.progress)
            if options.add:
                add_earlier(Results(folder), staging, study)
            try_to_report(Results(staging), options.progress)
    return conclude(folder, trainer, options)


def check_study(study: Study, options: Options) -> None:
    """Refuse what `run_study` would refuse, without training. Nothing of the data is kept."""
    with _expander(study, options) as expander:
        runs = expander.expand(study)
        if options.add:
            check_addable(Results(options.folder(study.name, runs[0])), study, _first_seed(runs))


def _first_seed(runs: list[Run]) -> dict[str, list[Prepared]]:
    prepared: dict[str, list[Prepared]] = {}
    for run in runs:
        if run.seed == runs[0].seed and run.turn is None:
            prepared.setdefault(run.variant, []).append(run.shared.open())
    return prepared


@contextmanager
def engine(study: Study, options: Options) -> Iterator[tuple[Expander, Trainer]]:
    if options.out:
        check_ours(options.out)
        _check_not_index(options.out)
    for sentence in surprises(study):
        logging.getLogger("fedbench").warning("Note: %s", sentence)
    with open_workers(options.jobs, options.scheduler) as workers, _expander(study, options) as expander:
        yield expander, Trainer(workers, options.fresh)


@contextmanager
def _expander(study: Study, options: Options) -> Iterator[Expander]:
    plugins = {path: source for settings in study.variants.values() for path, source in settings.plugins(KINDS).items()}
    with scratch_folder(Cache().folder) as scratch, providing(plugins), threadpool_limits(1):
        yield Expander(options.data, scratch, not options.scheduler)


def record(runs: list[Run], trainer: Trainer, writer: Writer, progress: Progress) -> None:
    """Seed by seed, so that every variant has a first result early."""
    seeds, forecast, start = writer.study.seeds, Forecast(run.variant for run in runs), time.monotonic()
    progress.count("Runs", 0, len(runs))
    outcomes = trainer.outcomes(sorted(runs, key=lambda run: seeds.index(run.seed)), progress.running)
    for done, (run, outcome) in enumerate(outcomes, start=1):
        key = training_key(run)
        if isinstance(outcome, Training) and run.turn is not None:
            writer.add_unseen(run.variant, run.seed, count_turn(run, run.shared.open(), outcome))
        elif isinstance(outcome, Training):
            data, header = run.shared.open(), writer.study.header
            scored = score(run, data, outcome, header.target_accuracy)
            analyse(run, data, outcome, scored, header)
            identity = Identity(run.variant, run.seed, run.held_out, run.settings, outcome.facts, key, versions())
            writer.add(identity, data, run.partition, scored)
            writer.add_unseen(run.variant, run.seed, count_unseen(run, data, scored.scores))
            if run.seed == seeds[0]:
                progress.scored(run, scored.metrics["all"])
        elif isinstance(outcome, Failure) and run.turn is not None:
            writer.failures.setdefault((run.variant, run.seed), f"Without '{run.turn}': {outcome.reason}")
        elif isinstance(outcome, Failure):
            writer.failures[run.variant, run.seed] = outcome.reason
        forecast.add(run.variant, trainer.seconds.pop(key, 0))
        progress.count("Runs", done, len(runs), forecast.seconds_left(time.monotonic() - start))
    first = {run.variant: run for run in reversed(runs)}
    writer.finish({name: first[name].shared.open() for name in writer.study.variants if name in first})


def try_to_report(results: Results, progress: Progress) -> None:
    """The report is only a view of the results, so they must not be lost with it."""
    progress.count("Drawing the report", 0, 1)
    try:
        write_report(results)
    except Exception as error:
        if is_disk_full(error):
            raise
        logging.getLogger("fedbench").exception("The results are complete, but their report could not be made.")
        progress.has_report = False
        discard_report(results.folder)


def discard_report(folder: Path) -> None:
    (folder / "report.html").unlink(missing_ok=True)
    for name in ("tables", "figures"):
        shutil.rmtree(folder / name, ignore_errors=True)


def conclude(folder: Path, trainer: Trainer, options: Options) -> Results:
    results = Results(folder, trainer.cached, trainer.trainings)
    if options.track:
        options.progress.count("Logging to MLflow", 0, 1)
        try_to_publish(results)
    return results


def try_to_publish(results: Results) -> int | None:
    """The results are safe on disk by now, so a broken tracking store is worth a warning and no more."""
    try:
        return publish(results)
    except Exception as error:
        logging.getLogger("fedbench").warning(
            "The results are complete, but MLflow did not take them: %s\n"
            "Once %s is mended, the same command publishes them without retraining.",
            textwrap.shorten(str(error), 300),
            "the store at MLFLOW_TRACKING_URI" if os.environ.get("MLFLOW_TRACKING_URI") else "mlflow.db",
        )
        return None
