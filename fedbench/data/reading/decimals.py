"""Decide whether 1.234 and 1,234 are about one or about a thousand.

A column's own clear cells, such as 0,5, decide. Without them, `_usual_mark` does. Between any two readings lies a
refusal, so that no added row or column can turn 1.234 into 1234.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fedbench.data.reading.cells import DECIMAL_SIGNS, EITHER_WAY, keys, matches
from fedbench.data.reading.sheet import ColumnKind, Reading, Sheet

_OTHER = {".": ",", ",": "."}
_NAMES = {".": "point", ",": "comma"}
_DECORATION = r"^\(|[)%-]$| [%kmgt]$"
_ENOUGH = 2  # clear cells: a single one may be a slip, or a list such as 1,17


@dataclass
class _Evidence:
    """What a column's cells show, in counts of cells, so that the size of a batch changes nothing."""

    name: str
    clear: Counter[str] = field(default_factory=Counter)  # by the decimal mark that they show, as 0,5 does
    doubtful: Counter[str] = field(default_factory=Counter)  # by the mark that they hold, as 1,234 does
    small: bool = False  # whether it has whole numbers that would need no thousands separator
    numeric: int = 0  # numbers less words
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
            self.doubtful += Counter({mark: int(counts[doubtful].sum())})
            self.clear += Counter({mark: int(counts[clear].sum())})
            for key, found in {mark: doubtful, f"clear {mark}": clear}.items():
                if found.any():
                    self.examples.setdefault(key, written[int(found.argmax())].as_py().strip())
        self.small |= bool(matches(values, r"[+-]?[1-9]\d{0,2}").any())
        self.numeric += int(counts[matches(values, r"[+-]?[\d.,][\d., ]*(e[+-]?\d+)?")].sum())
        self.numeric -= int(counts[matches(values, r".*\pL\pL.*") & ~matches(values, "nan?|null|-?inf.*")].sum())

    @property
    def lead(self) -> int:
        return abs(self.clear["."] - self.clear[","])

    @property
    def shown(self) -> str | None:
        return max(".,", key=self.clear.__getitem__) if self.lead else None

    @property
    def held(self) -> str:
        """The mark in its doubtful cells, or both."""
        return "".join(self.doubtful)


@dataclass(frozen=True)
class _File:
    delimiter: str
    rows: int
    clear: Counter[str]  # in all its numeric columns


def decimal_marks(
    sheet: Sheet, reading: Reading, kind: Callable[[int, str], ColumnKind | None]
) -> Callable[[int], str]:
    """The decimal mark of the column at each place. Only those that are mostly numbers can be refused."""
    given = reading.options.get("decimal")
    expects_commas = reading.options.get("likely_decimal") == "," and sheet.delimiter != "," and not sheet.points
    if given or not (sheet.survey or expects_commas):
        return lambda place: given or "."
    columns, file = _survey(sheet, reading)
    marks = {place: column.shown or "." for place, column in columns.items()}
    noted: dict[tuple[str, str], list[_Evidence]] = {}
    for place, column in columns.items():
        if _needs_settling(column, kind(place, column.name)):
            mark = marks[place] = _settle(column, file, reading)
            for held in _open_to_question(column, mark, file, expects_commas):
                noted.setdefault((held, mark), []).append(column)
    for held, mark in sorted(noted):
        _note(noted[held, mark], held, mark, reading)
    return lambda place: marks.get(place, ".")


def _needs_settling(column: _Evidence, kind: ColumnKind | None) -> bool:
    if kind is None or (kind == "code" and column.held):
        return column.numeric > 0
    return kind == "number"


def _survey(sheet: Sheet, reading: Reading) -> tuple[dict[int, _Evidence], _File]:
    columns: dict[int, _Evidence] = {}
    rows = 0
    for batch in sheet.batches(replace(reading, notes=[])):
        rows += len(batch)
        for place, cells in enumerate(batch.cells):
            text = cells.field("strings") if pa.types.is_struct(cells.type) else cells
            if pa.types.is_string(text.type) and (place in batch.text or not sheet.points):
                name = batch.names[place].strip() or str(place)
                columns.setdefault(place, _Evidence(name)).add(text, sheet.delimiter)
    clear = sum((column.clear for column in columns.values() if column.numeric > 0), Counter[str]())
    return columns, _File(sheet.delimiter, rows, clear)


def _settle(column: _Evidence, file: _File, reading: Reading) -> str:
    own, held = column.shown, column.held
    if not held and (own or not column.clear):
        return own or "."
    usual = _trained_mark(column, file, reading) or _usual_mark(held, file) if held else None
    # A few clear cells do not make thousands of many doubtful ones against the file's usual mark.
    if own and column.lead >= _ENOUGH and (column.lead >= column.doubtful[_OTHER[own]] or usual != _OTHER[own]):
        return own
    if usual and (usual == own or not column.clear):
        return usual
    raise reading.error(
        f"'{column.examples[held[-1:] or 'clear ,']}' in column '{column.name}' can be read in two ways, and the "
        "column's other values do not settle it. Name the decimal mark: data.decimal=. or data.decimal=,"
    )


def _usual_mark(held: str, file: _File) -> str | None:
    """The decimal mark of doubtful cells that hold the mark `held`, or None if the file leaves it open."""
    points, commas = file.clear["."], file.clear[","]
    if file.delimiter == "," or (held == "." and file.delimiter != ";"):  # the point, unless the file is full of commas
        return None if commas >= max(_ENOUGH, file.rows / 10) and commas > points else "."
    if held not in _OTHER:
        return None
    same, other = file.clear[held], file.clear[_OTHER[held]]
    if file.delimiter == ";" and held == ",":  # semicolons go with decimal commas, so these are never thousands
        return "," if same >= _ENOUGH or same > other else None
    if same and other < _ENOUGH:
        return held
    return _OTHER[held] if other >= _ENOUGH and not same else None


def _trained_mark(column: _Evidence, file: _File, reading: Reading) -> str | None:
    """Training's mark, if the cells look like it: beside 987, 1.234 has a separator, and among its like, decimals."""
    likely, held = reading.options.get("likely_decimal"), column.held
    if held not in _OTHER or (file.delimiter == "," and held == ".") or column.shown not in (None, likely):
        return None
    return likely if likely == (_OTHER[held] if column.small else held) else None


def _open_to_question(column: _Evidence, mark: str, file: _File, expects_commas: bool) -> list[str]:
    """The marks whose reading gets a note: separators, and decimals that neither the column nor custom bears out."""
    found = [held for held in column.held if held != mark]
    if mark == ",":  # 80,443 may be a list, which no number's shape rules out
        has_commas = column.doubtful[","] or column.clear[","]
        unsure = has_commas if file.delimiter != ";" else column.doubtful[","] and column.shown is None
    else:
        unsure = column.doubtful["."] and column.shown is None and (file.clear[","] or expects_commas)
    return [*found, mark] if unsure else found


def _note(columns: list[_Evidence], held: str, mark: str, reading: Reading) -> None:
    example = columns[0].examples.get(held) or columns[0].examples[f"clear {held}"]
    meaning = "a decimal mark" if held == mark else "a thousands separator"
    lists = ", or if such cells are lists, name the column in data.drop" if held == "," else ""
    reading.note(
        f"a {_NAMES[held]} was read as {meaning} in {', '.join(repr(column.name) for column in columns)}, "
        f"as in '{example}'. If that is wrong, set data.decimal{lists}."
    )
