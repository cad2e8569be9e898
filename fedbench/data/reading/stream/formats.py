"""A stream's lines as batches of cells: JSON lines, or delimited text whose header may change."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fedbench.core.arrays import Ints
from fedbench.data.reading.cells import fold
from fedbench.data.reading.dialects import Dialect, zeek_dialect
from fedbench.data.reading.records import NOT_AN_OBJECT, json_batch, json_record
from fedbench.data.reading.scan import unique_names
from fedbench.data.reading.sheet import HEAD_ROWS, Batch, Reading
from fedbench.data.reading.stream import headers
from fedbench.data.reading.stream.parser import LineParser
from fedbench.data.reading.stream.skips import BadLines
from fedbench.data.wording import listed

MOST_TITLES = 10  # lines above the header


class Arrived(NamedTuple):
    batch: Batch
    rows: Ints  # their numbers
    delimiter: str  # these two are as in `Sheet`
    points: bool


class JsonLines:
    def __init__(self, wanted: headers.Wanted, bad: BadLines) -> None:
        self.wanted, self.bad = wanted, bad
        self.names: dict[str, str] = {}  # only the wanted keys, since a stream may bring new ones for ever

    def feed(self, lines: Sequence[str], first: int) -> Iterator[Arrived]:
        records, numbers, keys = [], [], set[str]()
        for number, line in enumerate(lines, first):
            record = json_record(line)
            if record is not None:
                records.append(record)
                numbers.append(number)
                keys.update(record)
            elif line.strip():
                self.bad.add(number, line, NOT_AN_OBJECT)
        rows, is_first = self.bad.row_numbers(np.array(numbers)), not self.names
        for key in sorted(keys):
            if fold(key) in self.wanted.names:
                self.names.setdefault(fold(key), key)
        if records and is_first:
            self.wanted.check(list(self.names.values()), True)
        if records:
            yield Arrived(json_batch(records, list(self.names.values())), rows, ",", points=True)

    def finish(self) -> Iterator[Arrived]:
        if self.names:
            self.wanted.check(list(self.names.values()), False)
        return iter(())


class DelimitedLines:
    """CSV or a Zeek log. A new header, as after a log's rotation, holds for the lines below it."""

    def __init__(self, wanted: headers.Wanted, bad: BadLines, reading: Reading) -> None:
        self.wanted, self.bad, self.reading = wanted, bad, reading
        self.parser: LineParser | None = None
        self.marks = reading.options.get("delimiter") or ",;\t| " + (reading.options.get("likely_delimiter") or "")
        self.comments: dict[str, str] = {}  # Zeek's, by their first word
        self.titles: list[str] = []
        self.names = wanted.names  # those of them that the last header had

    def feed(self, lines: Sequence[str], first: int) -> Iterator[Arrived]:
        header = headers.naming(self.names, max(len(self.names) // 2, 1) if self.parser else 1)
        unusual = pc.match_substring_regex(pa.array(lines, pa.string()), rf'^#|["\x00]|{header}')
        place = 0
        for stop in [*np.flatnonzero(unusual).tolist(), len(lines)]:
            while place < len(lines) and place <= stop:
                if place < stop and self.parser and not self.parser.open:  # the bulk, which needs no look at each
                    self.parser.add_plain(first + place, lines[place:stop])
                    place = stop
                    continue
                if dialect := self._line(lines, place, first + place):
                    yield from self._parsed()
                    self._adopt(dialect)
                place += 1
        yield from self._parsed()

    def _line(self, lines: Sequence[str], place: int, number: int) -> Dialect | None:
        """Takes one line. If it is a header that may have rows above it, that is returned."""
        line, parser = lines[place], self.parser
        if (parser and parser.continues(line)) or not line.strip():
            return None
        if re.match(r"#(fields|types|unset_field|empty_field)\W", line):
            return self._zeek(line)
        if not parser:
            self._begin(line, number, lines[place : place + HEAD_ROWS])
        elif dialect := self._next_header(line, parser):
            return dialect
        elif not (parser.is_zeek and line.startswith("#")):
            parser.add(number, line)
        return None

    def finish(self) -> Iterator[Arrived]:
        if self.parser:
            self.parser.give_up_quote()
        elif self.titles:
            raise self._no_header(self.titles[0])
        return self._parsed()

    def _parsed(self) -> Iterator[Arrived]:
        if self.parser:
            batch, rows = self.parser.take()
            if batch:
                yield Arrived(batch, rows, self.parser.dialect.delimiter, points=self.parser.is_zeek)

    def _adopt(self, dialect: Dialect) -> LineParser:
        self.wanted.check(unique_names(dialect.names, self.reading.header), False)
        self.names = self.wanted.names.intersection(map(fold, dialect.names)) or self.wanted.names
        self.parser = LineParser(dialect, self.reading, self.bad)
        return self.parser

    def _zeek(self, line: str) -> Dialect | None:
        word = re.split(r"\W", line[1:], maxsplit=1)[0]
        self.comments[word] = line
        if word == "fields":
            self.comments.pop("types", None)  # the last log's
        return zeek_dialect("\n".join(self.comments.values()), self.reading) if word in ("fields", "types") else None

    def _next_header(self, line: str, parser: LineParser) -> Dialect | None:
        if parser.is_zeek or not self.reading.header:
            return None
        # A row could name a column or two, so a header must name half of them.
        cells = {cell.strip('" ') for cell in fold(line.replace(parser.dialect.delimiter, "\0")).split("\0")}
        if 2 * len(cells & self.names) < len(self.names):
            return None
        return headers.csv_header(line, parser.dialect.delimiter, self.wanted, self.reading)

    def _begin(self, line: str, number: int, upcoming: Sequence[str]) -> None:
        """A line before any header: the header, a first row that does without one, or a title."""
        reading = self.reading
        if (declared := re.match(r'(?i)"?sep=([^"\w])', line)) and not reading.options.get("delimiter"):
            self.marks = declared[1]
        elif not reading.header:
            self._adopt(headers.numbered_columns(upcoming, reading)).add(number, line)
        elif dialect := headers.csv_header(line, self.marks, self.wanted, reading):
            reading.skipped(len(self.titles), "title row", " above the table")
            self._adopt(dialect)
        elif dialect := headers.standard_conn_log(line, reading):
            reading.skipped(len(self.titles), "line", " above the first row")
            self._adopt(dialect).add(number, line)
        elif not line.startswith("#"):
            self.titles.append(line[:60])
            cells = headers.widest_split(line, self.marks, reading)
            if len(cells) >= max(len(self.wanted.kinds), 3):  # too wide for a title
                raise self._no_header(line)
            if len(self.titles) >= MOST_TITLES:
                raise self._no_header(self.titles[0])

    def _no_header(self, line: str) -> Exception:
        return self.reading.error(
            f"its first lines ({line[:60]!r}) hold no header with the columns that are needed: "
            f"{listed(self.wanted.kinds)}. {headers.FROM_THE_TOP} If it calls them otherwise, set data.rename."
        )
