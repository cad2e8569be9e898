"""Delimited lines under one header. A line that a file would be refused for is set aside."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pyarrow import csv

from fedbench.core.arrays import Ints
from fedbench.data.reading.delimited import OPEN_QUOTE, BlockParser
from fedbench.data.reading.dialects import Dialect
from fedbench.data.reading.headers import blank_rows, extent
from fedbench.data.reading.sheet import Batch, Reading
from fedbench.data.reading.stream.headers import split
from fedbench.data.reading.stream.skips import BadLines
from fedbench.data.reading.text import MAX_LINE

MOST_QUOTED_LINES = 100  # of one record


class LineParser(BlockParser):
    def __init__(self, dialect: Dialect, reading: Reading, bad: BadLines) -> None:
        super().__init__(dialect, reading)
        self.bad, self.is_zeek = bad, not dialect.quotes
        self.records: list[str] = []
        self.numbers: list[int] = []  # each record's first line
        self.left_out: list[int] = []  # the places of the records that are no rows
        self.open: tuple[int, str] | None = None  # a record whose quote is open, and its first line
        self.has_comments = False
        self.first_cells = 0  # of its first sound row

    def add_plain(self, first: int, lines: Sequence[str]) -> None:
        """Consecutive lines without quotes or binary data."""
        self.records += lines
        self.numbers += range(first, first + len(lines))

    def add(self, number: int, record: str) -> None:
        if "\0" in record:
            self.bad.add(number, record, "holds binary data.")
        elif '"' not in record or self.is_zeek or self._is_closed(record):
            self.records.append(record)
            self.numbers.append(number)
        else:
            self.open = number, record
            if not self._may_close(record):
                self.give_up_quote()

    def cells(self, record: str) -> list[str]:
        if self.is_zeek:
            return self.dialect.rewrite(record).split(self.dialect.delimiter)
        return split(record, self.dialect.delimiter, self.reading)

    def fits(self, record: str) -> bool:
        """Whether it has a value for each column, and none beyond."""
        cells = self.cells(record)
        return len(cells) >= self.named and extent(cells) <= self.width

    def usual_cells(self) -> int:
        """The cells of its rows, which are more than the header's if they end in a spare delimiter."""
        self._measure_first_row()
        return self.first_cells or self.width

    def is_like_the_others(self, record: str) -> bool:
        self._measure_first_row()
        return len(self.cells(record)) == self.first_cells if self.first_cells else self.fits(record)

    def continues(self, line: str, below: Sequence[str]) -> bool:
        """Whether the line belongs to a quoted cell above it. `below` are the lines that have come after it.

        A whole row does so only if those close the quote. Waiting for more would let a cut line hold up the others.
        """
        if not self.open:
            return False
        number, record = self.open[0], f"{self.open[1]}\n{line}"
        is_row = line.count(self.dialect.delimiter) >= max(self.named - 1, 1)
        if not self._is_closed(record) and not (self._closes_in(record, below) if is_row else self._may_close(record)):
            self.give_up_quote()
            return False
        self.open = None
        self.add(number, record)
        return True

    def give_up_quote(self) -> None:
        if self.open:
            self.bad.add(*self.open, "opens a quote that is not closed. Close or remove it.")
        self.open = None

    def take(self) -> tuple[Batch | None, Ints]:
        """The rows that were added since the last call, and their numbers."""
        batch, lines = None, np.array(self.numbers, np.int64)
        if self.records:
            self._measure_first_row()
            table, _ = self._table(self.dialect.rewrite("\n".join(self.records) + "\n"))
            batch, lines = self._batch(table) if len(table) else None, np.delete(lines, self.left_out)
        if batch and len(blank := blank_rows(batch)):
            filled = np.delete(np.arange(len(batch)), blank)
            batch, lines = replace(batch, cells=[cells.take(filled) for cells in batch.cells]), lines[filled]
        self.records, self.numbers, self.left_out = [], [], []
        return batch, self.bad.row_numbers(lines)

    def _measure_first_row(self) -> None:
        sound = (record for record in self.records if record.strip() and self.fits(record))
        self.first_cells = self.first_cells or next((len(self.cells(record)) for record in sound), 0)

    def _is_closed(self, record: str) -> bool:
        return bool(self.closed.fullmatch(self.dialect.rewrite(record)))

    def _closes_in(self, record: str, below: Sequence[str]) -> bool:
        for line in below[: MOST_QUOTED_LINES - record.count("\n")]:
            record += f"\n{line}"
            if '"' in line and self._is_closed(record):
                return self.fits(record)
        return False

    def _may_close(self, record: str) -> bool:
        plain = self.dialect.rewrite(record)
        sound = self.closed.match(plain)
        is_short = record.count("\n") < MOST_QUOTED_LINES and len(record) < MAX_LINE
        return bool(is_short and sound and OPEN_QUOTE.match(plain, sound.end()))

    def _mended(self, row: csv.InvalidRow, block: str) -> str | None:
        text = super()._mended(row, block)
        if text is None:
            self.left_out.append(row.number - 1)
        if self.skipped["comment line"] and not self.has_comments:  # it could be a cut row
            self.has_comments = True
            self.reading.note(
                f"skipped line {self.numbers[row.number - 1]} as a comment, since it starts with # and has too few "
                "values. Later ones are not named."
            )
        return text

    def _reject(self, row: csv.InvalidRow, block: str, problem: str) -> None:
        self.bad.add(self.numbers[row.number - 1], row.text, problem)
