"""Log entries to MLflow, skipping those that it already holds whole."""

import time
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from fedbench.results.results import Results
from fedbench.runs.cache import versions
from fedbench.runs.tracking.entries import Entry, experiment_name, search_entry, variant_entries
from fedbench.runs.tracking.store import Store, open_store

HASH, PARENT = "fedbench.hash", "mlflow.parentRunId"
STUDY_FILES = ("summary.json", "claims.csv", "thresholds.csv", "report.html")


def publish(results: Results) -> int:
    """Returns how many MLflow runs were new."""
    with open_store() as store, TemporaryDirectory() as scratch:
        publisher = Publisher(store, results, Path(scratch))
        if results.manifest["tuning"]:
            search = publisher.log(search_entry(results))
            publisher.attach(search, [results.folder / "trials.csv", results.folder / "best.yaml"])
        parents = [publisher.log(entry) for entry in variant_entries(results)]
        for parent in parents:
            publisher.attach(parent, [results.folder / name for name in STUDY_FILES])
        # The page holds every table and figure, so their separate files are stored only once.
        publisher.attach(parents[0], [results.folder / name for name in ("tables", "figures")])
    return publisher.added


class Publisher:
    def __init__(self, store: Store, results: Results, scratch: Path) -> None:
        self.client, self.commit, self.scratch = store.client, results.manifest["commit"], scratch
        self.experiment = store.experiment(experiment_name(results))
        self.added = 0
        self.known = self._whole_runs(store)

    @cached_property
    def wrapper(self) -> Path:
        return save_wrapper(self.scratch)

    def _whole_runs(self, store: Store) -> dict[tuple[str | None, str], str]:
        """Run ids by parent and hash. Broken runs are deleted with their children, to be logged anew."""
        ours = [run for run in store.runs(self.experiment) if HASH in run.data.tags]
        broken = {run.info.run_id for run in ours if not store.is_whole(run)}
        known = {}
        for run in ours:
            if broken & {run.info.run_id, run.data.tags.get(PARENT)}:
                self.client.delete_run(run.info.run_id)
            else:
                known[run.data.tags.get(PARENT), run.data.tags[HASH]] = run.info.run_id
        return known

    def log(self, entry: Entry, parent: str | None = None) -> str:
        digest = entry.digest
        new = (parent, digest) not in self.known
        run = self._create(entry, {HASH: digest, PARENT: parent}) if new else self.known[parent, digest]
        for child in entry.children:
            self.log(child, run)
        if new:
            self.client.set_terminated(run, "FAILED" if entry.failed else "FINISHED")
        return run

    def _create(self, entry: Entry, own: Mapping[str, str | None]) -> str:
        from mlflow.entities import Metric, Param

        source = {"mlflow.source.name": "fedbench", "mlflow.source.git.commit": self.commit}
        tags = {key: value for key, value in {**entry.tags, **source, **own}.items() if value}
        run: str = self.client.create_run(self.experiment, tags=tags, run_name=entry.name).info.run_id
        now = int(time.time() * 1000)
        metrics = [Metric(key, value, now, step) for key, value, step in entry.metrics + entry.timings]
        params = [Param(key, str(value)) for key, value in entry.params.items()]
        self.client.log_batch(run, metrics, params)
        self.client.log_dict(run, entry.params, "settings.json")
        if entry.folder:
            self.attach(run, [entry.folder / "run.json"])
            for model in sorted(entry.folder.glob("**/model")):  # several where each site was held out in turn
                name = model.relative_to(entry.folder).as_posix()
                self.client.log_artifacts(run, str(self.wrapper), name)
                self.client.log_artifacts(run, str(model), f"{name}/artifacts/detector")
        self.added += 1
        return run

    def attach(self, run: str, files: Iterable[Path]) -> None:
        for path in files:
            if path.is_dir():
                self.client.log_artifacts(run, str(path), path.name)
            elif path.exists():
                self.client.log_artifact(run, str(path))


def save_wrapper(folder: Path) -> Path:
    """The MLflow files around a model, which are the same for all. Saving them for each rescans every package."""
    import mlflow.pyfunc
    from mlflow.models import Model

    (folder / "detector").mkdir()
    mlflow.pyfunc.save_model(
        folder / "wrapper",
        python_model=str(Path(__file__).with_name("pyfunc.py")),
        artifacts={"detector": str(folder / "detector")},
        signature=False,  # an inferred one rejects integers and missing values
        model_config={"client": None},
        # Given, since inferring them takes many seconds.
        pip_requirements=[f"fedbench-ids=={versions()['fedbench-ids']}"],
    )
    description = Model.load(folder / "wrapper")
    description.model_uuid = description.model_size_bytes = None  # they would be wrong for all
    description.save(folder / "wrapper" / "MLmodel")
    return folder / "wrapper"
