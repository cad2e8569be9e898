"""A table's rows as lines of CSV or of JSON. Each line depends on its own row alone, and Arrow does the bulk."""

import json
from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

FORMULA = r"^\s*[=+@-]"
HARMLESS = r"^(-|[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?)$"  # the class -1 is only a number, and a dash no formula


def csv_header(table: pa.Table, delimiter: str) -> bytes:
    return (delimiter.join(_csv_cells(pa.array(table.column_names)).to_pylist()) + "\n").encode()


def csv_lines(table: pa.Table, delimiter: str) -> pa.Buffer:
    *cells, last = (_csv_cells(column.combine_chunks()).fill_null("") for column in table.columns)
    return _buffer(pc.binary_join_element_wise(*cells, pc.binary_join_element_wise(last, "", "\n"), delimiter))


def json_lines(table: pa.Table) -> pa.Buffer:
    parts: list[pa.Array | str] = []
    for name, column in zip(table.column_names, table.columns, strict=True):
        key = json.dumps(name, ensure_ascii=False)
        parts += [f"{',' if parts else '{'}{key}:", _json_cells(column.combine_chunks())]
    return _buffer(pc.binary_join_element_wise(*parts, "}\n", "", null_handling="replace", null_replacement="null"))


def _csv_cells(cells: pa.Array) -> pa.Array:
    if not _is_text(cells):
        return _spelled(cells)
    cells = cells.cast(pa.string())
    runs = pc.and_not(pc.match_substring_regex(cells, FORMULA), pc.match_substring_regex(cells, HARMLESS))
    cells = _changed(cells, runs, lambda text: f"'{text}")  # or a spreadsheet would run it
    return _changed(
        cells, pc.match_substring_regex(cells, '[,;"\t\r\n]'), lambda text: '"' + text.replace('"', '""') + '"'
    )


def _json_cells(cells: pa.Array) -> pa.Array:
    if not _is_text(cells):
        return pc.if_else(pc.is_finite(cells), _spelled(cells), None)  # JSON has no infinity
    cells = cells.cast(pa.string())
    special = pc.match_substring_regex(cells, r'["\\\x00-\x1f]')
    escaped = _changed(cells, special, lambda text: json.dumps(text, ensure_ascii=False)[1:-1])
    return pc.binary_join_element_wise('"', escaped, '"', "")


def _spelled(numbers: pa.Array) -> pa.Array:
    """Each distinct number once: finding its shortest digits is slow, and like flows get like scores."""
    distinct = pc.add(numbers, 0).dictionary_encode()  # adding 0 makes one of 0.0 and -0.0
    return distinct.dictionary.cast(pa.string()).take(distinct.indices)


def _is_text(cells: pa.Array) -> bool:
    return not (pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type))


def _changed(cells: pa.Array, where: pa.Array, change: Callable[[str], str]) -> pa.Array:
    where = where.fill_null(False)
    if not where.true_count:
        return cells
    return pc.replace_with_mask(cells, where, pa.array(map(change, cells.filter(where).to_pylist()), pa.string()))


def _buffer(lines: pa.Array) -> pa.Buffer:
    return pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0].as_buffer()
