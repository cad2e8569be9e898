"""Finding and reading the files of a results folder that `Results` does not open."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from fedbench.models.base import Predictor
from fedbench.results.folds import fold_folders
from fedbench.results.format import read_json
from fedbench.results.predictors import load_predictor


def run_path(folder: Path, variant: str, seed: int) -> Path:
    """The folder of one run, in the results folder `folder`."""
    return folder / "runs" / variant / str(seed)


def has_run_table(run: Path, name: str) -> bool:
    return _table_path(run, name).exists()


def read_run_table(run: Path, name: str, columns: Sequence[str] | None = None) -> pd.DataFrame:
    """One of a run's tables, such as `predictions`, `split` or `routing`."""
    return pd.read_parquet(_table_path(run, name), columns=None if columns is None else list(columns))


def read_fold_tables(run: Path, name: str) -> list[pd.DataFrame]:
    """The run's own table, or else one from each fold that held a site out. Empty if there is neither."""
    folders = [run] if has_run_table(run, name) else fold_folders(run)
    return [read_run_table(folder, name) for folder in folders if has_run_table(folder, name)]


def _table_path(run: Path, name: str) -> Path:
    return run / f"{name}.parquet"


def read_shared_predictor(run: Path) -> Predictor:
    """The model of a run that has one for all sites."""
    return load_predictor(run / "model" / "0.npz")


def read_training_hash(run: Path) -> str:
    return str(read_json(run / "run.json")["training_hash"])


def read_thresholds(folder: Path) -> pd.DataFrame:
    """`thresholds.csv`, or no rows where no variant sets a threshold."""
    path = folder / "thresholds.csv"
    if not path.exists():
        return pd.DataFrame(columns=["variant", "seed", "scope", "threshold", "budget"], dtype=str)
    numbers = ("threshold", "budget", "validation_false_alarm_rate", "test_false_alarm_rate")
    # A variant may be called "NA" or "1".
    return pd.read_csv(path, dtype={"variant": str}, keep_default_na=False, na_values={name: [""] for name in numbers})
