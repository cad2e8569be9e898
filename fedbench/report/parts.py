"""What a page is made of. Every string in a part is plain text, which each format escapes for itself."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from fedbench.evaluation.metrics import NAN
from fedbench.evaluation.significance import LEVEL

if TYPE_CHECKING:  # the terminal asks for the answer, and should not wait for Matplotlib
    from matplotlib.figure import Figure

LONGEST_LABEL = 40  # characters
FEWEST_TEST_ROWS = 10  # of a class; a score that rests on fewer is marked
MOST_NAMED = 10  # in a sentence
DIFFERS, RARE = "*", "†"


@dataclass(frozen=True)
class Number:
    """A value, alone or with either its standard deviation over seeds or its 95% interval."""

    mean: float
    sd: float = NAN
    style: str = ".3f"  # the format of the mean; the deviation is the same without a sign
    low: float = NAN
    high: float = NAN
    best: bool = False  # it is printed in bold
    differs: str = ""  # the sentence that says from what, if a test found a difference
    untested: str = ""  # whose value it is, if no test against the baseline could be made
    rare: tuple[str, ...] = ()  # the classes with few test rows that it rests on

    @property
    def printed(self) -> float:
        """The mean as a reader sees it."""
        return float(format(self.mean, self.style).replace(",", "").removesuffix("%"))

    def __str__(self) -> str:
        if math.isnan(self.mean):
            return ""
        mean, low, high = (format(value, self.style).replace("-", "−") for value in (self.mean, self.low, self.high))
        if not math.isnan(self.low):
            return f"{mean} [{low}, {high}]"
        return mean if math.isnan(self.sd) else f"{mean} ± {self.sd:{self.style.lstrip('+')}}"


def count(value: float) -> Number:
    return Number(value, style=",.0f")


Cell = str | Number


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Lead:
    """The paragraph that the page is for."""

    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    warning: bool = False


@dataclass(frozen=True)
class Bullets:
    lead: str
    items: Sequence[str]
    warning: bool = False


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    folded: bool = False  # on the page, it opens on a click

    @property
    def numeric(self) -> list[bool]:
        return [any(isinstance(row[k], Number) for row in self.rows) for k in range(len(self.columns))]

    @property
    def prose(self) -> list[bool]:
        """Which columns hold sentences, and so must wrap."""
        return [any(_is_prose(row[k]) for row in self.rows) for k in range(len(self.columns))]

    @cached_property
    def rare_columns(self) -> list[bool]:
        """In which columns every number rests on rare classes. The heading then bears the mark for all."""
        columns = ([row[k] for row in self.rows if _is_filled(row[k])] for k in range(len(self.columns)))
        return [bool(cells) and all(isinstance(cell, Number) and cell.rare for cell in cells) for cells in columns]

    def marks(self, cell: Cell, column: int) -> str:
        if not isinstance(cell, Number) or not _is_filled(cell):
            return ""
        differs = DIFFERS if cell.differs else ""
        return differs + RARE if cell.rare and not self.rare_columns[column] else differs

    @property
    def heading_marks(self) -> list[str]:
        return [RARE if rare else "" for rare in self.rare_columns]

    @property
    def legend(self) -> list[tuple[str, str]]:
        """Each mark that the table uses, and its meaning."""
        numbers = [cell for row in self.rows for cell in row if isinstance(cell, Number) and _is_filled(cell)]
        untested = list(dict.fromkeys(number.untested for number in numbers if number.untested))
        # Beside marked values, one without a mark reads as a test that found nothing.
        caveat = f" Some or all values of {listed(untested)} could not be tested." if untested else ""
        found = [(DIFFERS, meaning + caveat) for meaning in dict.fromkeys(n.differs for n in numbers if n.differs)]
        if rare := list(dict.fromkeys(name for number in numbers for name in number.rare)):
            found.append((RARE, f"Rests on {rare_classes(rare)}."))
        return found


def rare_classes(names: Sequence[str]) -> str:
    classes = "classes" if len(names) > 1 else "a class"
    return f"{classes} with under {FEWEST_TEST_ROWS} test rows, where one row moves the score far: {listed(names)}"


def _is_filled(cell: Cell) -> bool:
    return isinstance(cell, Number) and not math.isnan(cell.mean)


def _is_prose(cell: Cell) -> bool:
    return isinstance(cell, str) and len(cell) > LONGEST_LABEL and cell.count(" ") > 3


@dataclass(frozen=True)
class Chart:
    name: str  # of its files
    caption: str
    figure: "Figure"


@dataclass(frozen=True)
class Links:
    lead: str
    paths: Mapping[str, str]  # from the page's folder, by the text of each link


Part = Heading | Lead | Paragraph | Bullets | Links | Table | Chart


def plain(text: object) -> str:
    """On one line, without terminal colours or the control characters that XML and TeX refuse."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]+", " ", re.sub(r"\x1b\[[0-9;]*m", "", str(text)))


def shorten(text: str, width: int) -> str:
    """Cuts the middle, since similar names tend to differ at either end."""
    text, half = plain(text), (width - 1) // 2
    return text if len(text) <= width else f"{text[:half]}…{text[-half:]}"


def value_text(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def plural(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def percent(share: float) -> str:
    """With as many digits as it has, as for a budget."""
    return f"{100 * share:g}%"


def joined(items: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def listed(items: Sequence[str], most: int = MOST_NAMED) -> str:
    """`joined`, with a count in place of all but the first few."""
    return joined([*items[:most], f"{len(items) - most:,} more"] if len(items) > most else items)


def p_value(p: float) -> Number:
    if p < LEVEL <= round(p, 3):  # "0.050" would belie a finding
        return Number(p, style=".5f")
    return Number(p, style=".1e" if p < 0.001 else ".3f")


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def numbered(name: str, k: int) -> str:
    """The name of the `k`th of several parts, counted from 1. The first has no number."""
    return name if k == 1 else f"{name}_{k}"
