"""The tracking store: a server named by `MLFLOW_TRACKING_URI`, or `mlflow.db` and `mlruns/` here."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from fedbench.core.files import project_root

QUIET = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "DO_NOT_TRACK": "1",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",  # the default waits minutes for a server that is down
}
ARTIFACT_COLUMNS = {"experiments": "artifact_location", "runs": "artifact_uri"}


@dataclass(frozen=True)
class Store:
    client: Any
    artifacts: Path | None  # the local artifact folder; None where the store decides

    def experiment(self, name: str) -> str:
        found = self.client.get_experiment_by_name(name)
        if found is None:
            kind = {"mlflow.experimentKind": "custom_model_development"}  # or the UI opens its view for chatbots
            return str(self.client.create_experiment(name, self.artifacts and str(self.artifacts), kind))
        if found.lifecycle_stage == "deleted":
            self.client.restore_experiment(found.experiment_id)
        return str(found.experiment_id)

    def runs(self, experiment: str) -> Iterator[Any]:
        token = None
        while True:
            page = self.client.search_runs([experiment], page_token=token)
            yield from page
            if not (token := page.token):
                return

    def is_whole(self, run: Any) -> bool:
        """False for a run whose publishing was killed, or whose files were deleted."""
        has_files = self.artifacts is None or Path(run.info.artifact_uri).is_dir()
        return bool(run.info.status != "RUNNING" and has_files)


@contextmanager
def open_store() -> Iterator[Store]:
    for name, value in QUIET.items():
        os.environ.setdefault(name, value)
    from mlflow import MlflowClient

    logging.getLogger("mlflow").setLevel(logging.ERROR)
    root, uri = project_root(), os.environ.get("MLFLOW_TRACKING_URI")
    (root / ".fedbench").mkdir(exist_ok=True)
    # Two processes that create a database at once corrupt it, and two that publish at once duplicate runs.
    with FileLock(root / ".fedbench" / "mlflow.lock"):
        if uri:
            yield Store(MlflowClient(uri), None)
        else:
            client = MlflowClient(f"sqlite:///{root / 'mlflow.db'}")
            mend_paths(root / "mlflow.db", root / "mlruns")
            yield Store(client, root / "mlruns")


def mend_paths(database: Path, artifacts: Path) -> None:
    """MLflow stores absolute paths, which break when the folder moves. Point fedbench's at `artifacts`."""
    with closing(sqlite3.connect(database, timeout=60)) as db, db:
        stale = db.execute(
            "SELECT experiment_id, artifact_location FROM experiments WHERE artifact_location != ? AND "
            "experiment_id IN (SELECT experiment_id FROM runs JOIN tags USING (run_uuid) "
            "WHERE key = 'fedbench.hash')",
            [str(artifacts)],
        ).fetchall()
        for experiment, old in stale:
            if Path(old).is_absolute() and Path(old).name == artifacts.name:
                for table, column in ARTIFACT_COLUMNS.items():
                    db.execute(
                        f"UPDATE {table} SET {column} = replace({column}, ?, ?) WHERE experiment_id = ?",
                        [old, str(artifacts), experiment],
                    )
