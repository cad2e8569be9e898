"""`data.rename`: one name for a column that files name differently."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pandas as pd

from fedbench.core.arrays import Floats
from fedbench.core.errors import InputError
from fedbench.data.columns import is_text
from fedbench.data.reading import InputBatch, InputTable, as_text, fold, tidy
from fedbench.data.reading.cells import categorical

T = TypeVar("T")


def with_old_names(by_name: Mapping[str, T], rename: Mapping[str, str]) -> dict[str, T]:
    """What is asked of a column, such as its kind, asked of the columns that will get its name too."""
    asked = {fold(name): value for name, value in by_name.items()}
    old_names = set(map(fold, rename))
    staying = {name: value for name, value in by_name.items() if fold(name) not in old_names}
    return staying | {old: asked[fold(new)] for old, new in rename.items() if fold(new) in asked}


def renamed(table: InputTable, rename: Mapping[str, str]) -> InputTable:
    """The table under its new names. A name that it lacks is passed over."""
    if not rename:
        return table
    frame = renamed_frame(table.frame, rename)
    spelling = {fold(name): name for name in frame.columns}
    file_columns = tuple(
        tuple(spelling.get(fold(name), name) for name in renamed_columns(columns, rename, file))
        for file, columns in zip(table.files, table.file_columns, strict=True)
    )
    return replace(table, frame=frame, file_columns=file_columns)


def renamed_batch(batch: InputBatch, rename: Mapping[str, str], wanted: list[str]) -> InputBatch:
    """A batch that was read `with_old_names`, with exactly the `wanted` columns, spelled as they are there."""
    if not rename:
        return batch
    spelling = {fold(name): name for name in wanted}
    frame = renamed_frame(batch.frame, rename).rename(columns=lambda name: spelling[fold(name)])
    new_name = {old: spelling[fold(_new_name(old, rename))] for old in batch.unreadable}
    return replace(
        batch,
        frame=frame.reindex(columns=wanted),
        file_columns=tuple(renamed_columns(batch.file_columns, rename, batch.file)),
        unreadable={new_name[old]: count for old, count in batch.unreadable.items()},
        examples={new_name[old]: example for old, example in batch.examples.items()},
    )


def renamed_columns(columns: Iterable[str], rename: Mapping[str, str], file: str) -> list[str]:
    """One file's new names. Two of its own columns cannot become one, since one's values would be lost."""
    old_of: dict[str, str] = {}
    for old in columns:
        new = _new_name(old, rename)
        if old_of.setdefault(fold(new), old) != old:
            raise InputError(
                f"{file} has both '{old_of[fold(new)]}' and '{old}', and data.rename would call both '{new}'. "
                "Give one of them another name there."
            )
    return [_new_name(old, rename) for old in old_of.values()]


def renamed_frame(frame: pd.DataFrame, rename: Mapping[str, str]) -> pd.DataFrame:
    """Columns that get one name are joined. They come from different files, so no row has a value in two."""
    groups: dict[str, list[pd.Series]] = {}
    for old in frame.columns:
        groups.setdefault(fold(_new_name(old, rename)), []).append(frame[old])
    joined = {_new_name(str(parts[0].name), rename): _joined(parts) for parts in groups.values()}
    return pd.DataFrame(joined, frame.index, copy=False)


def _new_name(name: str, rename: Mapping[str, str]) -> str:
    return next((tidy(new) for old, new in rename.items() if fold(old) == fold(name)), name)


def _joined(parts: list[pd.Series]) -> pd.Series | Floats | pd.Categorical:
    filled = [part for part in parts if part.count()] or parts[:1]
    if len(filled) == 1:
        return filled[0]
    if not any(map(is_text, filled)):
        return np.fmax.reduce([part.to_numpy() for part in filled])
    texts = [as_text(part) for part in filled]
    codes, names = np.full(len(texts[0]), -1), list[str]()
    for text in texts:
        codes = np.where(text.codes >= 0, text.codes.astype(np.int64) + len(names), codes)
        names += text.categories.tolist()
    # The reader has merged each part's spellings, so where a part still has two cases, they are meant.
    if all(len(set(map(fold, text.categories))) == len(text.categories) for text in texts):
        spelling = {fold(name): name for name in reversed(names)}
        names = [spelling[fold(name)] for name in names]
    return categorical(codes, names)
