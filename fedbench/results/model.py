"""Scoring raw rows with a run's saved model."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fedbench.core.errors import InputError, blaming, suggest
from fedbench.core.files import write_atomically
from fedbench.core.settings import checked
from fedbench.data.dataset import SiteCard
from fedbench.data.reading import InputTable, ReadOptions, fold, read_table
from fedbench.data.settings import Data
from fedbench.data.traces import describe, windows
from fedbench.evaluation.thresholds import Alarms
from fedbench.results.detector import Detector


@dataclass(frozen=True)
class SavedModel:
    _detector: Detector

    def predict(
        self, rows: str | Path | pd.DataFrame, client: str | None = None, data: Mapping[str, Any] | None = None
    ) -> pd.DataFrame:
        """Score raw rows, as `fedbench predict` does.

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
        detector = self._detector
        source = Path(rows) if isinstance(rows, str) else rows
        table = self._read(source, self._options(data or {}))
        client = self._client(client)
        site = self._site(client, table) if detector.sites else None
        for note in table.notes:
            logging.getLogger("fedbench").warning(note)
        frame = self._traces(table, site) if site else self._completed(table.frame)
        who = pd.DataFrame({"client": client, "domain": site.domain if site else None}, index=frame.index)
        with blaming(str(source) if isinstance(source, Path) else "The rows"):
            scores = detector.score(detector.encoder.transform(frame), who)
        result = detector.table(scores)
        if detector.classes.normal and (client or detector.deciders[0].thresholds):
            result["score"] = Alarms.of(scores, detector.classes).score
            result["alarm"] = (scores.predicted >= detector.classes.normal).astype(int)
        return result.set_axis(frame.index).reset_index(names="row")

    def _options(self, data: Mapping[str, Any]) -> ReadOptions:
        """Training's decimal mark settles only what a new file leaves open."""
        options = checked(Data, data, "data").reading
        if others := [key for key in data if key not in options]:
            known = ", ".join(f"data.{key}" for key in options)
            raise InputError(f"data.{others[0]} has no part in predicting. These keys do: {known}.")
        if "header" not in data:
            options["header"] = self._detector.header
        options["likely_decimal"] = self._detector.decimal
        return options

    def _read(self, source: Path | pd.DataFrame, options: ReadOptions) -> InputTable:
        if self._detector.sites:
            return read_table(source, **options)
        kinds = self._detector.encoder.kinds
        text = {name: kind for name, kind in kinds.items() if kind == "text"}
        return read_table(source, columns=list(kinds), kinds=text, **options)

    def _completed(self, frame: pd.DataFrame) -> pd.DataFrame:
        present, needed = set(map(fold, frame.columns)), self._detector.encoder.columns
        if present.isdisjoint(map(fold, needed)):
            return frame  # the wrong file, which the encoder refuses
        return frame.assign(**{name: np.nan for name in self._detector.optional if fold(name) not in present})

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

    def _site(self, client: str | None, table: InputTable) -> SiteCard:
        """The client's site, or else the one site whose columns the rows have."""
        present = {fold(name) for name in table.frame.columns}
        sites = [site for site in self._detector.sites if site.columns]
        own = [site for site in sites if client in site.clients]
        fitting = [
            site
            for site in own or sites
            if present.issuperset(map(fold, site.required)) and present.intersection(map(fold, site.columns))
        ]
        if own and not fitting:
            missing = [name for name in own[0].required or own[0].columns if fold(name) not in present]
            raise InputError(f"The model needs columns that the data lacks: {', '.join(missing)}.")
        if len({(site.window, site.domain, tuple(site.columns)) for site in fitting}) != 1:
            choices = "; ".join(f"{', '.join(site.clients)} for {site.source}" for site in sites)
            raise InputError(
                f"The columns fit {len(fitting)} of the model's sites, so name one with --client: {choices}."
            )
        return fitting[0]

    def _traces(self, table: InputTable, site: SiteCard) -> pd.DataFrame:
        events = windows(table.file, site.window)
        if not len(events):
            raise InputError(f"A trace of {site.name} takes {site.window} rows of one file, and there are fewer.")
        traces = describe(
            table.frame.rename(columns=fold).reindex(columns=map(fold, site.columns)),
            [fold(name) for name in site.columns],
            events,
        )
        joint = traces.reindex(columns=[fold(name) for name in self._detector.encoder.columns], fill_value=np.nan)
        return joint.set_axis(table.frame.index[events[:, 0]])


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


def predict_file(run: Path, file: Path, out: Path, client: str | None, data: Mapping[str, Any] | None = None) -> int:
    """Returns how many rows were written."""
    if out.is_dir() or out.resolve() == file.resolve():
        raise InputError(f"--out is '{out}', which is {'a folder' if out.is_dir() else 'the input'}. Name a new file.")
    table = load_model(run).predict(file, client, data)
    parquet = out.suffix.lower() == ".parquet"
    try:
        write_atomically(out, table.to_parquet(index=False) if parquet else table.to_csv(index=False).encode())
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot write '{out}': {error.strerror}. Give --out another path.") from None
    return len(table)
