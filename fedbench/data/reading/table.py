"""A source as one table, or as batches whose cells do not depend on each other."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fedbench.core.arrays import Ints
from fedbench.data.reading.cells import fold
from fedbench.data.reading.columns import Cells, ColumnBuilder
from fedbench.data.reading.scan import Scan
from fedbench.data.reading.sheet import ColumnKind, Reading, ReadOptions


@dataclass(frozen=True)
class InputTable:
    """Rows indexed by their number in the source. A column is float64 or a Categorical of str."""

    frame: pd.DataFrame
    files: tuple[str, ...]
    file: Ints  # each row's index into `files`
    file_columns: tuple[tuple[str, ...], ...]  # all of each file's columns, spelled as in `frame`
    digest: str  # of the whole source, whichever rows and columns were kept
    notes: tuple[str, ...]  # sentences for the user: what was skipped or coerced


@dataclass(frozen=True)
class InputBatch:
    """Consecutive rows of one file, indexed by their number in the source."""

    frame: pd.DataFrame  # every column that was asked for, under the name given; all missing if the file lacks it
    file: str
    file_columns: tuple[str, ...]  # all of the file's columns, as far as it has been read
    unreadable: dict[str, int]  # the words in each `number` column that has any, which were read as missing
    examples: dict[str, str]  # one of each column's unreadable words
    written: dict[str, pa.Array]  # the file's own cells, by folded name
    is_json: bool

    def as_written(self, names: Sequence[str]) -> pa.Array:
        """The first of these columns that the file has, as text. It is all missing if there is none."""
        for cells in (self.written[fold(name)] for name in names if fold(name) in self.written):
            return pc.coalesce(*cells.flatten()) if pa.types.is_struct(cells.type) else cells.cast(pa.string())
        return pa.nulls(len(self.frame), pa.string())


def read_table(
    source: Path | pd.DataFrame,
    *,
    raw: bool = False,
    rows: Ints | None = None,
    columns: Sequence[str] | None = None,
    kinds: Mapping[str, ColumnKind] | None = None,
    **options: Unpack[ReadOptions],
) -> InputTable:
    """Read a file, an archive, a folder or a DataFrame, or raise an `InputError` that names the fix.

    `rows` (sorted) and `columns` keep only those, batch by batch. `kinds` fixes how some columns are read, and the
    others are numbers or text by their cells. `raw` keeps every cell as it is spelled. Names match in any case.

    >>> read_table(Path("flows.csv"), kinds={"label": "name"}, decimal=",").frame  # doctest: +SKIP
    """
    if raw:
        options["decimal"] = "."  # no number is read, so none is in doubt
    fixed = {fold(name): kind for name, kind in (kinds or {}).items()}
    scan = Scan(source, options, fixed, None if columns is None else {fold(name) for name in columns})
    found: dict[str, ColumnBuilder] = {}
    places: dict[int, dict[str, int]] = {}  # for each file, where its columns stand
    sizes: dict[int, int] = {}
    seen = kept = 0
    for length, batch in scan:
        chosen = None if rows is None else rows[slice(*np.searchsorted(rows, [seen, seen + length]))] - seen
        for key, cells in batch.items():
            column = found.setdefault(key, ColumnBuilder(cells.name, "raw" if raw else fixed.get(key)))
            if scan.wanted is None or key in scan.wanted:
                column.add(kept, cells if chosen is None else cells.take(chosen))
        Reading(scan.files[-1], options, []).check_width(len(found))
        file, added = len(scan.files) - 1, length if chosen is None else len(chosen)
        places.setdefault(file, {}).update({key: cells.place for key, cells in batch.items()})
        sizes[file] = sizes.get(file, 0) + added
        seen, kept = seen + length, kept + added
    file_keys = [sorted(own, key=own.__getitem__) for own in places.values()]
    file_columns = tuple(tuple(found[key].name for key in own) for own in file_keys)
    data = {}
    for key in dict.fromkeys(key for own in file_keys for key in own):
        column = found.pop(key)  # frees a text column's buffers before the next one is built
        if scan.wanted is None or key in scan.wanted:
            data[column.name] = column.finish(kept, scan.notes)
    frame = pd.DataFrame(data, pd.RangeIndex(kept) if rows is None else pd.Index(rows[:kept]), copy=False)
    file_of_row = np.repeat(np.arange(len(sizes), dtype=np.int64), list(sizes.values()))
    return InputTable(frame, tuple(scan.files), file_of_row, file_columns, scan.digest(), tuple(scan.notes))


def read_batches(
    source: Path | pd.DataFrame,
    kinds: Mapping[str, ColumnKind],
    *,
    size: int = 65_536,
    notes: list[str] | None = None,
    **options: Unpack[ReadOptions],
) -> Iterator[InputBatch]:
    """The columns in `kinds`, at most `size` rows at a time, in memory that does not grow with the source.

    A `number` column is float64, and a `text` column is a Categorical of the cells as written, which an `Encoder`
    matches with its categories. Neither depends on `size` or on other rows. Only a workbook is held whole.
    A `code` column is `text`, but under a decimal comma its numbers are spelled as in training.
    `notes` gains what was skipped, and is complete after the last batch. An `InputError` can come at any batch.

    >>> for batch in read_batches(Path("new.csv"), encoder.kinds):  # doctest: +SKIP
    ...     x = encoder.transform(batch.frame)
    """
    fixed = {fold(name): kind for name, kind in kinds.items()}
    scan = Scan(source, options, fixed, set(fixed), [] if notes is None else notes)
    seen = 0
    for length, batch in scan:
        yield from input_batches(batch, pd.RangeIndex(seen, seen + length), kinds, size, scan.files[-1], scan.is_json)
        seen += length


def input_batches(
    batch: Mapping[str, Cells], rows: pd.Index, kinds: Mapping[str, ColumnKind], size: int, file: str, is_json: bool
) -> Iterator[InputBatch]:
    """Cells by folded name, read as `kinds` says, `size` rows at a time."""
    names = tuple(cells.name for cells in batch.values())
    for start in range(0, len(rows), size):
        index = rows[start : start + size]
        part = {key: cells.part(start, start + size) for key, cells in batch.items()}
        columns = {name: ColumnBuilder(name, kind) for name, kind in kinds.items()}
        for name, column in columns.items():
            if fold(name) in part:
                column.add(0, part[fold(name)])
        frame = pd.DataFrame({name: c.finish(len(index), []) for name, c in columns.items()}, index, copy=False)
        unreadable = {name: column.strays for name, column in columns.items() if column.strays}
        examples = {name: columns[name].stray for name in unreadable}
        written = {key: cells.written for key, cells in part.items()}
        yield InputBatch(frame, file, names, unreadable, examples, written, is_json)
