"""Walk through a source's files, and give each batch's cells under their columns' names."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fedbench.core.errors import InputError
from fedbench.data.reading.cells import fold, keys, tidy
from fedbench.data.reading.columns import Cells
from fedbench.data.reading.decimals import decimal_marks
from fedbench.data.reading.files import TableEntry, file_digest, open_tables, reported
from fedbench.data.reading.folders import list_folder, note_left_out, partition_values, path_values, tables_among
from fedbench.data.reading.records import frame_sheet
from fedbench.data.reading.sheet import Batch, ColumnKind, Reading, ReadOptions, Sheet

_FORMATS = "CSV, Parquet, xlsx, ARFF or JSON lines"
_NO_ROWS = "it has no data rows. Give a file with at least one."


@dataclass
class Scan:
    """One pass over a source. `kinds` and `wanted` are by folded name, and `wanted` is None for every column."""

    source: Path | pd.DataFrame
    options: ReadOptions
    kinds: Mapping[str, ColumnKind]
    wanted: set[str] | None
    notes: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)  # those met so far
    paths: dict[str, Path] = field(default_factory=dict)  # the files on disk that gave rows
    content: "hashlib._Hash" = field(default_factory=hashlib.sha256)  # a DataFrame's
    is_json: bool = False  # whether the last of `files` is JSON lines

    def __iter__(self) -> Iterator[tuple[int, dict[str, Cells]]]:
        """Each batch's number of rows, and all its columns by folded name. Its file is the last of `files`."""
        if isinstance(self.source, pd.DataFrame):
            reading = Reading("DataFrame", self.options, self.notes)
            yield from self._batches("DataFrame", frame_sheet(self.source), reading, {})
            return
        self.source = Path(self.source).expanduser()
        whole, template = Reading(str(self.source), self.options, self.notes), self.options.get("path")
        unfit, empty, copies = [], [], []
        paths = _paths(self.source, whole)
        for name, path in paths.items():
            entries = 0
            for entry in open_tables(name, paths, replace(whole, name=str(path))):
                entries += 1
                if entry.is_copy:
                    copies.append(entry.name)
                    continue
                if template and path_values(template, entry.place) is None:
                    unfit.append(entry.place)
                    continue
                with reported(entry.reading):
                    sheet = entry.sheet()
                    if sheet.empty_part:
                        empty.append(entry.name)
                        continue
                    self.paths[name] = path
                    yield from self._batches(entry.name, sheet, entry.reading, _constants(entry, template))
            if not entries:
                whole.not_read([name], "The archive holds no table.")
        whole.not_read(copies, "Their unpacked copies were read.")
        whole.not_read(unfit, "They do not fit data.path.")
        whole.not_read(empty, "They have no rows.")
        if not self.files:
            raise _nothing_read(whole, unfit, empty)

    def digest(self) -> str:
        """Of the whole source. A folder of one file has that file's, which users can check against its publisher's."""
        if isinstance(self.source, pd.DataFrame):
            return self.content.hexdigest()
        digests = {name: file_digest(path) for name, path in self.paths.items()}
        if len(digests) == 1 and not self.options.get("path") and "/" not in next(iter(digests)):
            return next(iter(digests.values()))
        listing = "".join(f"{digest}  {name}\n" for name, digest in digests.items())
        return hashlib.sha256(listing.encode(errors="surrogateescape")).hexdigest()

    def _batches(
        self, name: str, sheet: Sheet, reading: Reading, constants: Mapping[str, tuple[str | None, bool]]
    ) -> Iterator[tuple[int, dict[str, Cells]]]:
        def kind(place: int, title: str) -> ColumnKind | None:
            key = fold(title) if reading.header else str(place)
            return self.kinds.get(key) if self.wanted is None or key in self.wanted else "text"

        mark = decimal_marks(sheet, reading, kind)
        self.files.append(name)
        self.is_json = sheet.is_json
        present, rows = set[int](), 0
        for batch in sheet.batches(reading):
            if isinstance(self.source, pd.DataFrame):
                self._hash(batch)
            columns = {}
            for key, cells in named_cells(batch, reading.header, mark, sheet.points).items():
                if cells.place in present or batch.names[cells.place].strip() or not _is_blank(cells.values):
                    present.add(cells.place)
                    columns[key] = cells
            for place, (title, (value, text)) in enumerate(constants.items(), len(batch.names)):
                if fold(title) in columns and text:
                    raise reading.error(f"it has a column '{title}' already. Use another name in data.path.")
                repeated = pa.repeat(pa.scalar(value, pa.string()), len(batch))
                columns.setdefault(fold(title), Cells(title, repeated, ".", text, not text, place, repeated))
            rows += len(batch)
            yield len(batch), columns
        if not rows:
            raise reading.error(_NO_ROWS)

    def _hash(self, batch: Batch) -> None:
        self.content.update(repr(batch.names).encode())
        for cells in batch.cells:
            self.content.update(pd.util.hash_array(cells.to_numpy(zero_copy_only=False)).tobytes())


def named_cells(batch: Batch, header: bool, mark: Callable[[int], str], points: bool) -> dict[str, Cells]:
    """A batch's columns by folded name. `mark` gives a place's decimal mark, and `points` is as in `Sheet`."""
    columns = {}
    for place, title in enumerate(unique_names(batch.names, header)):
        declared, written = place in batch.text, batch.cells[place]
        decimal = mark(place) if declared or not points else "."
        columns[fold(title)] = Cells(title, batch.meaning(written), decimal, declared, batch.markers, place, written)
    return columns


def _paths(source: Path, reading: Reading) -> dict[str, Path]:
    if source.is_file():
        return {source.name: source}
    if not source.is_dir():
        problem = "it is a pipe or a device. Save it to a file" if source.exists() else "it does not exist"
        raise reading.error(f"{problem}. Give the path of a table, or of a folder of tables.")
    names = list(list_folder(source))
    tables = [name for name in tables_among(names, bool(reading.options.get("path"))) if (source / name).is_file()]
    deeper = sorted(set(tables_among(names, deep=True)) - set(tables))
    advice = "To read subfolders, set data.path, as in data.path='{site}/{label}.csv' or data.path='*/*.csv'."
    if not tables:
        found = f"It holds {(deeper or sorted(names))[0]}. " if names else ""
        fix = advice if deeper else "Give one, or unpack any rar or 7z archive."
        raise reading.error(f"no {_FORMATS} file is directly in it. {found}{fix}")
    reading.not_read(deeper, advice)
    note_left_out(names, tables + deeper, reading)
    return {name: source / name for name in tables}


def _nothing_read(reading: Reading, unfit: list[str], empty: list[str]) -> InputError:
    if unfit:
        return reading.error(f"no file fits data.path='{reading.options['path']}'. It holds '{unfit[0]}'.")
    if empty:
        return reading.error(_NO_ROWS)
    return reading.error(f"the archive holds no table. Give a {_FORMATS} file.")


def _constants(entry: TableEntry, template: str | None) -> dict[str, tuple[str | None, bool]]:
    """The columns in a file's path: each one's value, and whether it is text whatever it looks like."""
    named = (path_values(template, entry.place) if template else None) or {}
    partitions = {name: (value, False) for name, value in partition_values(entry.place).items()}
    return partitions | {name: (value, True) for name, value in named.items()}


def unique_names(names: Sequence[str], header: bool) -> list[str]:
    """Names made tidy and distinct, in the way that pandas does it."""
    if not header:
        return [str(place) for place in range(len(names))]
    names = [tidy(name) or f"Unnamed: {place}" for place, name in enumerate(names)]
    taken = {fold(name) for name in names}
    unique: dict[str, str] = {}
    for name in names:
        if fold(name) in unique:
            name = next(f"{name}.{n}" for n in count(1) if fold(f"{name}.{n}") not in taken)
            taken.add(fold(name))
        unique[fold(name)] = name
    return list(unique.values())


def _is_blank(cells: pa.Array) -> bool:
    if pa.types.is_struct(cells.type):  # numbers among strings
        return False
    return bool(pc.all(pc.equal(keys(cells.cast(pa.string())), ""), min_count=0).as_py())
