"""A stream as the batches that a file gives."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

import pandas as pd

from fedbench.data.reading.records import json_record
from fedbench.data.reading.scan import named_cells
from fedbench.data.reading.sheet import HEAD_ROWS, Reading, ReadOptions
from fedbench.data.reading.stream.arrivals import Read, arriving_lines
from fedbench.data.reading.stream.arrived import Arrived
from fedbench.data.reading.stream.delimited_lines import DelimitedLines
from fedbench.data.reading.stream.headers import Wanted
from fedbench.data.reading.stream.json_lines import JsonLines
from fedbench.data.reading.stream.marks import DecimalMarks
from fedbench.data.reading.stream.skips import BadLines
from fedbench.data.reading.table import InputBatch, input_batches

_TELLING = re.compile(r"#fields|#.*[,;\t]|\s*(?!#|//|```)\S")  # a line that shows the format, as a comment does not
# An object or an array, or the end of an object, where the stream began within one.
_JSON = re.compile(r'\s*(\[\s*$|\[?\s*\{)|(?=.*":).*\}\s*$')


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
        if options.get("path"):
            raise reading.error("data.path reads the names of files, and a stream has none. Leave it out.")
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
        number, held = 1, list[str]()

        def is_whole(line: str) -> bool:
            return "\0" not in line and (format is None or format.is_whole(line))

        def chosen(is_json: bool) -> JsonLines | DelimitedLines:
            self.is_json = is_json
            return JsonLines(wanted, bad, reading) if is_json else DelimitedLines(wanted, bad, reading)

        for lines in arriving_lines(self.read, reading, is_whole):
            held += lines
            if format is None and (is_json := _is_json(held)) is not None:
                format = chosen(is_json)
            if format and held and format.can_take(held):
                yield from format.feed(held, number)
                number, held = number + len(held), []
            elif len(held) > HEAD_ROWS and not any(map(_TELLING.match, held)):  # all blank, or comments
                number, held = number + len(held), []
            self._tell(reading)
        if format is None and any(map(_TELLING.match, held)):  # one line, which no object followed
            format = chosen(False)
        if format and held:
            yield from format.feed(held, number)
        if format:
            yield from format.finish()

    def _tell(self, reading: Reading) -> None:
        while reading.notes:
            self.say(reading.notes.pop(0))


def _is_json(lines: list[str]) -> bool | None:
    """None while the lines leave it open."""
    telling = list(islice(filter(_TELLING.match, lines), 2))
    if not telling:
        return None
    if _JSON.match(telling[0]):
        return True
    if not telling[0].rstrip().endswith("}"):
        return False
    # It may be an object's last value, such as `true}`, which the next line shows.
    return json_record(telling[1]) is not None if telling[1:] else None
