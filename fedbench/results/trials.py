"""`trials.csv`: a search's baselines and trials, and which of them is best."""

from pathlib import Path
from typing import Literal

import pandas as pd

Direction = Literal["maximize", "minimize"]
TRIALS, SEARCHES, BEST = "trials.csv", "searches.csv", "best.yaml"


def write_trials(folder: Path, trials: pd.DataFrame) -> None:
    trials.to_csv(folder / TRIALS, index=False, lineterminator="\n")


def write_searches(folder: Path, trials: pd.DataFrame) -> None:
    """The trials of several variants: `variant,trial,value,reason`, and a column for each key that any searched."""
    trials.to_csv(folder / SEARCHES, index=False, lineterminator="\n")


def read_trials(folder: Path) -> pd.DataFrame:
    """The columns `trial`, `state`, `value` and `rounds`, one for each searched key, and `reason`.

    `trial`, `value` and `rounds` are floats, NaN where empty: a baseline has no trial number. Searched values stay
    text, since a choice may be a list or a word.
    """
    trials = pd.read_csv(folder / TRIALS, dtype=str, keep_default_na=False)
    for column in ("trial", "value", "rounds"):
        trials[column] = [float(text or "nan") for text in trials[column]]  # pandas' own parser may lose a digit
    return trials


def best_trial(trials: pd.DataFrame, direction: Direction) -> int | None:
    """The index of the best row that ran to the end, if any did. A baseline wins a tie, since it comes first."""
    values = trials["value"][trials["state"].isin(["baseline", "complete"])].dropna()
    if values.empty:
        return None
    return int(values.idxmax() if direction == "maximize" else values.idxmin())
