"""A stream of delimited text, whose header may change, as batches of cells."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fedbench.data.reading.cells import fold
from fedbench.data.reading.dialects import Dialect, zeek_dialect
from fedbench.data.reading.scan import unique_names
from fedbench.data.reading.sheet import HEAD_ROWS, Reading
from fedbench.data.reading.stream import headers
from fedbench.data.reading.stream.arrived import Arrived
from fedbench.data.reading.stream.parser import MOST_QUOTED_LINES, LineParser
from fedbench.data.reading.stream.skips import BadLines
from fedbench.data.wording import listed

MOST_TITLES = 10  # lines above the header
FEWEST_LINES = 3  # that settle the width of rows, since the first may be damaged
CUT_LOG = "is cut, and joined to the start of the next log."
GLUED = "is a header that is cut, or joined to a cut line. The header above it still holds."
MOVED = "has another width than the rows above the joined header."
CUT_START = "is no header and no whole row. The stream may have begun within it."
_ZEEK_COMMENT = re.compile(r"#(fields|types|unset_field|empty_field)\W")
_ZEEK_START = "#separator \\x09"


class _Header(NamedTuple):
    number: int
    line: str
    dialect: Dialect
    is_whole: bool = False  # as Zeek's #types line shows
    is_glued: bool = False  # to a cut line, so that it can never hold
    lead: int = 0  # the rows for it, less those for the header above it
    is_reported: bool = False  # as damaged


class DelimitedLines:
    """CSV or a Zeek log. A new header, as after a log's rotation, holds for the lines below it."""

    def __init__(self, wanted: headers.Wanted, bad: BadLines, reading: Reading) -> None:
        self.wanted, self.bad, self.reading = wanted, bad, reading
        self.parser: LineParser | None = None
        self.marks = reading.options.get("delimiter") or ",;\t| " + (reading.options.get("likely_delimiter") or "")
        self.comments: dict[str, str] = {}  # Zeek's, by their first word
        self.titles: dict[int, str] = {}  # by their line's number
        self.is_cut = False  # whether the first of them is too wide for a title
        self.names = wanted.names  # those of them that the last header had
        self.changed: _Header | None = None  # a new header, until the lines below it bear it out, or not

    def is_whole(self, line: str) -> bool:
        if not self.parser:
            return len(headers.widest_split(line, self.marks, self.reading)) >= min(len(self.wanted.kinds), 2)
        return self.parser.fits(line)

    def can_take(self, lines: Sequence[str]) -> bool:
        if self.parser or self.reading.header or len(lines) >= HEAD_ROWS:
            return True
        return sum(bool(line.strip()) and not line.startswith("#") for line in lines) >= FEWEST_LINES

    def feed(self, lines: Sequence[str], first: int) -> Iterator[Arrived]:
        start = 0
        for place in self._unusual(lines):
            yield from self._plain(lines, start, place, first)
            yield from self._line(lines, place, first + place)
            start = place + 1
        yield from self._plain(lines, start, len(lines), first)
        yield from self._parsed()

    def finish(self) -> Iterator[Arrived]:
        if self.parser:
            self.parser.give_up_quote()
        elif self.titles:
            raise self._no_header()
        header = self.changed
        if self.parser and header and not header.is_reported and header.dialect.names != self.parser.dialect.names:
            self.reading.note(f"line {header.number} is a new header, and no row that fits it came below it.")
        return self._parsed()

    def _unusual(self, lines: Sequence[str]) -> list[int]:
        """The places of the lines that may be more than a plain row."""
        header = headers.naming(self.names, max(len(self.names) // 2, 1) if self.parser else 1)
        found = pc.match_substring_regex(pa.array(lines, pa.string()), rf'^#|#separator|["\x00]|{header}')
        return list(np.flatnonzero(found).tolist())

    def _plain(self, lines: Sequence[str], start: int, stop: int, first: int) -> Iterator[Arrived]:
        """Plain lines are taken in bulk, once no header or quote above them is in doubt."""
        for place in range(start, stop):
            if self.parser and not self.parser.open and not self.changed:
                self.parser.add_plain(first + place, lines[place:stop])
                return
            yield from self._line(lines, place, first + place)

    def _line(self, lines: Sequence[str], place: int, number: int) -> Iterator[Arrived]:
        line, parser = lines[place], self.parser
        if parser and parser.open and parser.continues(line, lines[place + 1 : place + 1 + MOST_QUOTED_LINES]):
            return
        if not line.strip():
            return
        if _ZEEK_COMMENT.match(line) and (not parser or parser.is_zeek):
            yield from self._zeek_comment(line, number)
        elif not parser:
            self._begin(line, number, lines[place : place + HEAD_ROWS])
        elif parser.is_zeek:
            yield from self._zeek_row(line, number, parser)
        elif dialect := self._next_header(line, parser):
            yield from self._header_again(_Header(number, line, dialect), parser)
        elif self.changed and self.changed.is_glued:
            yield from self._row_below_glued(line, number, self.changed, parser)
        elif self.changed and (not line.startswith("#") or parser.fits(line) or self._fits(self.changed, line)):
            yield from self._early_row(line, number, self.changed, parser)
        else:
            parser.add(number, line)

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

    def _change(self, dialect: Dialect, number: int) -> LineParser:
        if self.parser and self.parser.dialect.names != dialect.names:
            self.reading.note(f"line {number} is a new header ({listed(dialect.names)}), for the lines below it.")
        return self._adopt(dialect)

    def _fits(self, header: _Header, line: str) -> bool:
        return LineParser(header.dialect, self.reading, self.bad).fits(line)

    def _zeek_comment(self, line: str, number: int) -> Iterator[Arrived]:
        if line.endswith(_ZEEK_START):
            self.bad.add(number, line, CUT_LOG)
            return
        word = re.split(r"\W", line[1:], maxsplit=1)[0]
        self.comments[word] = line
        if word == "fields":
            self.comments.pop("types", None)  # the last log's
        if word in ("fields", "types") and (dialect := zeek_dialect("\n".join(self.comments.values()), self.reading)):
            if self.parser and word == "fields":
                self.changed = _Header(number, line, dialect)
            elif self.changed:
                is_whole = line.count(dialect.delimiter) == self.changed.line.count(dialect.delimiter)
                self.changed = self.changed._replace(dialect=dialect, is_whole=is_whole)
            else:
                yield from self._parsed()
                self._change(dialect, number)

    def _zeek_row(self, line: str, number: int, parser: LineParser) -> Iterator[Arrived]:
        if line.startswith("#"):
            return
        if line.endswith(_ZEEK_START):  # cut in its last field, it would pass for a row
            self.bad.add(number, line, CUT_LOG)
        elif self.changed:
            yield from self._early_row(line, number, self.changed, parser)
        else:
            parser.add(number, line)

    def _header_again(self, header: _Header, parser: LineParser) -> Iterator[Arrived]:
        names, old = header.dialect.names, parser.dialect.names
        if self.changed and not self.changed.is_reported:
            self.bad.add(self.changed.number, self.changed.line, "is a header with no row below it.")
        self.changed = None
        if not headers.is_glued(names, old):
            self.changed = header if names != old else None
        elif headers.is_reordered(names, old):  # the old header would put values in the wrong columns
            yield from self._parsed()
            raise self._moved_columns(header)
        else:
            self.bad.add(header.number, header.line, GLUED)
            self.changed = header._replace(is_glued=True, is_reported=True)

    def _row_below_glued(self, line: str, number: int, header: _Header, parser: LineParser) -> Iterator[Arrived]:
        """The cut hides the header's first names, so only its rows show whether a column came or went there."""
        if line.startswith("#") or line.count('"') % 2:  # a comment or a record of several lines shows no width
            parser.add(number, line)
            return
        is_as_before = parser.is_like_the_others(line)
        if is_as_before:
            parser.add(number, line)
        else:
            self.bad.add(number, line, MOVED)
        lead = header.lead + (-1 if is_as_before else 1)
        if lead >= FEWEST_LINES:
            yield from self._parsed()
            raise self._moved_columns(header)
        self.changed = header._replace(lead=lead) if lead > -FEWEST_LINES else None

    def _moved_columns(self, header: _Header) -> Exception:
        return self.reading.error(
            f"line {header.number} ({header.line[:60]!r}) joins a cut line to a header with other columns. "
            "Start again from that header."
        )

    def _early_row(self, line: str, number: int, header: _Header, parser: LineParser) -> Iterator[Arrived]:
        """A row below a new header. One that may be damaged holds only once more rows are for it than against it."""
        new, old = header.dialect.names, parser.dialect.names
        in_doubt = not header.is_whole and headers.may_be_damaged(new, old)
        lead = header.lead + (self._vote(line, header, parser) if in_doubt else 1)
        if lead > 0:
            yield from self._parsed()
            self.changed, parser = None, self._change(header.dialect, header.number)
        else:
            if lead < 0 and not header.is_reported:
                self.bad.add(header.number, header.line, GLUED)
            waiting = header._replace(lead=lead, is_reported=header.is_reported or lead < 0)
            self.changed = waiting if lead > -FEWEST_LINES else None
        parser.add(number, line)

    def _vote(self, line: str, header: _Header, parser: LineParser) -> int:
        """1 for the new header, and -1 for the old. A cut line looks like more columns, and a cut header like fewer."""
        new, old = header.dialect.names, parser.dialect.names
        fits_new, fits_old = self._fits(header, line), parser.fits(line)
        if not (fits_new and fits_old):
            return fits_new - (fits_old and not line.startswith("#"))  # a comment may have any width
        # An empty last cell looks like a spare delimiter, so only the values or the rows above can tell which it is.
        cells = parser.cells(line)
        if self.wanted.misreads(old, cells) and not self.wanted.misreads(new, cells):
            return 1
        is_as_before = len(cells) == parser.usual_cells()
        return -1 if is_as_before and (headers.is_cut(new, old) or headers.is_extended(new, old)) else 1

    def _next_header(self, line: str, parser: LineParser) -> Dialect | None:
        if not self.reading.header:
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
            self._skip_titles(cut=self.is_cut)
            self._adopt(dialect)
        elif dialect := headers.standard_conn_log(line, reading):
            self._skip_titles(cut=True)  # a log has no titles
            self._adopt(dialect).add(number, line)
        elif not line.startswith("#"):
            self._add_title(line, number)

    def _add_title(self, line: str, number: int) -> None:
        """Only the first line may be too wide for a title, since a stream can begin within a row."""
        is_wide = len(headers.widest_split(line, self.marks, self.reading)) >= max(len(self.wanted.kinds), 3)
        if is_wide and self.titles:
            raise self._no_header(None if self.is_cut else line)
        self.titles[number] = line[:60]
        self.is_cut |= is_wide
        if len(self.titles) >= MOST_TITLES:
            raise self._no_header()

    def _skip_titles(self, cut: bool) -> None:
        if cut and self.titles:
            first = min(self.titles)
            self.bad.add(first, self.titles.pop(first), CUT_START)
        self.reading.skipped(len(self.titles), "title row", " above the table")

    def _no_header(self, line: str | None = None) -> Exception:
        line = line or self.titles[min(self.titles)]
        return self.reading.error(
            f"its first lines ({line[:60]!r}) hold no header with the columns that are needed: "
            f"{listed(self.wanted.kinds)}. {headers.FROM_THE_TOP} If it calls them otherwise, set data.rename."
        )
