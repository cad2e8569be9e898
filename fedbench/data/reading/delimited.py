"""The rows of a delimited file, which Arrow parses a block of whole records at a time."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import TextIO

import numpy as np
import pyarrow as pa
from pyarrow import csv

from fedbench.data.reading.dialects import IGNORED, Dialect
from fedbench.data.reading.headers import data_rows, extent
from fedbench.data.reading.sheet import Batch, Reading, Sheet
from fedbench.data.reading.text import MAX_LINE, TextFile

BLOCK = 8 << 20  # characters
_SUMMARY_SIZE = 600  # nfdump's totals are shorter than this
_SUMMARY = re.compile(r"^Summary\W*(total flows|flows|\Z)", re.MULTILINE)
OPEN_QUOTE = re.compile(r'"(?:[^"]++|"")*+\Z')


def delimited_sheet(file: TextFile, dialect: Dialect) -> Sheet:
    def batches(reading: Reading) -> Iterator[Batch]:
        parser = _FileParser(file, dialect)
        return data_rows(parser.batches(), reading, parser.skipped)

    if dialect.missing:
        return Sheet(batches, dialect.delimiter, survey=False, points=True)
    if dialect.delimiter == ",":
        return Sheet(batches, ",", survey=file.quoted_commas)
    return Sheet(batches, dialect.delimiter, survey=dialect.delimiter == ";" or file.holds(r",|\.\d{3}\.\d{3}"))


class BlockParser:
    """Whole records to cells. Where they come from is up to a subclass."""

    def __init__(self, dialect: Dialect, reading: Reading) -> None:
        self.dialect, self.reading = dialect, reading
        self.skipped = Counter[str]()
        self.line = dialect.start  # the lines before the block
        self.named = extent(dialect.names) or len(dialect.names)  # a trailing delimiter need not be on every row
        self.width = len(dialect.names)
        # Plain text, and quoted cells that end where a cell can. A quote inside a cell is plain text.
        mark = re.escape(dialect.delimiter)
        quoted = rf'"(?:[^"\n]++|"")*+"|"(?:[^"]++|"")*+"(?= *(?:[{mark}\n]|\Z))'
        self.closed = re.compile(rf'(?:[^"]++|(?<=[^{mark}\n])"|{quoted})*+')

    def _batch(self, table: pa.Table) -> Batch:
        dialect, cells = self.dialect, [column.chunk(0) for column in table.combine_chunks().columns]
        return Batch(dialect.names, cells, dialect.text, not dialect.missing, dialect.meaning)

    def _table(self, block: str) -> tuple[pa.Table, int]:
        """The block's rows with a cell for each name, and its number of lines."""
        uneven: list[csv.InvalidRow] = []
        width = self.dialect.width
        table = self._parse(block, width, uneven)
        if width > self.width:
            self._check_surplus(table, block)
        table = self._fitted(table)
        one_line_each = '"' not in block and IGNORED not in block
        lines = len(table) + len(uneven) if one_line_each else block.count("\n")
        mended = {row.number - 1: self._mended(row, block) for row in uneven}
        kept = {place: text for place, text in mended.items() if text is not None}
        if kept:
            even = np.setdiff1d(np.arange(len(table) + len(uneven)), list(mended))
            others = self._parse("\n".join(kept.values()) + "\n", self.width, [])
            table = pa.concat_tables([table, others]).take(np.argsort(np.concatenate([even, list(kept)])))
        return table, lines

    def _parse(self, text: str, width: int, uneven: list[csv.InvalidRow]) -> pa.Table:
        def set_aside(row: csv.InvalidRow) -> str:
            uneven.append(row)
            return "skip"

        if IGNORED in text:
            text = text.replace(IGNORED + "\n", "").removesuffix(IGNORED)
        data, names = text.encode(), [str(place) for place in range(width)]
        if not data:
            return pa.table(dict.fromkeys(names, pa.array([], pa.string())))
        return csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
            csv.ParseOptions(
                delimiter=self.dialect.delimiter,
                quote_char='"' if self.dialect.quotes and '"' in text else False,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=self.dialect.missing or [""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=not self.dialect.missing,  # ARFF's '?' is a value
                check_utf8=False,
            ),
        )

    def _fitted(self, table: pa.Table) -> pa.Table:
        for place in range(table.num_columns, self.width):
            table = table.append_column(str(place), pa.nulls(len(table), pa.string()))
        return table.select(range(self.width))

    def _check_surplus(self, table: pa.Table, block: str) -> None:
        """Most rows are wider than the header, which is harmless only if they end in empty cells."""
        if any(cell.strip() for cells in table.columns[self.width :] for cell in cells.drop_null().to_pylist()):
            uneven: list[csv.InvalidRow] = []
            self._parse(block, self.width, uneven)
            for row in uneven:
                self._mended(row, block)

    def _mended(self, row: csv.InvalidRow, block: str) -> str | None:
        """A row with its empty last cells added or cut, or None if it is no row. Any other fault is rejected."""
        delimiter, count = self.dialect.delimiter, row.actual_columns
        if not row.text.strip(delimiter + ' \t"'):
            self.skipped["blank row"] += 1
            return None
        if self.named <= count <= self.width:
            return str(row.text + delimiter * (self.width - count))
        if count > self.width:
            found = re.search(rf'({re.escape(delimiter)} *("")?){{{count - self.width}}}\Z', row.text)
            if found:
                return str(row.text[: found.start()])
        elif row.text.startswith("#"):
            self.skipped["comment line"] += 1
            return None
        fix = "Put quotes around values that hold the delimiter" if count > self.width else "Complete the row"
        other = "" if self.dialect.missing else f" If the delimiter is not {delimiter!r}, set data.delimiter."
        self._reject(row, block, f"has {count} values where {self.named} are expected. {fix}, or remove it.{other}")
        return None

    def _reject(self, row: csv.InvalidRow, block: str, problem: str) -> None:
        line = self.line + block.count("\n", 0, max(f"\n{block}\n".find(f"\n{row.text}\n"), 0)) + 1
        raise self.reading.error(f"line {line} ({row.text[:60]!r}) {problem}")


class _FileParser(BlockParser):
    def __init__(self, file: TextFile, dialect: Dialect) -> None:
        super().__init__(dialect, file.reading)
        self.file = file

    def batches(self) -> Iterator[Batch]:
        with self.file.open() as stream:
            for _ in range(self.dialect.start):
                self.file.read(stream, 1)
            while block := self._next_block(stream):
                table, lines = self._table(block)
                if len(table):
                    yield self._batch(table)
                self.line += lines

    def _next_block(self, stream: TextIO) -> str:
        """Whole records. Arrow would let a quote that is not closed swallow the rows after it."""
        read = partial(self.file.read, stream)
        written = read(BLOCK)
        while _SUMMARY.search(written[-_SUMMARY_SIZE:]) and (more := read(1)):
            written += more
        while True:
            block = self.dialect.rewrite(written)
            found = self.closed.match(block) if self.dialect.quotes and '"' in block else None
            if found is None or found.end() == len(block):
                return block
            inside = len(block) - found.end()
            more = read(inside) if inside < MAX_LINE and OPEN_QUOTE.match(block, found.end()) else ""
            if not more:
                line = self.line + block.count("\n", 0, found.end()) + 1
                raise self.file.reading.error(f"line {line} opens a quote that is not closed. Close or remove it.")
            written += more
