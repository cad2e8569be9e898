"""Join the batches of one or more files into a table."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fedbench.core.arrays import Ints
from fedbench.core.errors import InputError
from fedbench.data.reading.cells import fold, keys, tidy
from fedbench.data.reading.columns import Column
from fedbench.data.reading.decimals import Decimals
from fedbench.data.reading.files import open_tables, table_files
from fedbench.data.reading.records import read_frame
from fedbench.data.reading.sheet import Batch, Reading


@dataclass(frozen=True)
class InputTable:
    """Rows indexed by their number in the source. A column is float64 or a Categorical of str."""

    frame: pd.DataFrame
    files: tuple[str, ...]
    file: Ints  # each row's index into `files`
    file_columns: tuple[tuple[str, ...], ...]  # all of each file's columns, spelled as in `frame`
    digest: str  # of the whole source, whichever rows and columns were kept
    notes: tuple[str, ...]  # sentences for the user: what was skipped or coerced


def read_table(
    source: Path | pd.DataFrame,
    *,
    header: bool = True,
    decimal: Literal[".", ","] | None = None,
    raw: bool = False,
    rows: Ints | None = None,
    columns: Sequence[str] | None = None,
) -> InputTable:
    """Read a file, a folder of files or a DataFrame.

    `rows` (sorted) and `columns` keep only those, batch by batch. `raw` keeps every cell as it is spelled.
    """
    joiner = _Joiner(decimal, raw, rows, None if columns is None else {fold(name) for name in columns})
    if isinstance(source, pd.DataFrame):
        reading = Reading("DataFrame", header, joiner.notes)
        digest = hashlib.sha256()
        joiner.add(reading.name, reading, _hashed(read_frame(source, reading), digest))
        return joiner.finish(digest.hexdigest())
    source = Path(source).expanduser()
    paths = _paths(source)
    for path in paths:
        for table in open_tables(path, path.name, Reading(str(path), header, joiner.notes)):
            joiner.add(*table)
    if not source.is_dir():
        return joiner.finish(_digest(source))
    listing = "".join(f"{_digest(path)}  {path.name}\n" for path in paths)
    return joiner.finish(hashlib.sha256(listing.encode(errors="surrogateescape")).hexdigest())


def _paths(source: Path) -> list[Path]:
    if source.is_file():
        return [source]
    if not source.is_dir():
        problem = "it is a pipe or a device. Save it to a file" if source.exists() else "it does not exist"
        raise InputError(f"{source}: {problem}. Give the path of a table, or of a folder of tables.")
    if paths := table_files(source):
        return paths
    raise InputError(f"{source}: no CSV, Parquet, xlsx or JSON lines file is directly in it. Give one, or its folder.")


def _digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _hashed(batches: Iterable[Batch], digest: "hashlib._Hash") -> Iterator[Batch]:
    for batch in batches:
        digest.update(repr(batch.names).encode())
        for cells in batch.cells:
            digest.update(pd.util.hash_array(cells.to_numpy(zero_copy_only=False)).tobytes())
        yield batch


def _unique(names: Sequence[str], header: bool) -> list[str]:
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
    return bool(pc.all(pc.equal(keys(cells.cast(pa.string())), ""), min_count=0).as_py())


@dataclass
class _Joiner:
    decimal: str | None
    raw: bool
    rows: Ints | None
    wanted: set[str] | None
    notes: list[str] = field(default_factory=list)
    columns: dict[str, Column] = field(default_factory=dict)  # by folded name
    files: list[tuple[str, tuple[str, ...], int]] = field(default_factory=list)  # name, columns, rows kept
    seen: int = 0
    kept: int = 0

    def add(self, name: str, reading: Reading, batches: Iterable[Batch]) -> None:
        decimals = Decimals(reading, self.decimal)
        seen, kept = self.seen, self.kept
        present: dict[int, str] = {}
        for batch in batches:
            if not self.raw:
                decimals.learn(batch)
            for place, title in enumerate(_unique(batch.names, reading.header)):
                if place in present or batch.names[place].strip() or not _is_blank(batch.cells[place]):
                    present[place] = fold(title)
                    self.columns.setdefault(fold(title), Column(title))
            self._store(batch, present, decimals)
        if self.seen == seen:
            raise reading.error("it has no data rows. Give a file with at least one.")
        reading.check_width(len(self.columns))
        self.files.append((name, tuple(present[place] for place in sorted(present)), self.kept - kept))

    def _store(self, batch: Batch, present: dict[int, str], decimals: Decimals) -> None:
        chosen = None
        if self.rows is not None:
            first, last = np.searchsorted(self.rows, [self.seen, self.seen + len(batch)])
            chosen = self.rows[first:last] - self.seen
        for place, key in present.items():
            if self.wanted is None or key in self.wanted:
                cells = batch.cells[place] if chosen is None else batch.cells[place].take(chosen)
                if self.raw:
                    self.columns[key].add_raw(self.kept, cells)
                else:
                    self.columns[key].add(self.kept, cells, decimals.of(place))
        self.seen += len(batch)
        self.kept += len(batch) if chosen is None else len(chosen)

    def finish(self, digest: str) -> InputTable:
        files, file_keys, sizes = zip(*self.files, strict=True)
        file_columns = tuple(tuple(self.columns[key].name for key in own) for own in file_keys)
        data = {}
        for key in dict.fromkeys(key for own in file_keys for key in own):
            column = self.columns.pop(key)  # frees a text column's buffers before the next one is built
            if self.wanted is None or key in self.wanted:
                data[column.name] = column.finish_raw(self.kept) if self.raw else column.finish(self.kept, self.notes)
        index = pd.RangeIndex(self.kept) if self.rows is None else pd.Index(self.rows[: self.kept])
        file = np.repeat(np.arange(len(files), dtype=np.int64), sizes)
        return InputTable(pd.DataFrame(data, index, copy=False), files, file, file_columns, digest, tuple(self.notes))
