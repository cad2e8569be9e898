"""Delimited text and Zeek logs.

Arrow parses each block in which every line is one full row. Python's slower `csv` takes the other blocks,
because it can tell a harmless oddity from a broken row, and name the line.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from io import StringIO
from itertools import chain, takewhile
from typing import TextIO

import pyarrow as pa
from pyarrow import csv as arrow_csv

from fedbench.core.errors import InputError
from fedbench.data.reading.sheet import (
    HEAD_ROWS,
    Batch,
    Reading,
    data_rows,
    extent,
    filled,
    find_start,
    to_cells,
)

BLOCK = 8 << 20  # characters
MAX_LINE = 16 << 20
_DELIMITERS = "\t;|,"  # the comma comes last and loses ties, since it also occurs inside numbers


def read_block(stream: TextIO, reading: Reading) -> str:
    """The next whole lines, or "" at the end."""
    block, rest = stream.read(BLOCK), stream.readline(MAX_LINE)
    if len(rest) == MAX_LINE:
        raise reading.error(f"a line is longer than {MAX_LINE >> 20} MB. Put each record on its own line.")
    if "\0" in block or "\0" in rest:
        raise reading.error("it holds binary data, so it is damaged or not a table. Export it again as CSV.")
    return block + rest


def read_delimited(block: str, stream: TextIO, reading: Reading) -> Iterator[Batch]:
    """The batches of a file whose first block has been read already."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    head = block.split("\n", HEAD_ROWS)[:HEAD_ROWS]
    parser = _zeek_parser(head, reading) or _text_parser(head, reading)
    body = "".join(block.split("\n", parser.line)[parser.line :])
    return data_rows(parser.batches(body, stream), reading, parser.skipped)


@dataclass
class _Parser:
    reading: Reading
    names: list[str]
    delimiter: str
    line: int  # lines read so far
    zeek: bool = False
    spaced: bool = False  # IoT-23 appends its labels to Zeek's columns with three spaces
    skipped: Counter[str] = field(default_factory=Counter)

    def batches(self, block: str, stream: TextIO) -> Iterator[Batch]:
        marks = "" if self.zeek else ".," if self.delimiter == ";" else "."
        while True:
            block = block.replace("   ", "\t") if self.spaced else block
            if self.zeek and self.delimiter != ",":  # a comma joins a set's members, and 80,443 is no number
                block = block.replace(",", " | ")
            cells = self._quickly(block) or to_cells(list(self._carefully(block, stream)), len(self.names))
            yield Batch(self.names, cells, marks, grouped=self.delimiter == ",")
            if not (block := read_block(stream, self.reading)):
                return

    def _quickly(self, block: str) -> list[pa.Array] | None:
        quoted = not self.zeek and '"' in block
        if self.delimiter == " " or (quoted and (block.count('"') % 2 or self._pads_quotes(block))):
            return None
        data, names = block.encode(), [str(place) for place in range(len(self.names))]
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(data),
                arrow_csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
                arrow_csv.ParseOptions(
                    delimiter=self.delimiter, quote_char='"' if quoted else False, ignore_empty_lines=False
                ),
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            return None
        if quoted and len(table) != block.count("\n") + (not block.endswith("\n")):
            return None
        self.line += len(table)
        return [column.chunk(0) for column in table.combine_chunks().columns]

    def _pads_quotes(self, block: str) -> bool:
        return f'{self.delimiter} "' in block

    def _carefully(self, block: str, stream: TextIO) -> Iterator[list[str]]:
        lines = list(StringIO(block))
        end, padded = self.line + len(lines), self._pads_quotes(block)
        record: list[str] = []

        def feed() -> Iterator[str]:
            for line in chain(lines, stream):  # a quoted line break can run past the block's end
                record.append(line)
                yield line
            record.append("")  # only an open quote asks for more

        rows = _split(feed(), self.delimiter, quotes=not self.zeek, padded=padded)
        while self.line < end:
            try:
                row = next(rows)
                if len(record) > 1:
                    list(csv.reader(record, delimiter=self.delimiter, skipinitialspace=True, strict=True))
            except csv.Error:
                raise self._error("opens a quote that is not closed. Close or remove it.") from None
            if self._is_data(row):
                yield (row + [""] * (len(self.names) - len(row)))[: len(self.names)]
            self.line += len(record)
            record.clear()

    def _is_data(self, row: list[str]) -> bool:
        width = len(self.names)
        if self.zeek and row and row[0].startswith("#"):
            if row[0] == "#fields" and row[1:] != self.names:
                raise self._error("starts a log with other fields. Save each log as its own file.")
            return False
        named = extent(self.names) or width  # a header's trailing delimiter need not be on every row
        if not filled(row) or (extent(row) <= width and len(row) >= named):
            return True
        if row[0].startswith("#") and len(row) < named:
            self.skipped["comment line"] += 1
            return False
        fix = "Put quotes around values that hold the delimiter" if len(row) > width else "Complete the row"
        shown = self.delimiter.join(row)[:60]
        raise self._error(f"({shown!r}) has {len(row)} values where {named} are expected. {fix}, or remove it.")

    def _error(self, problem: str) -> InputError:
        return self.reading.error(f"line {self.line + 1} {problem}")


def _split(lines: Iterable[str], delimiter: str, *, quotes: bool = True, padded: bool = True) -> Iterator[list[str]]:
    return csv.reader(
        lines,
        delimiter=delimiter,
        skipinitialspace=padded or delimiter == " ",
        quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
    )


def _zeek_parser(head: list[str], reading: Reading) -> _Parser | None:
    comments = list(takewhile(lambda line: line.startswith("#"), head))
    fields = next((line for line in comments if re.match(r"#fields\W", line)), None)
    if fields is None:
        return None
    delimiter = fields[len("#fields")]
    names = fields.replace("   ", "\t").split(delimiter)[1:]
    reading.check_width(len(names))
    return _Parser(reading, names, delimiter, len(comments), zeek=True, spaced="   " in fields)


def _text_parser(head: list[str], reading: Reading) -> _Parser:
    declared = re.fullmatch(r'"?sep=([^"\w])"?[,;\t ]*', head[0], re.IGNORECASE)
    if declared:
        head = ["", *head[1:]]
    delimiter = declared[1] if declared and declared[1].isascii() else _guess_delimiter(head)
    reader = csv.reader([line + "\n" for line in head], delimiter=delimiter, skipinitialspace=True)
    rows, ends = zip(*((row, reader.line_num) for row in reader), strict=True)
    names, start = find_start(rows, reading)
    return _Parser(reading, names, delimiter, ends[start - 1] if start else 0)


def _guess_delimiter(head: list[str]) -> str:
    """The delimiter that splits the most rows into one same number of cells."""

    def agreement(delimiter: str) -> float:
        widths = Counter(len(row) for row in _split(head, delimiter) if filled(row))
        return max((count for width, count in widths.items() if width > 1), default=0) / max(widths.total(), 1)

    best = max(_DELIMITERS, key=agreement)
    if agreement(best) > 0:
        return best
    return " " if agreement(" ") > 0.9 else ","
