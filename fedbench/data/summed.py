"""An encoder from sums of whole numbers, so that it does not matter who holds which row.

The first sum counts each text column's codes and each number's magnitudes. That gives each number a unit, in which
the second adds up its values and their squares. Three more close in on the medians.
"""

from collections.abc import Callable, Iterator, Sequence
from math import ldexp, sqrt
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
BITS = 30  # of a number in its column's unit. Its square is sent in two halves, so that no sum overflows
CELLS, WIDTHS = 256, (1 << 24, 1 << 16, 1 << 8)  # each count for the median cuts up one cell of the last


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
        return np.rint(np.ldexp(values[~np.isnan(values)], BITS - exponent)).astype(np.int64)

    def _counts(self, column: Column) -> Ints:
        values = self._values(column)
        if column.text:
            return np.bincount(values.astype(np.int64), minlength=CODES)
        magnitude = 1 - (LOWEST_EXPONENT - np.frexp(values)[1]) // STEP
        return np.bincount(np.select([np.isnan(values), values == 0], [0, 1], magnitude), minlength=MAGNITUDES)


def _moments(whole: Ints) -> Ints:
    high, low = np.divmod(whole**2, 1 << BITS)
    return np.array([whole.sum(), high.sum(), low.sum()])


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
    fill: int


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


def _totals(counts: list[Ints], settings: Data, total: Total) -> Iterator[Totals]:
    if not counts:
        return
    exponents = np.array([LOWEST_EXPONENT + STEP * (np.flatnonzero(own).max(initial=1) - 1) for own in counts])
    moments = total(MOMENTS, 3 * len(counts), exponents[:, None]).reshape(-1, 3).tolist()
    fills = _medians(exponents, total) if settings.fill == "median" else np.zeros_like(exponents)
    for own, exponent, (first, high, low), fill in zip(counts, exponents, moments, fills, strict=True):
        yield Totals(int(exponent), int(own[0]), int(own[1:].sum()), first, (high << BITS) + low, int(fill))


def _medians(exponents: Ints, total: Total) -> Ints:
    """Where the last cell that holds each one begins."""
    starts = np.full(len(exponents), -CELLS * WIDTHS[0] // 2)
    for width in WIDTHS:
        ranges = np.column_stack([exponents, starts, np.full_like(starts, width)])
        below = total(RANGES, CELLS * len(starts), ranges).reshape(-1, CELLS).cumsum(1)
        starts += width * (2 * below >= below[:, -1:]).argmax(1)
    return starts


def _number(column: Column, totals: Totals, settings: Data) -> Iterator[Feature]:
    """Nothing if it is constant. As with pooled rows, the mean is filled in after scaling, and the others before."""
    if settings.fill != "zero" and totals.known * totals.second == totals.first**2:
        return  # a median that is rounded must not make it vary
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
