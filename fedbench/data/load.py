"""From `--data` and the `data` section to a data set."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from fedbench.core.arrays import Ints
from fedbench.core.errors import InputError, blaming
from fedbench.core.seeds import generator
from fedbench.data.audit import quick_warnings
from fedbench.data.columns import find_column
from fedbench.data.dataset import Dataset, collapse, count_labels, label_table, name_columns
from fedbench.data.holdout import with_test_file
from fedbench.data.layouts import KNOWN, recognise
from fedbench.data.reading import InputTable, fold, read_table
from fedbench.data.settings import Data
from fedbench.data.sites import Sites
from fedbench.data.sources import Located, Origin, Source, locate
from fedbench.data.times import read_times


def open_data(source: Source, settings: Data, scratch: Path, origin: Origin | None = None) -> Callable[[int], Dataset]:
    """Read once, and return each seed's data set. They differ only where traces are drawn."""
    if settings.sites:
        return Sites(source, settings, scratch).dataset
    dataset = load_dataset(source, settings, scratch, origin)
    return lambda seed: dataset


def load_dataset(source: Source, settings: Data, scratch: Path, origin: Origin | None = None) -> Dataset:
    found = locate(source, settings.source, scratch)
    rows, total = _sample(found, settings) if settings.max_rows else (None, 0)
    site_column = origin.column if origin else None
    table = read_table(found.table, rows=rows, kinds=name_columns(settings.label, site_column), **settings.reading)
    with blaming(str(found)):
        dataset = label_table(table, settings, found, site_column)
        if origin is None:  # the files are then one body of rows, on one timeline
            dataset.meta["site"] = pd.Categorical.from_codes(np.zeros(len(dataset.meta), int), [found.name])
        dataset = _timed(dataset, table, settings)
    if rows is not None:
        dataset.card.notes.append(f"data.max_rows took a stratified sample of {len(rows):,} of {total:,} rows.")
    dataset.card.warnings = quick_warnings(dataset)
    del table  # collapsing copies the columns, and the table would keep the originals alive
    if settings.duplicates == "collapse":
        dataset = collapse(dataset)
    if settings.test:
        dataset = with_test_file(dataset, settings, origin)
    dataset.card.classes_after = count_labels(dataset)
    return dataset


def _sample(found: Located, settings: Data) -> tuple[Ints | None, int]:
    """Read the labels alone, and choose rows in their shares. Every class keeps up to three, so that it splits."""
    assert settings.max_rows
    named = [settings.label] if settings.label else [name for x in KNOWN for name in x.alerts or [x.label]]
    table = read_table(found.table, columns=named, kinds=name_columns(settings.label), **settings.reading)
    layout = recognise(name for names in table.file_columns for name in names)
    wanted = named if settings.label or not layout else layout.alerts or [layout.label]
    labels = table.frame[[name for name in table.frame.columns if fold(name) in map(fold, wanted)]]
    if len(labels) <= settings.max_rows or labels.columns.empty:  # the full read names a missing label
        return None, len(labels)
    stratum = labels.groupby(list(labels.columns), dropna=False, observed=True).ngroup().to_numpy()
    shuffled = generator(settings.split_seed or 0, "sample").permutation(len(stratum))
    rank = pd.Series(stratum[shuffled]).groupby(stratum[shuffled]).cumcount().to_numpy()
    priority = np.where(rank < 3, rank - 3, rank / np.bincount(stratum)[stratum[shuffled]])
    return np.sort(shuffled[np.argsort(priority, kind="stable")[: settings.max_rows]]), len(labels)


def _timed(dataset: Dataset, table: InputTable, settings: Data) -> Dataset:
    """Add each row's `time` where the split needs it, or where sites' alarms can be counted by the day."""
    card = dataset.card
    columns = [find_column(table.frame.columns, name, "data.time") for name in settings.time]
    found = [name for name, why in card.dropped.items() if why == "time"]
    if not columns and (len(found) == 1 or sorted(map(fold, found)) == ["date", "time"]):
        columns = sorted(found, key=fold)
    if settings.split == "time" and not columns:
        choice = f" It could be: {', '.join(found)}." if found else ""
        raise InputError(f"data.split=time needs data.time, the column that orders the rows.{choice}")
    if settings.time or settings.split == "time":
        dataset = _with_times(dataset, table, columns, settings.time_format)
    elif columns and len(dataset.meta["site"].cat.categories) > 1:
        with suppress(InputError):  # nobody asked for them, so unclear times are no reason to stop
            dataset = _with_times(dataset, table, columns, settings.time_format)
    if settings.split == "time" and (lacking := int(dataset.meta["time"].isna().sum())):
        card.notes.append(f"Left out {lacking:,} rows with no time in '{columns[0]}'.")
        dataset = dataset.take(dataset.meta["time"].notna().to_numpy())
    return dataset


def _with_times(dataset: Dataset, table: InputTable, columns: list[str], form: str | None) -> Dataset:
    times, dataset.card.timed = read_times(table.frame[columns].loc[dataset.meta.index], columns, form)
    return replace(dataset, meta=dataset.meta.assign(time=times))
