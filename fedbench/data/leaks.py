"""How well one column alone tells the label, on rows that the guess was not learnt from."""

import numpy as np
import pandas as pd

from fedbench.core.arrays import Array, Floats, Ints, Mask
from fedbench.data.columns import is_text, words

BINS = 256
TELLING = 0.65  # a balanced accuracy that is clearly above chance
LEAST_ROWS = 20  # a class with fewer says too little to count in a balanced score


def coded(column: pd.Series) -> list[Ints]:
    """Ways to group rows by a column: by value, and for many values also by their order."""
    codes = column.cat.codes.to_numpy(np.int64) + 1 if is_text(column) else pd.factorize(column, sort=True)[0] + 1
    bins = min(BINS, max(2, len(codes) // LEAST_ROWS))
    if codes.max() <= bins:
        return [codes]
    edges = np.unique(np.quantile(codes, np.linspace(0, 1, bins + 1)))
    return [codes, np.searchsorted(edges, codes)]


def leak_score(groupings: list[Ints], y: Ints, normal: int) -> float:
    """The best balanced accuracy of a look-up table, for the classes or for attack against normal."""
    targets = [y, (y >= normal).astype(np.int64)] if normal and y.max() > 1 else [y]
    return max(_held_out(codes, target) for codes in groupings for target in targets)


def hidden_clock(column: pd.Series, y: Ints, normal: int) -> float:
    """The share of rows in which a column looks like the time of capture, if it also tells the label. Otherwise 0."""
    if is_text(column) or {"duration", "dur"}.intersection(words(str(column.name))):  # a timeout makes a band too
        return 0.0
    rows = _clock_rows(column.to_numpy())
    if rows.sum() < max(2 * LEAST_ROWS, 0.05 * len(rows)):
        return 0.0
    score = max(leak_score(coded(column[rows]), y[rows], normal), leak_score(coded(column), y, normal))
    return float(rows.mean()) if score >= TELLING else 0.0


def _clock_rows(values: Floats) -> Mask:
    """All rows if the values rise from row to row. Otherwise those in a narrow, lone band, where a date would be.

    Seconds since 1970 begin with 1.0 to 2.1 in any unit, and with 5 to 10 once they are averaged with zeros.
    """
    if np.sum(values[1:] > values[:-1]) > 0.95 * len(values):
        return np.ones(len(values), bool)
    large = values[(values > 1e6) & np.isfinite(values)]
    if not len(large):
        return np.zeros(len(values), bool)
    centre = np.quantile(large, 0.5, method="lower")
    band, near = np.abs(values - centre) < 0.02 * centre, np.abs(values - centre) < 0.3 * centre
    dated = not 2.1 < centre / 10 ** np.floor(np.log10(centre)) < 5
    lone = band.sum() > 0.95 * near.sum() and len(np.unique(values[band])) >= LEAST_ROWS
    return band if dated and lone else np.zeros(len(values), bool)


def _held_out(codes: Ints, y: Ints) -> float:
    """Learn on a fixed random half of the rows, and score on the other."""
    classes, learn = int(y.max()) + 1, np.random.default_rng(0).random(len(y)) < 0.5
    codes = pd.factorize(codes)[0]
    counted = np.bincount(y, minlength=classes) >= LEAST_ROWS
    if counted.sum() < 2:
        return 0.0
    seen = pd.Series(1 / np.maximum(np.bincount(y[learn], minlength=classes), 1)[y[learn]] * counted[y[learn]])
    votes = seen.groupby(codes[learn] * classes + y[learn]).sum().sort_values()
    guess: Array = np.full(codes.max() + 1, -1)
    guess[votes.index // classes] = votes.index % classes  # the largest vote is written last
    right = np.bincount(y[~learn], guess[codes[~learn]] == y[~learn], classes)
    return float(np.mean((right / np.maximum(np.bincount(y[~learn], minlength=classes), 1))[counted]))
