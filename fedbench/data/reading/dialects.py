"""What the top of a text file says about its rows: Zeek's and ARFF's declarations, or a CSV file's header."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import takewhile

import pyarrow as pa
import pyarrow.compute as pc

from fedbench.data.reading.headers import Row, extent, find_header
from fedbench.data.reading.sheet import Reading, as_written
from fedbench.data.reading.text import TextFile, split_lines

IGNORED = "\0"  # a line of just this is the format's own, and no row; a text file cannot hold one

_ZEEK_TEXT = re.compile(r"string|enum|addr|subnet|bool|pattern|(set|vector|table)\b.*")
_NFDUMP_SUMMARY = re.compile(
    r"^Summary[,;\t ]*\nflows\Wbytes\Wpackets\W.*\n.*\n?"
    r"|^Summary: total flows.*\n?((Time window|Total (flows|records) processed|Sys):.*\n?)*",
    re.MULTILINE,
)
_ARFF_QUOTED = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
_ARFF_ATTRIBUTE = re.compile(rf"@attribute\s+({_ARFF_QUOTED}|[^\s{{]+)\s*(\{{\s*(?:{_ARFF_QUOTED}|[^,}}]*)|\w+)", re.I)


@dataclass(frozen=True)
class Dialect:
    names: list[str]
    delimiter: str
    start: int  # the lines above the first row
    width: int  # the cells of most rows, which may end in empty ones
    rewrite: Callable[[str], str] = str  # turns a block of whole lines into plain CSV with as many lines
    quotes: bool = True
    # Only a format that declares its types has these. Its numbers have points, and no other cell is missing.
    missing: tuple[str, ...] = ()
    text: frozenset[int] = frozenset()
    meaning: Callable[[pa.Array], pa.Array] = as_written  # as in `Batch`


def zeek_dialect(head: str, reading: Reading) -> Dialect | None:
    comments = list(takewhile(lambda line: line.startswith("#"), head.split("\n")))
    fields = next((line for line in comments if re.match(r"#fields\W", line)), None)
    if fields is None:
        return None
    delimiter, spaced = fields[len("#fields")], "   " in fields  # IoT-23 appends its labels with three spaces
    header = {row[0]: row[1:] for row in (line.replace("   ", "\t").split(delimiter) for line in comments)}
    names = header["#fields"]
    reading.check_width(len(names))

    def comment(found: re.Match[str]) -> str:
        if found[1].startswith("#fields") and found[1].split(delimiter)[1:] != names:
            raise reading.error("a second log in it has other fields. Save each log as its own file.")
        return "\n" + IGNORED

    def rewrite(block: str) -> str:
        return re.sub(r"\n(#.*)", comment, "\n" + (block.replace("   ", "\t") if spaced else block))[1:]

    unset = pa.array([*header.get("#unset_field", ["-"])[:1], *header.get("#empty_field", ["(empty)"])[:1]], "string")

    def meaning(cells: pa.Array) -> pa.Array:
        cells = pc.if_else(pc.is_in(cells, unset), None, cells)
        return pc.replace_substring(cells, ",", " | ")  # a set's members: 80,443 is no number

    text = frozenset(place for place, kind in enumerate(header.get("#types", [])) if _ZEEK_TEXT.fullmatch(kind))
    return Dialect(names, delimiter, len(comments), len(names), rewrite, False, ("",), text, meaning)


def arff_dialect(file: TextFile) -> Dialect | None:
    with file.open() as stream:
        lines = enumerate(map(str.strip, iter(partial(file.read, stream, 1), "")), 1)
        statements = ((number, line) for number, line in lines if line and not line.startswith("%"))
        if not re.match(r"@relation\b", next(statements, (0, ""))[1], re.IGNORECASE):
            return None
        attributes: list[tuple[str, str]] = []
        for number, line in statements:
            if line.lower().startswith("@data") and attributes:
                return _arff_rows(attributes, number, file.reading)
            found = _ARFF_ATTRIBUTE.match(line)
            if not found or not re.match(r"\{|(numeric|real|integer|string|date)$", found[2], re.IGNORECASE):
                raise file.reading.error(
                    f"line {number} ({line[:60]!r}) is no numeric, nominal, string or date attribute. Mend it."
                )
            attributes.append((found[1], found[2]))
    raise file.reading.error("it has no @data line, so it is cut short. Download or export it again.")


def _arff_rows(attributes: list[tuple[str, str]], start: int, reading: Reading) -> Dialect:
    reading.check_width(len(attributes))
    kinds = [kind for _, kind in attributes]
    text = frozenset(place for place, kind in enumerate(kinds) if kind.lower() not in ("numeric", "real", "integer"))
    zeros = [kind[1:].strip() if kind.startswith("{") else "?" if k in text else "0" for k, kind in enumerate(kinds)]

    def dense(found: re.Match[str]) -> str:
        """A sparse row leaves out zeros, and a nominal attribute's first value."""
        given = {int(place): cell for place, cell in re.findall(rf"(\d+)\s+({_ARFF_QUOTED}|[^,]+)", found[1])}
        if max(given, default=0) >= len(zeros):
            raise reading.error(f"the row {found[0][:60]!r} has an attribute that is not declared. Mend or remove it.")
        return ",".join(given.get(place, zero) for place, zero in enumerate(zeros))

    def cell(found: re.Match[str]) -> str:
        if found[1] is None:
            return "," if found[2] else ""  # a tab between values; else a comment, or spaces around a value
        return '"' + _arff_unquoted(found[1]).replace('"', '""') + '"'

    def rewrite(block: str) -> str:
        block = re.sub(r"(?m)^[ \t]*\{(.*)\}[ \t]*$", dense, block)
        block = re.sub(r"(?m)^[ \t]*%.*|^[ \t]*(?=\n)", IGNORED, block)
        padding = r"[ \t]+%.*|(?<![^,\n])[ \t]+|[ \t]+(?=,|$)"
        return re.sub(rf"(?m)(?<![^, \t\n])({_ARFF_QUOTED})|{padding}|( *\t[ \t]*)", cell, block)

    names = [_arff_unquoted(name) for name, _ in attributes]
    return Dialect(names, ",", start, len(names), rewrite, True, ("", "?"), text)


def _arff_unquoted(text: str) -> str:
    if text[0] not in "'\"":
        return text
    return re.sub(r"\\(.)", lambda found: " " if found[1] in "nrt" else found[1], text[1:-1])


def csv_dialect(file: TextFile) -> Dialect:
    reading = file.reading
    delimiter, numbered = split_lines(_NFDUMP_SUMMARY.sub("", file.head).split("\n"), reading)
    rows, ends = zip(*numbered, strict=True)
    if delimiter == " ":
        rows = tuple(row[: extent(row)] for row in rows)
    names, start = find_header(rows, reading, partial(_worded_lines, file, delimiter))
    widths = Counter(len(row) for row in rows[start:] if len(row) >= (extent(names) or len(names)))
    width = max(widths, key=widths.__getitem__, default=len(names))
    return Dialect(names, delimiter, ends[start - 1] if start else 0, width, partial(_plain_csv, delimiter))


def _plain_csv(delimiter: str, block: str) -> str:
    """Without nfdump's totals, and without padding."""
    if "Summary" in block:
        block = _NFDUMP_SUMMARY.sub(lambda found: re.sub(".+", IGNORED, found[0]), block)
    return unpadded(delimiter, block)


def unpadded(delimiter: str, block: str) -> str:
    """Without spaces that align columns or come before an opening quote."""
    if delimiter == " ":
        return re.sub(r'(?m)("[^"]*")|^ +| +(?= |$)', r"\1", block)
    if '"' in block and ' "' in block:
        return re.sub(rf'(?<![^{re.escape(delimiter)}\n]) *("(?:[^"]|"")*")', r"\1", block)
    return block


def _worded_lines(file: TextFile, delimiter: str, first: Row) -> Iterator[tuple[str, Row]]:
    mark = re.escape(delimiter)
    name = rf'[ "]*[^\W\d][^{mark}\n]*'
    pattern = re.compile(rf"\n((?:{name})?(?:{mark}{name}){{{max(extent(first) - 1, 1)}}}){mark}*(?=\n)")
    with file.open() as stream:
        line = 1
        while block := file.read(stream, 1 << 20):
            counted = 0
            for found in pattern.finditer(f"\n{block}\n"):
                line, counted = line + block.count("\n", counted, found.start()), found.start()
                yield f"line {line}", found[1].split(delimiter)
            line += block.count("\n", counted)
