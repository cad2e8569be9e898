"""An encoder from sums of whole numbers, so that it does not matter who holds which row, and no value is shown.

It takes two sums. The first counts each text column's codes and each number's magnitudes. The second adds up the
numbers and their squares, in a unit that the magnitudes give.
"""

from collections.abc import Callable, Iterator, Sequence
from math import ldexp, sqrt

import numpy as np
import pandas as pd

from fedbench.core.arrays import Floats, Ints
from fedbench.core.errors import InputError
from fedbench.data.encoding import LEAST_CATEGORY_SHARE, MOST_CATEGORIES, Encoder, Feature
from fedbench.data.hashing import CODES, code_name
from fedbench.data.schema import Column
from fedbench.data.settings import Data

COUNTS, MOMENTS = "column counts", "column moments"
Total = Callable[[str, int, Ints], Ints]  # all sites' sum, given the task, its length and its argument

# A magnitude is four binary exponents. The first cell counts missing values, and the second zeros.
STEP, LOWEST_EXPONENT = 4, -1076
MAGNITUDES = 2 + (1024 - LOWEST_EXPONENT) // STEP
BITS = 30  # of a number in its column's unit. Its square is sent in two halves, so that no sum overflows


class ColumnSums:
    """A site's half: its training rows' part of each sum."""

    def __init__(self, frame: pd.DataFrame, columns: Sequence[Column], settings: Data) -> None:
        self.frame, self.columns, self.log = frame, columns, settings.log

    def answer(self, task: str, exponents: Ints) -> Ints:
        if task == COUNTS:
            return np.concatenate([self._counts(column) for column in self.columns])
        numbers = [column for column in self.columns if not column.text]
        return np.ravel([_moments(self._values(c), int(top)) for c, top in zip(numbers, exponents, strict=True)])

    def _values(self, column: Column) -> Floats:
        return column.feature(self.log).unscaled(self.frame[column.name])

    def _counts(self, column: Column) -> Ints:
        values = self._values(column)
        if column.text:
            return np.bincount(values.astype(np.int64), minlength=CODES)
        magnitude = 1 - (LOWEST_EXPONENT - np.frexp(values)[1]) // STEP
        return np.bincount(np.select([np.isnan(values), values == 0], [0, 1], magnitude), minlength=MAGNITUDES)


def _moments(values: Floats, exponent: int) -> Ints:
    whole = np.rint(np.ldexp(values[~np.isnan(values)], BITS - exponent)).astype(np.int64)
    high, low = np.divmod(whole**2, 1 << BITS)
    return np.array([whole.sum(), high.sum(), low.sum()])


def encoder_from_sums(columns: Sequence[Column], settings: Data, total: Total) -> tuple[Encoder, dict[str, str]]:
    """The server's half: the encoder, and why it leaves out what it does."""
    ends = np.cumsum([CODES if column.text else MAGNITUDES for column in columns])
    counts = dict(zip(columns, np.split(total(COUNTS, int(ends[-1]), ends[:0]), ends[:-1]), strict=True))
    exponents = {column: _top_exponent(counts[column]) for column in columns if not column.text}
    moments = {}
    if exponents:
        summed = total(MOMENTS, 3 * len(exponents), np.array([*exponents.values()], np.int64))
        moments = dict(zip(exponents, summed.reshape(-1, 3).tolist(), strict=True))
    features: list[Feature] = []
    shares, dropped = {}, {}
    for column, own in counts.items():
        if column.text:
            varying = list(_categories(column, own))
            unseen = own[1:].sum() - sum(own[code] for code in _commonest(own) if code)
        else:
            varying, unseen = list(_number(column, own, moments[column], exponents[column], settings)), 0
        features += varying
        if varying:
            shares[column.name] = float(own[0] / own.sum()), float(unseen / own.sum())
        else:
            dropped[column.name] = "constant in training rows"
    if not features:
        raise InputError("Every column is constant in the training rows, so there is nothing to learn from.")
    return Encoder(features=tuple(features), shares=shares), dropped


def _top_exponent(counts: Ints) -> int:
    """No value exceeds two to this power."""
    return LOWEST_EXPONENT + STEP * (int(np.flatnonzero(counts).max(initial=1)) - 1)


def _number(column: Column, counts: Ints, moments: list[int], exponent: int, settings: Data) -> Iterator[Feature]:
    """Nothing if it is constant. Python's integers keep the variance exact."""
    rows = int(counts[1:].sum() if settings.fill == "mean" else counts.sum())
    first, high, low = moments
    spread = rows * ((high << BITS) + low) - first**2
    if spread > 0 and (scale := ldexp(sqrt(spread) / rows, exponent - BITS)) > 0:
        mean = ldexp(first / rows, exponent - BITS)
        fitted = {"fill": mean if settings.fill == "mean" else 0.0, "shift": mean, "scale": scale}
        yield column.feature(settings.log).model_copy(update=fitted)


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
