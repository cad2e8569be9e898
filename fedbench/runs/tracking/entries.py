"""What the MLflow runs of a variant and its seeds hold, worked out from a results folder."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pandas as pd

from fedbench.evaluation.site_counts import SITE
from fedbench.evaluation.table import find_metric
from fedbench.results.results import Results
from fedbench.results.stored import read_training_hash, run_path
from fedbench.runs.tracking.names import safe_name
from fedbench.study.keys import leaves

MOST_CLIENTS = 50  # beyond this, metrics by client would swamp even a seed's run; they stay in results.csv
Point = tuple[str, float, int]  # metric, value, step


class Hashes(NamedTuple):
    """Equal for equal results, however fast they were computed. Stores hold them, so they cannot change."""

    own: str  # what a new run is tagged with
    released: str  # the first release counted the metrics by client too


@dataclass
class Entry:
    """One MLflow run. Its hashes come from what it is made with, so what is changed afterwards is only its look."""

    name: str
    params: dict[str, Any]
    tags: dict[str, str]
    metrics: list[Point]
    card: dict[str, Any]  # of its data
    children: list["Entry"] = field(default_factory=list)
    status: Literal["FINISHED", "FAILED", "KILLED"] = "FINISHED"
    folder: Path | None = None  # a run's own, with its model

    def __post_init__(self) -> None:
        self.hashes: Hashes = Hashes(
            self._hash(_without_clients(self.metrics), [child.hashes.own for child in self.children]),
            self._hash(self.metrics, [child.hashes.released for child in self.children]),
        )

    def _hash(self, metrics: Sequence[Point], children: Sequence[str]) -> str:
        content = [self.name, self.params, self.tags, metrics, children]
        return sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def experiment_name(results: Results) -> str:
    return f"{results.manifest['name']} on {results.data_name}"


def variant_entries(results: Results) -> Iterator[Entry]:
    """A parent for each variant, with means and deviations, and a child for each seed.

    An entry depends on no other variant, so it stays the same run when the folder gains some.
    """
    seeds = results.manifest["seeds"]
    for variant, described in results.manifest["variants"].items():
        rows = _VariantRows.of(results, variant)
        children = [_seed_entry(results, variant, seed, rows.of_seed(seed)) for seed in seeds]
        deviations = rows.final[~rows.final["scope"].str.startswith("client:")].groupby("key", sort=False)["value"]
        spread = [(f"std/{key}", value, 0) for key, value in deviations.std().dropna().items()]
        parent = Entry(
            variant,
            _params(results, variant) | {"seeds": seeds},
            _tags(described["data"], "variant"),
            [*_points(rows.final), *spread, *_points(rows.curves)],
            described["data"],
            children,
            "FAILED" if all(child.status == "FAILED" for child in children) else "FINISHED",
        )
        parent.metrics = _without_clients(parent.metrics) + _points(rows.timings)
        yield parent


class _VariantRows(NamedTuple):
    final: pd.DataFrame
    curves: pd.DataFrame
    timings: pd.DataFrame

    @classmethod
    def of(cls, results: Results, variant: str) -> "_VariantRows":
        tables = results.metrics, results.rounds, results.timings
        final, curves, timings = (table[table["variant"] == variant] for table in tables)
        return cls(_named(final), _named(curves), timings.rename(columns={"metric": "key"}))

    def of_seed(self, seed: int) -> "_VariantRows":
        return _VariantRows(*(table[table["seed"] == seed] for table in self))


def _seed_entry(results: Results, variant: str, seed: int, rows: _VariantRows) -> Entry:
    card, folder = results.manifest["variants"][variant]["data"], run_path(results.folder, variant, seed)
    reasons = [f["reason"] for f in results.failures if (f["variant"], f["seed"]) == (variant, seed)]
    outcome = {"failure": reasons[0][:1000]} if reasons else {"training_hash": read_training_hash(folder)}
    entry = Entry(
        f"{variant} seed {seed}",
        _params(results, variant) | {"seed": seed},
        _tags(card, "seed") | outcome,
        [*_points(rows.final), *_points(rows.curves)],
        card,
        status="FAILED" if reasons else "FINISHED",
        folder=None if reasons else folder,
    )
    entry.metrics = [point for point in entry.metrics if _is_shown(point[0])] + _points(rows.timings)
    return entry


def _params(results: Results, variant: str) -> dict[str, Any]:
    return {"variant": variant, **dict(leaves(results.manifest["variants"][variant]["settings"]))}


def _tags(card: dict[str, Any], level: str) -> dict[str, str]:
    return {
        "data": card["name"],
        "data_hash": card["digest"],
        "synthetic": str(card["synthetic"]).lower(),
        "level": level,
    }


def _is_shown(key: str) -> bool:
    """A client has only its headline metrics. All of them would be hundreds, and most of publishing's time."""
    return not key.startswith("client/") or find_metric(key.rpartition("/")[2]).headline


def _without_clients(points: list[Point]) -> list[Point]:
    return [point for point in points if not point[0].startswith("client/")]


def _points(rows: pd.DataFrame) -> list[Point]:
    """The mean over whatever seeds the rows hold."""
    rows = rows if "round" in rows else rows.assign(round=0)
    means = rows.groupby(["key", "round"], sort=False)["value"].mean()
    return [(key, value, step) for (key, step), value in means.items()]


def _named(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that have a value, each with its MLflow `key`: `class/dos/f1`, `round/test/accuracy`."""
    table = table.dropna(subset="value")
    table = table[~table["scope"].str.startswith(SITE)]  # raw counts for the report, several for each site and attack
    by_client = table["scope"].str.startswith("client:")
    if table.loc[by_client, "scope"].nunique() > MOST_CLIENTS:
        table = table[~by_client]
    prefixes = {scope: _prefix(scope) for scope in table["scope"].unique()}
    key = table["scope"].map(prefixes).astype(str) + table["metric"].astype(str)
    return table.assign(key="round/" + table["part"].astype(str) + "/" + key if "part" in table else key)


def _prefix(scope: str) -> str:
    kind, _, name = scope.partition(":")
    return f"{kind}/{safe_name(name)}/" if name else ""
