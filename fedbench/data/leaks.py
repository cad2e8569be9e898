"""How well one column alone tells the label, on rows that the guess was not learnt from."""

import numpy as np
import pandas as pd

from fedbench.core.arrays import Array, Ints
from fedbench.data.columns import is_text

BINS = 256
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
