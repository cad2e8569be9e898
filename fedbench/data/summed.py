"""An encoder from sums of whole numbers, so that it does not matter who holds which row.

The first sum counts each text column's codes and each number's magnitudes. That gives each number a unit, in which
the second adds up its values and their squares. Three more close in on the medians.
"""

from collections.abc import Callable, Iterator, Sequence
from math import isqrt, ldexp, sqrt
from typing import NamedTuple

import numpy as np
import pandas as pd

from fedbench.core.arrays import Floats, Ints
from fedbench.core.errors import InputError
from fedbench.data.encoding import LEAST_CATEGORY_SHARE, MOST_CATEGORIES, Encoder, Feature
from fedbench.data.hashing import CODES, code_name
from fedbench.data.schema import Column
from fedbench.data.settings import Data

COUNTS, MOMENTS, RANGES = "column counts", "column moments", "column ranges"
TASKS = (COUNTS, MOMENTS, RANGES)
Total = Callable[[str, int, Ints], Ints]  # all sites' sum, given the task, its length and its argument

# A magnitude is four binary exponents. The first cell counts missing values, and the second zeros.
STEP, LOWEST_EXPONENT = 4, -1076
MAGNITUDES = 2 + (1024 - LOWEST_EXPONENT) // STEP
DIGIT = 15  # bits. A number is summed as three digits, and its square as five, so that no sum overflows
BITS, DIGITS = 3 * DIGIT, 3 + 5
LARGEST = (1 << BITS) - 1  # in a column's unit
CELLS, WIDTHS = 256, (1 << 16, 1 << 8, 1)  # each count for the median cuts up one cell of the last


class ColumnSums:
    """A site's half: its training rows' part of each sum."""

    def __init__(self, frame: pd.DataFrame, columns: Sequence[Column], settings: Data) -> None:
        self.frame, self.columns, self.log = frame, columns, settings.log

    def answer(self, task: str, argument: Ints) -> Ints:
        """Beyond the first sum, `argument` has a row for each number: its exponent, and any range."""
        if task == COUNTS:
            return np.concatenate([self._counts(column) for column in self.columns])
        numbers, part = [column for column in self.columns if not column.text], _moments if task == MOMENTS else _cells
        rows = zip(numbers, argument.tolist(), strict=True)
        return np.concatenate([part(self._whole(column, exponent), *rest) for column, (exponent, *rest) in rows])

    def _values(self, column: Column) -> Floats:
        return column.feature(self.log).unscaled(self.frame[column.name])

    def _whole(self, column: Column, exponent: int) -> Ints:
        values = self._values(column)
        return np.rint(np.ldexp(values[~np.isnan(values)], BITS - exponent)).astype(np.int64).clip(-LARGEST, LARGEST)

    def _counts(self, column: Column) -> Ints:
        values = self._values(column)
        if column.text:
            return np.bincount(values.astype(np.int64), minlength=CODES)
        magnitude = 1 - (LOWEST_EXPONENT - np.frexp(values)[1]) // STEP
        return np.bincount(np.select([np.isnan(values), values == 0], [0, 1], magnitude), minlength=MAGNITUDES)


def _moments(whole: Ints) -> Ints:
    """The digits of the sum and of the sum of squares, lowest first, with nothing carried."""
    rest, a = np.divmod(whole, 1 << DIGIT)
    c, b = np.divmod(rest, 1 << DIGIT)
    return np.array([a.sum(), b.sum(), c.sum(), a @ a, 2 * (a @ b), 2 * (a @ c) + b @ b, 2 * (b @ c), c @ c])


def _carried(digits: Sequence[int]) -> int:
    return sum(digit << DIGIT * place for place, digit in enumerate(digits))


def _cells(whole: Ints, start: int, width: int) -> Ints:
    """Values outside the range count in its first and last cells."""
    return np.bincount(((whole - start) // width).clip(0, CELLS - 1), minlength=CELLS)


class Totals(NamedTuple):
    """Of one number over all sites, in its unit. Python's integers keep the variance exact."""

    exponent: int  # no value exceeds two to this power
    missing: int
    known: int
    first: int  # the sum of the known values
    second: int  # and of their squares
    fill: int = 0

    @property
    def spread(self) -> int:
        """The known values' variance, times the square of their number."""
        return self.known * self.second - self.first**2


def encoder_from_sums(columns: Sequence[Column], settings: Data, total: Total) -> tuple[Encoder, dict[str, str]]:
    """The server's half: the encoder, and why it leaves out what it does."""
    ends = np.cumsum([CODES if column.text else MAGNITUDES for column in columns])
    counts = dict(zip(columns, np.split(total(COUNTS, int(ends[-1]), ends[:0]), ends[:-1]), strict=True))
    numbers = [column for column in columns if not column.text]
    totals = dict(zip(numbers, _totals([counts[column] for column in numbers], settings, total), strict=True))
    features: list[Feature] = []
    shares, dropped = {}, {}
    for column, own in counts.items():
        varying = list(_categories(column, own) if column.text else _number(column, totals[column], settings))
        features += varying
        if varying:
            unseen = own[1:].sum() - sum(own[code] for code in _commonest(own) if code) if column.text else 0
            shares[column.name] = float(own[0] / own.sum()), float(unseen / own.sum())
        else:
            dropped[column.name] = "constant in training rows"
    if not features:
        raise InputError("Every column is constant in the training rows, so there is nothing to learn from.")
    return Encoder(features=tuple(features), shares=shares), dropped


def _totals(counts: list[Ints], settings: Data, total: Total) -> list[Totals]:
    if not counts:
        return []
    exponents = np.array([LOWEST_EXPONENT + STEP * (np.flatnonzero(own).max(initial=1) - 1) for own in counts])
    moments = total(MOMENTS, DIGITS * len(counts), exponents[:, None]).reshape(-1, DIGITS).tolist()
    totals = [
        Totals(int(exponent), int(own[0]), int(own[1:].sum()), _carried(digits[:3]), _carried(digits[3:]))
        for own, exponent, digits in zip(counts, exponents, moments, strict=True)
    ]
    if settings.fill != "median":
        return totals
    return [each._replace(fill=int(median)) for each, median in zip(totals, _medians(totals, total), strict=True)]


def _medians(totals: Sequence[Totals], total: Total) -> Ints:
    """Where the last cell that holds each one begins."""
    exponents, (starts, finest) = [each.exponent for each in totals], np.transpose(list(map(_around_mean, totals)))
    for width in WIDTHS:
        ranges = np.column_stack([exponents, starts, width * finest])
        below = total(RANGES, CELLS * len(starts), ranges).reshape(-1, CELLS).cumsum(1)
        starts += width * finest * (2 * below >= below[:, -1:]).argmax(1)
    return np.array(np.maximum(starts, -LARGEST))


def _around_mean(totals: Totals) -> tuple[int, int]:
    """Where the first cells start, and the last ones' width. A median is within one deviation of the mean.

    The edges are multiples of a power of two, so that a median of 0 stays 0.
    """
    mean, deviation = (each // max(totals.known, 1) for each in (totals.first, isqrt(totals.spread)))
    finest = 1 << (4 * deviation // (CELLS * WIDTHS[0])).bit_length()
    return (mean // (finest * WIDTHS[0]) - CELLS // 2) * finest * WIDTHS[0], finest


def _number(column: Column, totals: Totals, settings: Data) -> Iterator[Feature]:
    """Nothing if it is constant. As with pooled rows, the mean is filled in after scaling, and the others before."""
    if 4 * totals.spread <= totals.known**2 and not (settings.fill == "zero" and totals.missing):
        return  # half a unit is rounding, in which two sites' logarithms may differ
    filled = 0 if settings.fill == "mean" else totals.missing
    rows, first = totals.known + filled, totals.first + filled * totals.fill
    spread, power = rows * (totals.second + filled * totals.fill**2) - first**2, totals.exponent - BITS
    if (scale := ldexp(sqrt(spread) / rows, power)) > 0:
        mean = ldexp(first / rows, power)
        fill = mean if settings.fill == "mean" else ldexp(totals.fill, power)
        yield column.feature(settings.log).model_copy(update={"fill": fill, "shift": mean, "scale": scale})


def _commonest(counts: Ints) -> list[int]:
    codes = np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]
    return [int(code) for code in codes if counts[code] >= LEAST_CATEGORY_SHARE * counts.sum()]


def _categories(column: Column, counts: Ints) -> Iterator[Feature]:
    common, rows = _commonest(counts), int(counts.sum())
    flags = [(code_name(code) or "(missing)", "one_of", [code], counts[code]) for code in common]
    for name, kind, codes, count in [*flags, ("(other)", "none_of", common, rows - counts[common].sum())]:
        if 0 < (share := float(count / rows)) < 1:
            flag = {"name": f"{column.name}={name}", "kind": kind, "categories": tuple(map(code_name, codes))}
            yield column.feature().model_copy(update=flag | {"shift": share, "scale": sqrt(share * (1 - share))})
