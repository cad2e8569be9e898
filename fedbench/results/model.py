"""Scoring raw rows with a run's saved model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from fedbench.core.errors import InputError, suggest
from fedbench.core.settings import checked
from fedbench.data.reading import ReadOptions, fold
from fedbench.data.reading.stream import Stream
from fedbench.data.settings import Data
from fedbench.results.detector import Detector
from fedbench.results.new_rows import FileRows
from fedbench.results.reasons import Reasons
from fedbench.results.scoring import RowScoring
from fedbench.results.stream_rows import StreamRows


@dataclass(frozen=True)
class SavedModel:
    _detector: Detector

    def predict(
        self, rows: str | Path | pd.DataFrame, client: str | None = None, data: Mapping[str, Any] | None = None
    ) -> pd.DataFrame:
        """Score raw rows, as `fedbench predict` does.

        A row's result does not depend on the other rows. Columns with far more missing, unreadable or unseen
        values than in training are named in warnings to the logger `fedbench`.

        Args:
            rows: A file, a folder of files or a table, with the columns that the model was trained on.
            client: Whose model, calibrator and threshold to use. A model that differs by client needs it.
            data: The `data` keys that say how to read the rows, such as `{"decimal": ","}`.

        Returns:
            `row`, `predicted` and `p_<class>` for each row. With a client or with thresholds, also `score`
            and `alarm`. A model of traces scores each window, numbered by its first row.

        Raises:
            ValueError: If the rows cannot be read or lack a column, or the client is missing or unknown.
        """
        source = Path(rows) if isinstance(rows, str) else rows
        return pd.concat(self._scoring(source, client, data or {}).tables(), ignore_index=True)

    def _scoring(
        self,
        source: Path | pd.DataFrame | Stream,
        client: str | None,
        data: Mapping[str, Any],
        keep: Sequence[str] = (),
        explain: int = 0,
    ) -> RowScoring:
        detector, client = self._detector, self._client(client)
        reasons = Reasons(detector, client, explain) if explain else None
        how = detector, self._options(data), self._rename(data), client, keep
        rows = StreamRows(*how, source) if isinstance(source, Stream) else FileRows(*how, source)
        return RowScoring(detector, rows, client, reasons)

    def _options(self, data: Mapping[str, Any]) -> ReadOptions:
        """Training's decimal mark, charset and delimiter settle only what a new file leaves open."""
        options = checked(Data, data, "data").reading
        if others := [key for key in data if key not in (*options, "rename")]:
            known = ", ".join(f"data.{key}" for key in (*options, "rename"))
            raise InputError(f"data.{others[0]} has no part in predicting. These keys do: {known}.")
        if "header" not in data:
            options["header"] = self._detector.header
        options["likely_decimal"] = self._detector.decimal
        options["likely_charset"] = self._detector.charset
        options["likely_delimiter"] = self._detector.delimiter
        return options

    def _rename(self, data: Mapping[str, Any]) -> Mapping[str, str]:
        return checked(Data, data, "data").rename if "rename" in data else self._detector.rename

    def _client(self, name: str | None) -> str | None:
        clients = self._detector.clients
        if name is None:
            if self._detector.by_client:
                raise InputError(f"This model differs by client, so name one with --client. {suggest('', clients)}")
            return None
        known = {fold(client): client for client in clients}
        if fold(str(name)) not in known:
            raise InputError(f"The model has no client '{name}'. {suggest(str(name), clients)}")
        return known[fold(str(name))]


def load_model(run: str | Path) -> SavedModel:
    """Open a trained model, with its preparation, calibrators and thresholds.

    A model that was trained from a user's torch module holds that module's code, and scoring runs it.

    Args:
        run: A run's folder, `RESULTS/runs/VARIANT/SEED`.

    Returns:
        A model whose `predict` scores raw rows.

    Raises:
        ValueError: If the folder holds no model, a damaged one, or one from a newer fedbench.

    Example:
        >>> model = load_model("results/compare/flows/runs/rf/0")
        >>> model.predict("new.csv")["predicted"]
    """
    folder = Path(run) / "model" if (Path(run) / "model").is_dir() else Path(run)
    if not (folder / "model.json").is_file():
        inside = (
            next(iter(sorted(folder.glob("**/model/model.json"))), None)
            if (folder / "runs").is_dir() or (folder / "run.json").exists()
            else None
        )
        example = f"such as '{inside.parent.parent}'" if inside else "RESULTS/runs/VARIANT/SEED"
        raise InputError(f"'{run}' holds no model of its own. Give a run's folder, {example}.")
    return SavedModel(Detector.load(folder))
