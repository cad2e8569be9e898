"""Scoring raw rows with a run's saved model."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from fedbench.core.errors import InputError, suggest
from fedbench.data.reading import read_table
from fedbench.runs.detector import Detector


@dataclass(frozen=True)
class Model:
    detector: Detector

    def predict(self, rows: str | Path | pd.DataFrame, client: str | None = None) -> pd.DataFrame:
        """`row`, `predicted` and `p_<class>` for each row. A model that differs by client needs `client`."""
        detector, k = self.detector, self._client(client)
        source = Path(rows) if isinstance(rows, str) else rows
        frame = read_table(source, header=detector.header, decimal=detector.decimal).frame
        scores = detector.score(detector.encoder.transform(frame), np.full(len(frame), k))
        return detector.table(scores).set_axis(frame.index).reset_index(names="row")

    def _client(self, name: str | None) -> int:
        clients = self.detector.clients
        if name is None and self.detector.by_client:
            raise InputError(
                f"This model differs by client, so name one with --client. {suggest('', clients)}"
            )
        if name is not None and name not in clients:
            raise InputError(f"The model has no client '{name}'. {suggest(name, clients)}")
        return clients.index(name) if name else 0


def load_model(run: str | Path) -> Model:
    """The model of a run's folder, such as `results/compare/flows/runs/rf/0`."""
    folder = Path(run) / "model" if (Path(run) / "model").is_dir() else Path(run)
    if not (folder / "model.json").is_file():
        raise InputError(f"'{run}' holds no model. Give a run's folder: RESULTS/runs/VARIANT/SEED.")
    return Model(Detector.load(folder))
