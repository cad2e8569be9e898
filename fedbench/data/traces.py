"""Behavioural traces: statistics of windows of consecutive events."""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from fedbench.core.arrays import Floats, Ints
from fedbench.data.columns import numbers_of

STATISTICS = ("mean", "std", "min", "max", "median")
COUNT = "events"


def windows(file: Ints, size: int) -> Ints:
    """Traces by events, as positions in `file`. No window spans two files; an incomplete last one is left."""
    runs = np.split(np.arange(len(file)), np.flatnonzero(np.diff(file)) + 1)
    return np.concatenate([run[: len(run) - len(run) % size] for run in runs]).reshape(-1, size)


def describe(frame: pd.DataFrame, columns: Sequence[str], events: Ints) -> pd.DataFrame:
    """One row for each row of `events`. Missing values take no part in a statistic."""
    names = [f"{column}__{statistic}" for column in columns for statistic in STATISTICS]
    values = np.empty((len(names) + 1, len(events)), np.float32)
    for i, column in enumerate(columns):
        values[i * len(STATISTICS) : (i + 1) * len(STATISTICS)] = _statistics(numbers_of(frame[column])[events])
    values[-1] = events.shape[1]
    return pd.DataFrame(values.T, columns=[*names, COUNT], copy=False)


def _statistics(values: Floats) -> list[Floats]:
    finite = np.isfinite(values)
    if finite.all():
        return [getattr(np, statistic)(values, axis=1) for statistic in STATISTICS]
    values = np.where(finite, values, np.nan)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a window with no value gives NaN
        return [getattr(np, f"nan{statistic}")(values, axis=1) for statistic in STATISTICS]
