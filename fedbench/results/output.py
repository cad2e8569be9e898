"""Where `predict` writes: a file in the format that its ending names, or a pipe."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from fedbench.core.errors import InputError
from fedbench.data.reading.folders import list_folder
from fedbench.results.text_rows import csv_header, csv_lines, json_lines

Write = Callable[[pd.DataFrame], None]
DELIMITERS = {".csv": ",", ".tsv": "\t"}
PLAIN_TEXT = re.compile(r"|\.(txt|out|log|dat|[\d_-]+)")  # endings that name no format, such as a date, get CSV
PARQUET = (".parquet", ".pq")
GROUP_ROWS, GROUP_BATCHES = 10_000, 1000  # either fills one of its row groups
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
JSON_LINES = (".jsonl", ".ndjson")
STANDARD_OUTPUT = ("-", *(f"-{ending}" for ending in (*DELIMITERS, *JSON_LINES)))


def check_not_input(out: Path, source: Path | int) -> None:
    """`source` is a path, or the descriptor of an open file."""
    if not out.exists():
        return
    if not out.is_file():
        raise InputError(f"--out is '{out}', which is {'a folder' if out.is_dir() else 'no file'}. Name a new file.")
    if isinstance(source, int):
        if os.path.samestat(out.stat(), os.fstat(source)):
            raise InputError(f"--out is '{out}', which is the input. Name a new file.")
        return
    source = source.expanduser()
    inputs = [source]
    if source.is_dir():
        inputs = [source / name for name in list_folder(source)]  # read or not, they are the user's data
    if any(path.exists() and out.samefile(path) for path in inputs):
        part, fix = ("part of ", "a file outside its folder") if source.is_dir() else ("", "a new file")
        raise InputError(f"--out is '{out}', which is {part}the input. Name {fix}.")


def check_holds_nothing(out: Path) -> None:
    """A pipe hides where a stream comes from, so the file could be its source, or the alarms of an earlier one."""
    if out.is_file() and out.stat().st_size:
        raise InputError(
            f"--out is '{out}', which is not empty, and a stream replaces no file. "
            "Name a new file, or add to a text file with `--out - >> FILE`."
        )


@contextmanager
def pipe_writer(pipe: IO[bytes], name: str, input_is_json: Callable[[], bool]) -> Iterator[Write]:
    """`name` is one of `STANDARD_OUTPUT`. Without an ending, JSON lines are answered in kind, and all else in CSV."""
    yield _on_first_rows(lambda: _text(pipe, name[1:] or (".jsonl" if input_is_json() else ".csv")))


@contextmanager
def table_writer(out: Path, in_place: bool = False) -> Iterator[Write]:
    """Writes batches of scored rows. The file appears only when complete, so a failure leaves an earlier one whole.

    A stream has no such moment. `in_place` starts a new or empty file at the first rows, and keeps what is written.
    """
    ending, compression = _format_of(out)
    out = out.resolve()  # a link is written through, not replaced
    partial = out.with_name(f".{uuid4().hex}.partial")

    def opened() -> Write:
        if in_place:
            check_holds_nothing(out)  # it may have been filled while the stream was silent
        path = partial.replace(out) if in_place else partial
        stream = closing.enter_context(pa.output_stream(path, compression))
        return _ParquetFile(stream, closing).write if ending in PARQUET else _text(stream, ending)

    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        partial.touch()
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot write '{out}': {error.strerror}. Give --out another path.") from None
    try:
        with ExitStack() as closing:
            yield _on_first_rows(opened)
        if not in_place:
            partial.replace(out)
    finally:
        partial.unlink(missing_ok=True)


def _format_of(out: Path) -> tuple[str, str | None]:
    compression = COMPRESSIONS.get(out.suffix.lower())
    ending = Path(out.stem if compression else out.name).suffix.lower()
    if PLAIN_TEXT.fullmatch(ending):
        ending = ".csv"
    if ending not in (*DELIMITERS, *JSON_LINES) and (compression or ending not in PARQUET):
        raise InputError(
            f"--out is '{out}', a format that predict does not write. "
            "End it in .csv, .tsv, .jsonl or .parquet. The first three may be followed by .gz, .bz2 or .zst."
        )
    return ending, compression


def _on_first_rows(opened: Callable[[], Write]) -> Write:
    writer = cache(opened)
    return lambda frame: writer()(frame)


class _ParquetFile:
    """Batches are gathered, since the writer keeps a record of each row group in memory."""

    def __init__(self, stream: pa.NativeFile, closing: ExitStack) -> None:
        self.stream, self.closing = stream, closing
        self.writer: Any = None
        self.held: list[pa.Table] = []

    def write(self, frame: pd.DataFrame) -> None:
        table = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)
        if self.writer is None:
            self.writer = parquet.ParquetWriter(self.stream, table.schema, use_dictionary=["predicted"])
            self.closing.enter_context(self.writer)
            self.closing.callback(self._flush)
        self.held.append(table)
        if len(self.held) >= GROUP_BATCHES or sum(map(len, self.held)) >= GROUP_ROWS:
            self._flush()

    def _flush(self) -> None:
        held, self.held = self.held, []
        if held:
            self.writer.write_table(pa.concat_tables(held))


def _text(stream: IO[bytes], ending: str) -> Write:
    needs_header = ending in DELIMITERS

    def write(frame: pd.DataFrame) -> None:
        nonlocal needs_header
        table = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)
        if needs_header:
            stream.write(csv_header(table, DELIMITERS[ending]))
            needs_header = False
        stream.write(csv_lines(table, DELIMITERS[ending]) if ending in DELIMITERS else json_lines(table))
        stream.flush()

    return write
