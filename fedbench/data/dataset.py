"""A table made ready to split: labelled rows, candidate features, and a record of what went."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from fedbench.core.arrays import Array, Ints
from fedbench.core.classes import BINARY, Classes
from fedbench.core.errors import InputError
from fedbench.data.columns import find_column, identifier_kind, restates
from fedbench.data.labels import number_classes, with_blanks
from fedbench.data.layouts import KNOWN, Layout, recognise
from fedbench.data.quirks import partial_columns, shifted_rows, unlike_files, with_alert_label
from fedbench.data.reading import ColumnKind, InputTable, as_text, fold
from fedbench.data.settings import Data
from fedbench.data.sources import Located, stem

NAMELESS = (
    "Without column names, ports cannot be told from measurements, nor scores that were derived from the label "
    "(NSL-KDD's column 42). Give their numbers to data.drop."
)
NAMED, UNUSED = "named in data.drop", "not used with this data set"  # dropped by choice, not for a fault
LEAST_DISTINCT = 0.05  # below this share of distinct rows, repetition is the signal


@dataclass
class SiteCard:
    """One of `data.sites`, as it was found."""

    name: str
    source: str
    domain: str
    clients: list[str]
    window: int
    status: str  # real, synthetic or absent
    layout: str | None = None
    digest: str | None = None
    traces: int = 0
    columns: list[str] = field(default_factory=list)  # whose statistics are its features
    required: list[str] = field(default_factory=list)  # those that all its files have


@dataclass
class Card:
    """What the results say about their data."""

    name: str
    digest: str
    synthetic: bool
    layout: str | None
    label: str
    rows_read: int
    classes_before: dict[str, int] = field(default_factory=dict)
    classes_after: dict[str, int] = field(default_factory=dict)
    dropped: dict[str, str] = field(default_factory=dict)  # column to reason
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # the audit's
    files: int = 1
    optional: list[str] = field(default_factory=list)  # columns that not every file has
    timed: bool = False  # whether rows have a time in seconds
    sites: list[SiteCard] = field(default_factory=list)


@dataclass(frozen=True)
class Dataset:
    frame: pd.DataFrame  # the candidate features; its index is each row's number in the input
    # About each row, with the same index: `y`, the class to predict; `label`, the class as the input has
    # it; `site`; `stratum`, within which the split keeps its shares; `duplicate_group`, a number shared by the
    # rows that must stay on one side of the split; and if known, `domain`, `time`, and `test` for a test file's.
    meta: pd.DataFrame
    classes: Classes
    card: Card

    def take(self, rows: Array) -> "Dataset":
        return replace(self, frame=self.frame.iloc[rows], meta=self.meta.iloc[rows])


def count_labels(dataset: Dataset) -> dict[str, int]:
    return {name: int(count) for name, count in dataset.meta["label"].value_counts(sort=False).items()}


def name_columns(label: str | None, site: str | None = None) -> dict[str, ColumnKind]:
    """The columns to read as written. Without a label, any known layout's may turn out to be it."""
    labels = [label] if label else [layout.label for layout in KNOWN]
    return dict.fromkeys([*labels, site] if site else labels, "name")


def label_table(
    table: InputTable, settings: Data, found: Located, site_column: str | None = None, least_classes: int = 2
) -> Dataset:
    frame, layout = table.frame, recognise(table.frame.columns)
    if layout and layout.alerts and settings.label is None:
        frame = with_alert_label(frame, layout)
    label = _label_column(frame, settings, layout)
    card = Card(found.name, table.digest, found.synthetic, layout.name if layout else None, label, len(frame))
    card.files, card.optional = len(table.files), partial_columns(table)
    card.notes += [
        *table.notes,
        *unlike_files(card.optional),
        *([] if settings.header else [NAMELESS]),
        *(shifted_rows(frame, label, layout) if layout else []),
    ]
    site_column = site_column and find_column(frame.columns, site_column, "partition.column")
    site = as_text(frame[site_column]) if site_column else file_names(table)
    labels = with_blanks(as_text(frame[label]), label, settings.normal)
    meta = pd.DataFrame({"label": labels, "site": site}, index=frame.index)
    for key, column in {"label": label, "site": site_column}.items():
        if lacking := int(meta[key].isna().sum()):
            card.notes.append(f"Left out {lacking:,} rows with no value in '{column}'.")
            frame, meta = frame[meta[key].notna()], meta[meta[key].notna()]
    y, classes = number_classes(meta["label"].array, label, settings.normal, least_classes)
    card.classes_before = classes.counts(y)
    reserved = {site_column: "names the clients"} if site_column and site_column != label else {}
    reserved |= {find_column(frame.columns, name, "data.time"): "time" for name in settings.time}
    card.dropped = _unusable(frame.drop(columns=label), y, classes, settings, layout, reserved)
    features = frame.drop(columns=[label, *card.dropped])
    if features.columns.empty:
        gone = "; ".join(f"{column}: {why}" for column, why in card.dropped.items()) or "there are no others"
        raise InputError(f"No column is left to learn from ({gone}). Name the ones to use in data.keep.")
    meta = meta.assign(label=pd.Categorical.from_codes(y, classes.names), stratum=y, duplicate_group=np.arange(len(y)))
    meta["y"], classes = _task(y, classes, settings, card)
    return Dataset(features, meta, classes, card)


def file_names(table: InputTable) -> pd.Categorical:
    """Each row's file, without its extension unless that alone tells two apart."""
    stems = [stem(name) for name in table.files]
    return pd.Categorical.from_codes(table.file, stems if len(set(stems)) == len(stems) else table.files)


def _label_column(frame: pd.DataFrame, settings: Data, layout: Layout | None) -> str:
    if settings.label is not None:
        return find_column(frame.columns, settings.label, "--label")
    if "{label}" in (settings.path or ""):
        return find_column(frame.columns, "label", "data.path")
    if layout is None:
        last = ", ".join(frame.columns[-8:])
        raise InputError(f"This is no known layout, so name its class column with --label. It ends in: {last}.")
    return find_column(frame.columns, layout.label, f"The layout of {layout.title}")


def _task(y: Ints, classes: Classes, settings: Data, card: Card) -> tuple[Ints, Classes]:
    if not classes.normal:
        fix = f"Name it with --normal; the classes are {', '.join(classes.names[:20])}."
        if settings.task == "binary":
            raise InputError(f"A binary task needs the normal class. {fix}")
        card.notes.append(f"No class is known to be normal, so false alarms and misses are empty. {fix}")
    normal = classes.names[: classes.normal]
    if normal and not settings.normal and [name.casefold() for name in normal] not in (["normal"], ["benign"]):
        card.notes.append(f"Taken as normal: {', '.join(normal)}. If that is wrong, give --normal.")
    if settings.task == "binary" and len(classes) > 2:
        return (y >= classes.normal).astype(np.int64), BINARY
    return y, classes


def _unusable(
    frame: pd.DataFrame,
    y: Ints,
    classes: Classes,
    settings: Data,
    layout: Layout | None,
    reserved: dict[str, str],
) -> dict[str, str]:
    kept = {find_column(frame.columns, name, "data.keep") for name in settings.keep}
    named = {find_column(frame.columns, name, "data.drop") for name in settings.drop}
    label_forms = {fold(name) for name in (layout.label, *layout.restating, *layout.alerts)} if layout else set()
    unused = {fold(name) for name in layout.unused} if layout else set()

    def reason(name: str) -> str | None:
        if name in reserved:
            return reserved[name]
        if name in named:
            return NAMED
        if name in kept:
            return None
        kind = None if settings.identifiers == "keep" else identifier_kind(frame[name])
        if kind and not (kind == "port" and settings.identifiers == "keep_ports"):
            return kind
        if fold(name) in unused:
            return UNUSED
        if fold(name) in label_forms or restates(frame[name], y, classes.normal):
            return "restates the label"
        return None

    return {name: why for name in frame.columns if (why := reason(name))}


def duplicate_groups(frame: pd.DataFrame) -> Ints:
    """A number for each row, shared by the rows with equal values."""
    numbers: Ints = pd.factorize(pd.util.hash_pandas_object(frame, index=False))[0]
    return numbers


def collapse(dataset: Dataset) -> Dataset:
    """Keep the first of each set of equal rows, and tie together those that differ only in label or site."""
    meta = dataset.meta.assign(duplicate_group=duplicate_groups(dataset.frame))
    by_time = meta.sort_values("time", kind="stable") if "time" in meta else meta
    first = ~by_time.duplicated(["duplicate_group", "label", "site"]).reindex(meta.index).to_numpy()
    distinct, rows = int(first.sum()), len(first)
    if distinct < LEAST_DISTINCT * rows:
        dataset.card.notes.append(
            f"Only {distinct:,} of {rows:,} rows are distinct, so repetition is the signal: duplicates "
            "are kept, and test rows have duplicates in training."
        )
        return dataset
    if distinct < rows:
        dataset.card.notes.append(f"Collapsed {rows - distinct:,} duplicate rows, leaving {distinct:,}.")
    return replace(dataset, meta=meta).take(first)
