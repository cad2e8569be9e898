"""A table made ready to split: labelled rows, candidate features, and a record of what went."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd

from fedbench.core.arrays import Array, Ints
from fedbench.core.classes import BINARY, Classes
from fedbench.core.errors import InputError
from fedbench.data.columns import find_column, is_text
from fedbench.data.dropping import unusable
from fedbench.data.labels import check_class_count, labelled_rows, normal_names, number_classes, one_word_for_normal
from fedbench.data.layouts import Layout, layout_of
from fedbench.data.quirks import shifted_rows, with_layout_label
from fedbench.data.reading import InputTable, as_text
from fedbench.data.reading.cells import categorical
from fedbench.data.settings import Data
from fedbench.data.sources import Located
from fedbench.data.unlike import by_site, file_names, partial_columns, require_everywhere, unlike_files, without_normal
from fedbench.data.votes import Vote, against, count_votes, one_hot_leftovers, overruled
from fedbench.data.wording import listed

NAMELESS = (
    "Without column names, ports cannot be told from measurements, nor scores that were derived from the label "
    "(NSL-KDD's column 42). Give their numbers to data.drop."
)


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
    header: bool = True  # whether the files were read with one


@dataclass(frozen=True)
class Dataset:
    frame: pd.DataFrame  # the candidate features; its index is each row's number in the input
    # About each row, with the same index: `y`, the class to predict; `label`, the class as the input has
    # it; `site`; `stratum`, within which the split keeps its shares; `duplicate_group`, a number shared by the
    # rows that must stay on one side of the split; and if known, `domain`, `time`, and `test` for a test file's.
    # Where they matter, also `copies`, the rows that it stands for after collapsing, and `partial`, whether much
    # of its site's traffic was left out.
    meta: pd.DataFrame
    classes: Classes
    card: Card

    def take(self, rows: Array) -> "Dataset":
        return replace(self, frame=self.frame.iloc[rows], meta=self.meta.iloc[rows])


def count_labels(dataset: Dataset) -> dict[str, int]:
    return {name: int(count) for name, count in dataset.meta["label"].value_counts(sort=False).items()}


def row_sites(table: InputTable, column: str | None) -> pd.Categorical:
    """Each row's site: its value in `column`, or else its file."""
    if column is None:
        return file_names(table)
    return as_text(table.frame[find_column(table.frame.columns, column, "partition.column")])


def label_table(
    table: InputTable,
    settings: Data,
    found: Located,
    site_column: str | None = None,
    whole: bool = True,
    each_site: bool = False,
) -> Dataset:
    """Unless the table is the `whole` of the data, it may have one class, and lack labels of `data.classes`.

    With `each_site`, the sites judge the columns by their own rows, and vote.
    """
    layout = layout_of(table.frame)
    frame = with_layout_label(table.frame, layout, settings)
    label = _label_column(frame, settings, layout)
    site_column = site_column and find_column(frame.columns, site_column, "partition.column")
    for column in filter(None, [label, site_column]):
        require_everywhere(table, column)
    card = Card(found.name, table.digest, found.synthetic, layout.name if layout else None, label, len(frame))
    card.files, card.optional, card.header = len(table.files), partial_columns(table), settings.header
    card.notes += [
        *table.notes,
        *unlike_files(table),
        *([] if settings.header or layout else [NAMELESS]),
        *(shifted_rows(frame, label, layout) if layout else []),
    ]
    meta = pd.DataFrame({"label": as_text(frame[label]), "site": row_sites(table, site_column)}, index=frame.index)
    meta = labelled_rows(meta, label, settings, card.notes, whole)
    if meta["site"].hasnans:
        lacking = meta["site"].isna().to_numpy()
        where = by_site(pd.Series(file_names(table), frame.index).loc[meta.index], lacking)
        card.notes.append(f"Left out {lacking.sum():,} rows with no value in '{site_column}'{where}.")
        meta = meta[~lacking]
    if len(meta) < len(frame):
        frame = frame.loc[meta.index]
    y, classes = _classes(meta, settings, card, least=2 if whole else 1)
    card.classes_before = classes.counts(y)
    reserved = {site_column: "names the clients"} if site_column and site_column != label else {}
    reserved |= {find_column(frame.columns, name, "data.time"): "time" for name in settings.time}
    judge = partial(unusable, label=label, settings=settings, layout=layout, reserved=reserved)
    if each_site:
        votes = dict(_votes(frame.drop(columns=label), y, classes, meta["site"], judge, settings))
        card.dropped = count_votes(list(votes.values()))
        doubts = {name: against(name, votes) for name in frame.columns if name not in card.dropped}
        card.warnings += [overruled(name, listed(sites), "set") for name, sites in doubts.items() if sites]
        card.warnings += one_hot_leftovers(doubts, votes.values(), "set")
    else:
        card.dropped = judge(frame.drop(columns=label), y=y, classes=classes)
    features = frame.drop(columns=[label, *card.dropped])
    if features.columns.empty:
        gone = "; ".join(f"{column}: {why}" for column, why in card.dropped.items()) or "there are no others"
        raise InputError(f"No column is left to learn from ({gone}). Name the ones to use in data.keep.")
    meta = meta.assign(label=pd.Categorical.from_codes(y, classes.names), stratum=y, duplicate_group=np.arange(len(y)))
    card.notes += without_normal(meta, classes)
    meta["y"], classes = _task(y, classes, settings, card)
    return Dataset(features, meta, classes, card)


def _votes(
    frame: pd.DataFrame,
    y: Ints,
    classes: Classes,
    site: pd.Series,
    judge: Callable[..., dict[str, str]],
    settings: Data,
) -> Iterator[tuple[str, Vote]]:
    """A site knows only its own categories and classes."""
    for name, rows in site.groupby(site, observed=True).indices.items():
        own = frame.iloc[rows].apply(lambda c: c.cat.remove_unused_categories() if is_text(c) else c)
        present, own_y = np.unique(y[rows], return_inverse=True)
        own_classes = Classes(tuple(classes.names[c] for c in present), int(np.sum(present < classes.normal)))
        dropped = judge(own, y=own_y, classes=own_classes)
        yield str(name), Vote.of(own, own_y, own_classes.normal, dropped, settings.keep)


def _classes(meta: pd.DataFrame, settings: Data, card: Card, least: int) -> tuple[Ints, Classes]:
    labels = meta["label"].array.remove_unused_categories()
    names = labels.categories.tolist()
    check_class_count(names, card.label, least)
    normal = normal_names(names, card.label, settings)
    if len(normal) == len(names) > 1:
        raise InputError(
            f"Every class of the column '{card.label}' counts as normal. Give --normal just those that are."
        )
    if word := one_word_for_normal(meta, normal):
        card.notes.append(f"{listed(normal, quoted=True)} are different sites' words for normal, so all are '{word}'.")
        labels, normal = categorical(labels.codes, [word if name in normal else name for name in names]), [word]
    return number_classes(labels, normal)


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
        fix = f"Name it with --normal, which takes patterns too; the classes are {listed(classes.names, 20)}."
        if settings.task == "binary":
            raise InputError(f"A binary task needs the normal class. {fix}")
        card.notes.append(f"No class is known to be normal, so false alarms and misses are empty. {fix}")
    normal = classes.names[: classes.normal]
    if normal and not settings.normal and [name.casefold() for name in normal] not in (["normal"], ["benign"]):
        card.notes.append(f"Taken as normal: {', '.join(normal).removesuffix('.')}. If that is wrong, give --normal.")
    if settings.task == "binary" and len(classes) > 2:
        return (y >= classes.normal).astype(np.int64), BINARY
    return y, classes
