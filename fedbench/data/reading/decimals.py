"""Decide whether 1.234 and 1,234 are about one or about a thousand.

A column's reading comes from its own cells, all of them, and from the delimiter. The other columns can only
bear it out or cast doubt on it: they decide between that reading and a refusal, never between two readings.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fedbench.core.errors import InputError
from fedbench.data.reading.cells import DECIMAL_SIGNS, EITHER_WAY, keys, matches
from fedbench.data.reading.sheet import ColumnKind, Reading, Sheet

_OTHER = {".": ",", ",": "."}
_DECORATION = r"^\(|[)%-]$| [%kmgt]$"


@dataclass
class _Evidence:
    """What a column's cells show, in counts of cells, so that the size of a batch changes nothing."""

    name: str
    clear: Counter[str] = field(default_factory=Counter)  # by the decimal mark that they show, as 0,5 does
    doubtful: Counter[str] = field(default_factory=Counter)  # by the mark that they hold, as 1,234 does
    small: int = 0  # whole numbers that would need no thousands separator
    numbers: int = 0
    words: int = 0
    examples: dict[str, str] = field(default_factory=dict)

    def add(self, cells: pa.Array, delimiter: str) -> None:
        tally = pc.value_counts(cells)
        written, counts = tally.field("values"), np.asarray(tally.field("counts"))
        values = pc.utf8_rtrim_whitespace(pc.replace_substring_regex(keys(written), _DECORATION, ""))
        # A comma-separated file is surveyed only if a cell has a comma, so only such cells may speak for one.
        doubts = EITHER_WAY | {".": EITHER_WAY["."] + r"(\.\d{3})?"} if delimiter == "," else EITHER_WAY
        for mark in ".,":
            doubtful = matches(values, doubts[mark])
            clear = matches(values, DECIMAL_SIGNS[mark]) & ~matches(values, "|".join(doubts.values()))
            self.doubtful[mark] += int(counts[doubtful].sum())
            self.clear[mark] += int(counts[clear].sum())
            for key, found in {mark: doubtful, f"clear {mark}": clear}.items():
                if found.any():
                    self.examples.setdefault(key, written[int(found.argmax())].as_py().strip())
        self.small += int(counts[matches(values, r"[+-]?[1-9]\d{0,2}")].sum())
        self.numbers += int(counts[matches(values, r"[+-]?[\d.,][\d., ]*(e[+-]?\d+)?")].sum())
        self.words += int(counts[matches(values, r".*\pL\pL.*") & ~matches(values, "nan?|null|-?inf.*")].sum())

    @property
    def is_numeric(self) -> bool:
        return self.numbers > self.words

    @property
    def lead(self) -> int:
        return abs(self.clear["."] - self.clear[","])

    @property
    def shown(self) -> str | None:
        return max(".,", key=self.clear.__getitem__) if self.lead else None

    @property
    def suggested(self) -> str:
        """The mark that the doubtful cells suggest. Beside 987, 1.234 has a separator; among its like, decimals."""
        held = max(".,", key=self.doubtful.__getitem__)
        return _OTHER[held] if self.small else held


def decimal_marks(
    sheet: Sheet, reading: Reading, kind: Callable[[int, str], ColumnKind | None]
) -> Callable[[int], str]:
    """The decimal mark of the column at each place. Only those that will be numbers can be refused."""
    given = "." if sheet.points else reading.options.get("decimal")
    if given or not sheet.survey:
        return lambda place: given or "."
    columns, rows = _survey(sheet, reading)
    # A few odd cells, such as the list 1,17, say nothing about the file.
    usual = {each.shown for each in columns.values() if each.shown and each.is_numeric and each.lead >= 0.1 * rows}
    marks = {place: column.shown or "." for place, column in columns.items()}
    kinds = {
        place: kind(place, each.name) or ("number" if each.is_numeric else "text") for place, each in columns.items()
    }
    numeric = {place: column for place, column in columns.items() if kinds[place] == "number"}
    marks |= {place: _settle(column, usual, sheet.delimiter, reading) for place, column in numeric.items()}
    if sheet.delimiter != ";" or "." in usual:
        _note_commas([column for place, column in numeric.items() if marks[place] == ","], ",", reading)
        _note_commas([column for place, column in numeric.items() if marks[place] == "."], ".", reading)
    return lambda place: marks.get(place, ".")


def _survey(sheet: Sheet, reading: Reading) -> tuple[dict[int, _Evidence], int]:
    columns: dict[int, _Evidence] = {}
    rows = 0
    for batch in sheet.batches(replace(reading, notes=[])):
        rows += len(batch)
        for place, cells in enumerate(batch.cells):
            if pa.types.is_string(cells.type):
                columns.setdefault(place, _Evidence(batch.names[place].strip() or str(place))).add(
                    cells, sheet.delimiter
                )
    return columns, rows


def _settle(column: _Evidence, usual: set[str], delimiter: str, reading: Reading) -> str:
    """Between any two readings lies a refusal, so that one more row cannot turn 1.234 into 1234."""
    own, doubtful, likely = column.shown, column.doubtful, reading.options.get("likely_decimal")
    if own is None and column.clear["."]:
        raise _in_doubt(column, column.examples["clear ,"], reading)
    if not doubtful.total():
        return own or "."
    if own and column.lead >= max(2, 0.02 * doubtful[own], 0.5 * doubtful[_OTHER[own]]):
        return own
    shown = usual | {own} if own else usual
    if likely == column.suggested and own in (None, likely) and (delimiter != "," or doubtful[","]):
        return column.suggested
    if delimiter == ";" or (doubtful[","] and delimiter != ","):  # either mark is common in such files
        if shown == {column.suggested} or own == column.suggested:
            return column.suggested
    elif own != "," and not (shown == {","} and (doubtful[","] or column.small)):
        return "."
    raise _in_doubt(column, column.examples["," if doubtful[","] else "."], reading)


def _in_doubt(column: _Evidence, example: str, reading: Reading) -> InputError:
    return reading.error(
        f"'{example}' in column '{column.name}' can be read in two ways, and the column's other values do not "
        "settle it. Name the decimal mark: data.decimal=. or data.decimal=,"
    )


def _note_commas(columns: list[_Evidence], mark: str, reading: Reading) -> None:
    """Where decimal commas are unusual, a cell such as 80,443 may be a list, which no number's shape rules out."""
    held = [column for column in columns if column.doubtful[","] or (mark == "," and column.clear[","])]
    if held:
        example = held[0].examples.get(",") or held[0].examples["clear ,"]
        meaning = "a decimal mark" if mark == "," else "a thousands separator"
        reading.note(
            f"a comma was read as {meaning} in {', '.join(repr(column.name) for column in held)}, as in '{example}'. "
            "If that is wrong, set data.decimal, or if such cells are lists, name the column in data.drop."
        )
