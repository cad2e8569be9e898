"""From `--data` and the `data` section to a data set."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from fedbench.core.arrays import Ints
from fedbench.core.errors import blaming
from fedbench.core.seeds import generator
from fedbench.data.audit import quick_warnings
from fedbench.data.dataset import Dataset, count_labels, label_table, row_sites
from fedbench.data.duplicates import collapse
from fedbench.data.holdout import with_test_file
from fedbench.data.layouts import KNOWN, recognise
from fedbench.data.opening import name_columns, open_table
from fedbench.data.reading import fold
from fedbench.data.settings import Data
from fedbench.data.sites import Sites
from fedbench.data.sources import Located, Origin, Source, locate
from fedbench.data.timeline import mark_partial_traffic, with_times
from fedbench.data.unlike import lone_attacks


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
    table, settings = open_table(found.table, settings, name_columns(settings.label, site_column), rows)
    by_site = origin is not None and settings.protocol == "federated"
    with blaming(str(found)):
        dataset = label_table(table, settings, found, site_column, each_site=by_site)
        dataset = with_times(dataset, table, settings, by_sites=origin is not None)
    rows_read = row_sites(table, site_column).value_counts()
    if origin is None:  # the files are then one body of rows, on one timeline
        dataset.meta["site"] = pd.Categorical.from_codes(np.zeros(len(dataset.meta), int), [found.name])
        rows_read = pd.Series({found.name: len(table.frame)})
    elif settings.task != "binary":
        dataset.card.notes += lone_attacks(dataset.meta[dataset.meta["y"] >= dataset.classes.normal])
    if rows is not None:
        dataset.card.notes.append(f"data.max_rows took a stratified sample of {len(rows):,} of {total:,} rows.")
    if dataset.card.timed and dataset.classes.normal and not settings.test:
        dataset = mark_partial_traffic(dataset, rows_read)
        if rows is not None:
            dataset.card.warnings.append("False alarms a day count only the sample that data.max_rows took.")
    del table  # collapsing copies the columns, and the table would keep the originals alive
    if settings.duplicates == "collapse":
        dataset = collapse(dataset, by_site)
    dataset.card.warnings += quick_warnings(dataset, random_split=settings.split == "random" and not settings.test)
    if settings.test:
        dataset = with_test_file(dataset, settings, origin)
    dataset.card.classes_after = count_labels(dataset)
    return dataset


def _sample(found: Located, settings: Data) -> tuple[Ints | None, int]:
    """Read the labels alone, and choose rows in their shares. Every class keeps up to three, so that it splits."""
    assert settings.max_rows
    named = [settings.label] if settings.label else [name for x in KNOWN for name in x.alerts or [x.label]]
    table, _ = open_table(found.table, settings, name_columns(settings.label), columns=named)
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
