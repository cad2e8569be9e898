"""`data.test`: a separate file of test rows. Nothing in it has a say in the columns or the classes."""

from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from fedbench.core.classes import BINARY
from fedbench.core.errors import InputError, blaming
from fedbench.data.columns import find_column, is_text, numbers_of
from fedbench.data.dataset import Dataset
from fedbench.data.duplicates import duplicate_groups
from fedbench.data.encoding import is_literal
from fedbench.data.labels import NORMAL_NAMES, labelled_rows, matching
from fedbench.data.layouts import layout_of
from fedbench.data.opening import name_columns, open_table
from fedbench.data.quirks import with_layout_label
from fedbench.data.reading import ColumnKind, as_text, fold
from fedbench.data.settings import Data
from fedbench.data.sources import Origin
from fedbench.data.unlike import file_names
from fedbench.data.wording import listed


def with_test_file(dataset: Dataset, settings: Data, origin: Origin | None) -> Dataset:
    assert settings.test
    # Codes such as 02, which the training data kept as written, must not become numbers here.
    written = [name for name, column in dataset.frame.items() if is_text(column) and is_literal(column.cat.categories)]
    kinds: dict[str, ColumnKind] = dict.fromkeys(written, "text")
    kinds |= name_columns(dataset.card.label, origin.column if origin else None)
    table, _ = open_table(settings.test, settings, kinds, whole=False)
    frame, card = with_layout_label(table.frame, layout_of(table.frame), settings), dataset.card
    notes = list(table.notes)
    with blaming(f"data.test, {settings.test}"):

        def column(name: str) -> pd.Series:
            try:
                return frame[find_column(frame.columns, name, "The training data")]
            except InputError as error:
                raise InputError(f"{error} If it has another name here, map that with data.rename.") from None

        site = as_text(column(origin.column)) if origin and origin.column else file_names(table)
        meta = pd.DataFrame({"label": as_text(column(card.label)), "site": site}, frame.index)
        # Training has settled what a blank label means.
        settled = settings.model_copy(update={"normal": settings.normal or tuple(card.classes_before)})
        meta = labelled_rows(meta, card.label, settled, notes, whole=False).dropna()
        meta["site"] = _known_sites(meta["site"], list(dataset.meta["site"].cat.categories), origin)
        features = {name: _like(known, column(name).loc[meta.index]) for name, known in dataset.frame.items()}
        meta, unseen = _numbered(meta, dataset, settings)
    if unseen:
        notes.append(
            f"training lacks its classes {listed(unseen, quoted=True)}. They count as attacks, so the two classes are "
            "called normal and attack, and each label's recall is given too."
        )
    index, test = dataset.frame.index.append(meta.index), np.arange(len(dataset.meta) + len(meta)) >= len(dataset.meta)
    joint = pd.DataFrame({name: _joined(dataset.frame[name], values) for name, values in features.items()}, index)
    about = pd.concat([dataset.meta, meta.assign(stratum=0, duplicate_group=-1)]).astype({"y": np.int64})
    if "copies" in about:
        about["copies"] = about["copies"].fillna(1)  # test rows are not collapsed
    about = about.assign(
        test=test, **{name: _joined(dataset.meta[name], meta[name].array) for name in ("label", "site")}
    )
    group = duplicate_groups(joint)
    card.notes += [f"{settings.test}: {note}" for note in notes]
    card.notes.append(
        f"The {len(meta):,} test rows are from {settings.test} (SHA-256 {table.digest[:12]}), which has "
        f"{len(frame) - len(meta):,} more without a label or site. "
        f"{np.isin(group[test], group[~test]).sum():,} have the features of a training or validation row."
    )
    return replace(dataset, frame=joint, meta=about, classes=BINARY if unseen else dataset.classes)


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


def _numbered(meta: pd.DataFrame, dataset: Dataset, settings: Data) -> tuple[pd.DataFrame, list[str]]:
    """The test rows' labels in the training data's spelling and numbers, and the attacks that it lacks."""
    if meta.empty:
        raise InputError("It has no labelled rows.")
    y_of = dict(dataset.meta[["label", "y"]].drop_duplicates().itertuples(index=False))
    names, normal = meta["label"].unique().tolist(), dataset.classes.normal
    # Another word for normal is no new class.
    other_words = {name for word in settings.normal or NORMAL_NAMES for name in matching(word, names)}
    spelling = dict.fromkeys(map(fold, other_words), min(y_of, key=y_of.__getitem__)) if normal else {}
    spelling |= {fold(name): name for name in y_of}
    if merged := sorted(name for name in other_words if fold(spelling.get(fold(name), name)) != fold(name)):
        dataset.card.notes.append(f"In data.test, {listed(merged, quoted=True)} counts as the normal class.")
    labels = meta["label"].astype(object).map(lambda name: spelling.get(fold(name), name))
    unseen = sorted(set(labels) - set(y_of))
    if unseen and not (len(dataset.classes) == 2 and normal):
        raise InputError(
            f"It has classes that the training data lacks: {listed(unseen)}. "
            "Set data.task=binary to count them as attacks, or map them with data.classes."
        )
    return meta.assign(label=pd.Categorical(labels), y=labels.map(y_of | dict.fromkeys(unseen, 1))), unseen
