"""What a run's files say about its data and its rates. Any of them may be absent, as in a copied folder."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from fedbench.core.classes import Classes
from fedbench.data.labels import matching
from fedbench.results.format import MANIFEST, read_json
from fedbench.results.stored import has_run_table, read_run_table, read_thresholds

# What reading a damaged file raises. The model needs none of these files, so the card goes without.
UNREADABLE = (OSError, ValueError, KeyError)
# From `results.csv`: all that a coordinator has, and what the predictions cannot give.
COUNTED = {"accuracy": "Accuracy", "false_alarm_rate": "False-alarm rate", "miss_rate": "Miss rate"}
BEYOND_PREDICTIONS = {"original_miss_rate": "Miss rate by original rows, with duplicates (from `results.csv`)"}


class Rate(NamedTuple):
    name: str
    value: float
    rows: int | None = None  # that it is a share of
    of_class: str | None = None


class Measured(NamedTuple):
    file: str
    rates: list[Rate]


def run_description(run: Path) -> dict[str, Any]:
    with suppress(*UNREADABLE):
        return read_json(run / "run.json")
    return {}


def data_description(run: Path, described: dict[str, Any]) -> dict[str, Any]:
    """The `Card` of the run's data, if the run lies in the results folder that describes it."""
    with suppress(*UNREADABLE):
        card: dict[str, Any] = read_json(_results(run) / MANIFEST)["variants"][described["variant"]]["data"]
        if card["digest"] == described["data_hash"]:
            return card
    return {}


def unseen_among(names: Sequence[str], described: dict[str, Any]) -> list[str]:
    """The labels that `data.unseen` kept out of this model."""
    patterns = described.get("settings", {}).get("data", {}).get("unseen")
    found = (
        {name for pattern in patterns for name in matching(pattern, list(names))}
        if isinstance(patterns, list)
        else set()
    )
    return [name for name in names if name in found]


def measured(run: Path, described: dict[str, Any], classes: Classes, client: str | None) -> Measured | None:
    with suppress(*UNREADABLE):
        if has_run_table(run, "predictions"):
            unseen = unseen_among(classes.names[classes.normal :], described)
            rates = _of_predictions(read_run_table(run, "predictions"), classes, client, unseen)
            rates += _of_results(run, described, client, BEYOND_PREDICTIONS) if rates else []
            return Measured("predictions.parquet", rates) if rates else None
        if rates := _of_results(run, described, client, COUNTED):
            return Measured("results.csv", rates)
    return None


def normal_validation_rows(run: Path, described: dict[str, Any], client: str | None) -> int | None:
    """How many set the threshold: the client's, or else everyone's."""
    with suppress(*UNREADABLE):
        if data_description(run, described) and not described["held_out"]:
            table = read_thresholds(_results(run))
            own = table[(table["variant"] == described["variant"]) & (table["seed"] == described["seed"])]
            rows = dict(zip(own["scope"], own["validation_normal_rows"], strict=True))
            return int(rows[f"client:{client}" if f"client:{client}" in rows else "all"])
    return None


def _results(run: Path) -> Path:
    """`RESULTS/runs/VARIANT/SEED`, or a held-out site's folder in that."""
    return next((folder for folder in run.resolve().parents[2:4] if (folder / MANIFEST).is_file()), run)


def _of_predictions(rows: pd.DataFrame, classes: Classes, client: str | None, unseen: list[str]) -> list[Rate]:
    rows = rows if client is None else rows[rows["client"] == client]
    right = rows["predicted"] == rows["label"]
    shares: list[tuple[str, pd.Series, str | None]] = [("Accuracy", right, None)]
    if classes.normal:
        attack, alarm = (rows[column].isin(classes.names[classes.normal :]) for column in ("label", "predicted"))
        shares += [("False-alarm rate", alarm[~attack], None), ("Miss rate", ~alarm[attack], None)]
        shares += [("Share caught, though unseen,", alarm[rows["label"] == name], name) for name in unseen]
    recalls = [("Recall", right[rows["label"] == name], name) for name in classes.names if name not in unseen]
    return [Rate(name, float(hits.mean()), len(hits), of) for name, hits, of in [*shares, *recalls] if len(hits)]


def _of_results(run: Path, described: dict[str, Any], client: str | None, names: dict[str, str]) -> list[Rate]:
    if not data_description(run, described) or described["held_out"] or not (_results(run) / "results.csv").exists():
        return []
    table = pd.read_csv(_results(run) / "results.csv", dtype=str, keep_default_na=False)
    wanted = [described["variant"], str(described["seed"]), "all" if client is None else f"client:{client}"]
    values = table[(table[["variant", "seed", "scope"]] == wanted).all(axis=1)].set_index("metric")["value"]
    return [Rate(name, float(values[metric])) for metric, name in names.items() if values.get(metric)]
