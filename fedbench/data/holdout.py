"""`data.test`: a separate file of test rows. Nothing in it has a say in the columns or the classes."""

from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from fedbench.core.errors import InputError, blaming
from fedbench.data.columns import find_column, is_text, numbers_of
from fedbench.data.dataset import Dataset, duplicate_groups, file_names, name_columns
from fedbench.data.encoding import is_literal
from fedbench.data.labels import NORMAL_NAMES, with_blanks
from fedbench.data.layouts import recognise
from fedbench.data.quirks import with_alert_label
from fedbench.data.reading import ColumnKind, as_text, fold, read_table
from fedbench.data.settings import Data
from fedbench.data.sources import Origin


def with_test_file(dataset: Dataset, settings: Data, origin: Origin | None) -> Dataset:
    assert settings.test
    # Codes such as 02, which the training data kept as written, must not become numbers here.
    written = [name for name, column in dataset.frame.items() if is_text(column) and is_literal(column.cat.categories)]
    kinds: dict[str, ColumnKind] = dict.fromkeys(written, "text")
    kinds |= name_columns(dataset.card.label, origin.column if origin else None)
    table = read_table(settings.test, kinds=kinds, **settings.reading)
    frame, card, layout = table.frame, dataset.card, recognise(table.frame.columns)
    if layout and layout.alerts and settings.label is None:
        frame = with_alert_label(frame, layout)
    with blaming(f"data.test, {settings.test}"):

        def column(name: str) -> pd.Series:
            return frame[find_column(frame.columns, name, "The training data")]

        site = as_text(column(origin.column)) if origin and origin.column else file_names(table)
        labels = with_blanks(as_text(column(card.label)), card.label, settings.normal or list(card.classes_before))
        meta = pd.DataFrame({"label": labels, "site": site}, frame.index).dropna()
        meta["site"] = _known_sites(meta["site"], list(dataset.meta["site"].cat.categories), origin)
        features = {name: _like(known, column(name).loc[meta.index]) for name, known in dataset.frame.items()}
        meta = _numbered(meta, dataset)
    index, test = dataset.frame.index.append(meta.index), np.arange(len(dataset.meta) + len(meta)) >= len(dataset.meta)
    joint = pd.DataFrame({name: _joined(dataset.frame[name], values) for name, values in features.items()}, index)
    about = pd.concat([dataset.meta, meta.assign(stratum=0, duplicate_group=-1)]).astype({"y": np.int64})
    about = about.assign(
        test=test, **{name: _joined(dataset.meta[name], meta[name].array) for name in ("label", "site")}
    )
    group = duplicate_groups(joint)
    card.notes += [f"{settings.test}: {note}" for note in table.notes]
    card.notes.append(
        f"The {len(meta):,} test rows are from {settings.test} (SHA-256 {table.digest[:12]}), which has "
        f"{len(frame) - len(meta):,} more without a label or site. "
        f"{np.isin(group[test], group[~test]).sum():,} have the features of a training or validation row."
    )
    return replace(dataset, frame=joint, meta=about)


def _known_sites(site: pd.Series, known: list[str], origin: Origin | None) -> pd.Categorical:
    spelling = {fold(name): name for name in known}
    if origin and (unknown := [name for name in site.unique() if fold(name) not in spelling]):
        raise InputError(
            f"Its site '{unknown[0]}' is none of the training data's ({', '.join(known[:10])}). Name test files "
            "as their sites' are, or use data.split=site to test on a new member."
        )
    return pd.Categorical(site.astype(object).map(lambda name: spelling.get(fold(name), known[0])), known)


def _like(known: pd.Series, new: pd.Series) -> pd.Categorical | np.ndarray:
    return as_text(new) if is_text(known) else numbers_of(new)


def _joined(known: pd.Series, new: pd.Categorical | np.ndarray) -> pd.Categorical | np.ndarray:
    if not isinstance(new, pd.Categorical):
        return np.concatenate([known.to_numpy(), new])
    old = known.array
    return union_categoricals([each.rename_categories(each.categories.astype(object)) for each in (old, new)])


def _numbered(meta: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    """The test rows' labels in the training data's spelling and numbers."""
    if meta.empty:
        raise InputError("It has no labelled rows.")
    y_of = dict(dataset.meta[["label", "y"]].drop_duplicates().itertuples(index=False))
    spelling = {fold(name): name for name in y_of}
    labels = meta["label"].astype(object).map(lambda name: spelling.get(fold(name), name))
    if (unseen := sorted(set(labels) - set(y_of))) and not (len(dataset.classes) == 2 and dataset.classes.normal):
        raise InputError(
            f"It has classes that the training data lacks: {', '.join(unseen[:10])}. "
            "Set data.task=binary to count them as attacks."
        )
    return meta.assign(
        label=pd.Categorical(labels),
        y=labels.map(y_of | {name: int(fold(name) not in NORMAL_NAMES) for name in unseen}),
    )
