"""A stream as the batches that a file gives."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import pandas as pd

from fedbench.data.reading.scan import named_cells
from fedbench.data.reading.sheet import Reading, ReadOptions
from fedbench.data.reading.stream.arrivals import Read, arriving_lines
from fedbench.data.reading.stream.formats import Arrived, DelimitedLines, JsonLines
from fedbench.data.reading.stream.headers import Wanted
from fedbench.data.reading.stream.marks import DecimalMarks
from fedbench.data.reading.stream.skips import BadLines
from fedbench.data.reading.table import InputBatch, input_batches


@dataclass
class Stream:
    """CSV, JSON lines or a Zeek log, of any length. Notes and bad lines go to `say` as they are found."""

    name: str
    read: Read
    say: Callable[[str], None]
    is_json: bool = False
    skipped: int = 0  # bad lines

    def batches(self, wanted: Wanted, size: int, options: ReadOptions) -> Iterator[InputBatch]:
        """As `read_batches`, but each batch comes as soon as its lines have."""
        reading = Reading(self.name, options, [])
        bad, marks, rows = BadLines(reading), DecimalMarks(wanted.kinds, reading), 0
        try:
            for arrived in self._arrived(wanted, bad, reading):
                cells = named_cells(arrived.batch, reading.header, marks.of(arrived), arrived.points)
                rows += len(arrived.rows)
                self._tell(reading)
                yield from input_batches(cells, pd.Index(arrived.rows), wanted.kinds, size, self.name, self.is_json)
        finally:
            self.skipped = bad.count
            self._tell(reading)
        if not rows:
            raise reading.error("it ended without a row that could be read. Send a header and at least one row.")

    def _arrived(self, wanted: Wanted, bad: BadLines, reading: Reading) -> Iterator[Arrived]:
        format: JsonLines | DelimitedLines | None = None
        number = 1
        for lines in arriving_lines(self.read, reading):
            if format is None and (first := next(filter(str.strip, lines), None)):
                self.is_json = first.lstrip().startswith(("{", "[{"))
                format = JsonLines(wanted, bad) if self.is_json else DelimitedLines(wanted, bad, reading)
            if format and lines:
                yield from format.feed(lines, number)
            number += len(lines)
            self._tell(reading)
        if format:
            yield from format.finish()

    def _tell(self, reading: Reading) -> None:
        while reading.notes:
            self.say(reading.notes.pop(0))
