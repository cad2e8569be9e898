"""What a page is made of. Every string in a part is plain text, which each format escapes for itself."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fedbench.evaluation.metrics import NAN

if TYPE_CHECKING:  # the terminal asks for the answer, and should not wait for Matplotlib
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Number:
    """A value, alone or with either its standard deviation over seeds or its 95% interval."""

    mean: float
    sd: float = NAN
    style: str = ".3f"  # the format of the mean; the deviation is the same without a sign
    low: float = NAN
    high: float = NAN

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


@dataclass(frozen=True)
class Chart:
    name: str  # of its files
    caption: str
    figure: "Figure"


Part = Heading | Paragraph | Bullets | Table | Chart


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


def joined(items: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def numbered(name: str, k: int) -> str:
    """The name of the `k`th of several parts, counted from 1. The first has no number."""
    return name if k == 1 else f"{name}_{k}"
