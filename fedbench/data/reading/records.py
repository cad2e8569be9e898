"""Formats whose values have types: DataFrames, Parquet, JSON lines and Excel workbooks."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import partial
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fedbench.data.reading.cells import EITHER_WAY, spell
from fedbench.data.reading.headers import Row, data_rows, filled, find_header
from fedbench.data.reading.sheet import HEAD_ROWS, Batch, Opener, Reading, Sheet
from fedbench.data.reading.text import TextFile

BATCH_CELLS = 2_000_000
JSON_BLOCK = 4 << 20  # characters
NOT_AN_OBJECT = (
    "is not a whole JSON object. Put one complete object on each line (`jq -c '.[]'` does that to an array)."
)
Value = str | bytes | None  # bytes are a number or a boolean, as written, but apart from strings
Record = dict[str, Value]
_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_JSON = json.JSONDecoder(parse_float=str.encode, parse_int=str.encode, parse_constant=str.encode)
_FINISHED = frozenset((str, bytes, type(None)))  # the types that need no flattening


def frame_sheet(frame: pd.DataFrame) -> Sheet:
    return Sheet(partial(_read_frame, frame), survey=not all(map(pd.api.types.is_numeric_dtype, frame.dtypes)))


def _read_frame(frame: pd.DataFrame, reading: Reading) -> Iterator[Batch]:
    reading.check_width(frame.shape[1])
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)  # a named index is data, as it is in Parquet
    names = [".".join(filter(None, map(str, n))) if isinstance(n, tuple) else str(n) for n in frame.columns]
    step = _batch_rows(len(names))
    for start in range(0, len(frame), step):
        yield Batch(names, [_from_series(series) for _, series in frame.iloc[start : start + step].items()])


def _from_series(series: pd.Series) -> pa.Array:
    try:
        cells = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # objects of mixed types
        return pa.array([_text(value) for value in series], pa.string())
    if isinstance(cells.type, pa.ExtensionType):  # periods and intervals
        return pa.array([_text(value) for value in series], pa.string())
    return _simple(cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells)


def parquet_sheet(content: Opener, reading: Reading) -> Sheet:
    from pyarrow.parquet import ParquetFile, read_metadata

    with content() as stream:
        about = read_metadata(stream)
    reading.check_width(about.num_columns)
    reading.check_size(8 * about.num_rows * about.num_columns)

    def batches(reading: Reading) -> Iterator[Batch]:
        with content() as stream:
            file = ParquetFile(stream, pre_buffer=False)
            names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
            for batch in file.iter_batches(_batch_rows(len(names)), columns=names, use_threads=False):
                table = pa.Table.from_batches([batch])
                while any(pa.types.is_struct(field.type) for field in table.schema):
                    table = table.flatten()
                cells = [_simple(column.combine_chunks()) for column in table.columns]
                text = frozenset(place for place, each in enumerate(cells) if pa.types.is_string(each.type))
                yield Batch(table.column_names, cells, text)

    has_text = any(about.schema.column(k).physical_type == "BYTE_ARRAY" for k in range(about.num_columns))
    return Sheet(batches, survey=has_text, empty_part=not about.num_rows)


def _batch_rows(columns: int) -> int:
    return BATCH_CELLS // max(columns, 1)


def _simple(cells: pa.Array) -> pa.Array:
    """Any Arrow array as numbers or strings."""
    kind = cells.type
    if pa.types.is_dictionary(kind):
        return _simple(cells.dictionary_decode())
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        return cells
    if pa.types.is_string(kind) or pa.types.is_large_string(kind):
        return cells.cast(pa.string())
    if pa.types.is_decimal(kind):
        return cells.cast(pa.string()).cast(pa.float64())  # the direct cast rounds differently from text
    if pa.types.is_duration(kind):
        return pc.divide(cells.cast(pa.int64()).cast(pa.float64(), safe=False), _PER_SECOND[kind.unit])
    if pa.types.is_timestamp(kind):
        return pc.replace_substring_regex(cells.cast(pa.string()), r"\.0+(\D|$)", r"\1")
    return pa.array([_text(value) for value in cells.to_pylist()], pa.string())


def _text(value: Any) -> str:
    """A Python value as a CSV file would hold it."""
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        text = spell(float(value))
        return text + "0" if re.fullmatch(EITHER_WAY["."], text) else text  # a number cell is never in doubt
    if isinstance(value, timedelta):
        return _text(value.total_seconds())
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, list | np.ndarray):
        return " | ".join(map(_text, value))  # with commas or spaces, [80, 443] would pass for a number
    return "" if value is None else str(value)


def json_sheet(file: TextFile) -> Sheet:
    return Sheet(partial(_read_json_lines, file), ",", survey=file.quoted_commas, points=True, is_json=True)


def _read_json_lines(file: TextFile, reading: Reading) -> Iterator[Batch]:
    line = 0
    names: dict[str, None] = {}
    with file.open() as stream:
        while block := file.read(stream, JSON_BLOCK):
            records = []
            for text in block.removesuffix("\n").split("\n"):
                line += 1
                if text.strip():
                    records.append(_sound_record(text, line, reading))
            names |= {name: None for record in records for name in record}
            reading.check_width(len(names))
            step = _batch_rows(len(names))
            for start in range(0, len(records), step):
                yield json_batch(records[start : start + step], list(names))


def json_batch(records: Sequence[Record], names: Sequence[str]) -> Batch:
    columns = [[record.get(name) or None for record in records] for name in names]
    types = [set(map(type, cells)) for cells in columns]
    strings = frozenset(place for place, found in enumerate(types) if str in found)
    return Batch(names, list(map(_json_cells, columns, types)), strings)


def _json_cells(cells: list[Value], types: set[type]) -> pa.Array:
    if not types >= {bytes, str}:
        return pa.array(cells, pa.string())
    parts = [pa.array([cell if type(cell) is kind else None for cell in cells], pa.string()) for kind in (bytes, str)]
    return pa.StructArray.from_arrays(parts, ["numbers", "strings"])


def json_record(text: str) -> Record | None:
    """A line's values by their dotted names, or None if it is no JSON object."""
    try:
        record = _JSON.decode(text.lstrip("\ufeff"))
        if "\\ud" in text or "\\uD" in text:
            json.dumps(record, ensure_ascii=False, default=bytes.decode).encode()  # half of a surrogate pair is no text
        if not isinstance(record, dict):
            return None
        return record if _FINISHED.issuperset(map(type, record.values())) else dict(_flatten(record, ""))
    except (ValueError, RecursionError):
        return None


def _sound_record(text: str, line: int, reading: Reading) -> Record:
    record = json_record(text)
    if record is None:
        raise reading.error(f"line {line} ({text.strip()[:60]!r}) {NOT_AN_OBJECT}")
    return record


def _flatten(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, Value]]:
    for key, value in record.items():
        if type(value) in _FINISHED:
            yield prefix + key, value
        elif isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        elif isinstance(value, list):
            yield prefix + key, _text(_without_bytes(value))
        else:
            yield prefix + key, b"true" if value else b"false"


def _without_bytes(value: Any) -> Any:
    """An object in a list is kept as its text, which must not show how its numbers were held."""
    if isinstance(value, dict):
        return {key: _without_bytes(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_without_bytes, value))
    return value.decode() if isinstance(value, bytes) else value


def workbook_sheet(content: Opener, reading: Reading) -> Sheet:
    with content() as stream:
        rows = _only_table(stream, reading)
    names, start = find_header(rows[:HEAD_ROWS], reading, lambda first: _worded_rows(rows, first))
    cells = [pa.array([row[place] or None for row in rows[start:]], pa.string()) for place in range(len(names))]
    return Sheet(lambda reading: data_rows([Batch(names, cells)], reading, Counter()))


def _worded_rows(rows: Sequence[Row], first: Row) -> Iterator[tuple[str, Row]]:
    start = rows.index(first) + 1
    for number, row in enumerate(rows[start:], start + 1):
        if not any(cell[:1].isdigit() for cell in row):
            yield f"row {number}", row


def _only_table(stream: IO[bytes], reading: Reading) -> list[Row]:
    """The rows of the one visible sheet that holds a table."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(stream)
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = {name: book.get_sheet_by_name(name).to_python() for name in visible}
    except CalamineError as error:
        raise reading.error(
            f"it is not a readable workbook ({error}). Save it again as xlsx or CSV, without a password."
        ) from None
    # Cover pages and notes have one cell on a row, and tables have several.
    tables = [name for name, rows in sheets.items() if _is_table(rows)]
    tables = tables or [name for name, rows in sheets.items() if rows]
    if len(tables) > 1:
        raise reading.error(
            f"several sheets hold a table ({', '.join(tables)}). "
            "Delete or hide the others, or save the one that you want as its own file."
        )
    reading.skipped(len(book.sheet_names) - 1, "sheet", " with no visible table")
    return [[_text(cell) for cell in row] for name in tables for row in sheets[name]]


def _is_table(rows: Sequence[Sequence[Any]]) -> bool:
    return sum(filled([_text(cell) for cell in row]) > 1 for row in rows[:HEAD_ROWS]) > 1
