"""What each MLflow run holds, worked out from a results folder."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import sha256
from math import isnan
from pathlib import Path
from typing import Any

import pandas as pd

from fedbench.results.results import Results
from fedbench.results.stored import read_training_hash, run_path
from fedbench.results.trials import read_trials
from fedbench.study.keys import leaves

MOST_CLIENTS = 50  # beyond this, metrics by client would swamp the UI; they stay in results.csv
Point = tuple[str, float, int]  # metric, value, step


@dataclass
class Entry:
    name: str
    params: dict[str, Any]
    tags: dict[str, str]
    metrics: list[Point]
    timings: list[Point] = field(default_factory=list)
    folder: Path | None = None  # a run's own, with its model
    failed: bool = False
    children: list["Entry"] = field(default_factory=list)
    growing: bool = False  # whether it stays the same run when it gains children

    @property
    def digest(self) -> str:
        """Equal for equal results, whenever and however fast they were computed."""
        content = [
            self.name,
            self.params,
            self.tags,
            self.metrics,
            [c.digest for c in self.children if not self.growing],
        ]
        return sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def experiment_name(results: Results) -> str:
    return f"{results.manifest['name']} on {results.data_name}"


def variant_entries(results: Results) -> Iterator[Entry]:
    """A parent for each variant, with means and deviations, and a child for each seed."""
    finals, curves = _named(results.metrics), _named(results.rounds)
    for variant, described in results.manifest["variants"].items():
        card = described["data"]
        params = {"variant": variant, **dict(leaves(described["settings"]))}
        tags = {
            "data": card["name"],
            "data_hash": card["digest"],
            "synthetic": str(card["synthetic"]).lower(),
        }
        final, curve, timing = (t[t["variant"] == variant] for t in (finals, curves, results.timings))
        deviations = final[~final["scope"].str.startswith("client:")].groupby("key", sort=False)["value"].std().dropna()
        parent = Entry(
            variant,
            params | {"seeds": results.manifest["seeds"]},
            tags | {"level": "variant"},
            [
                *_points(final),
                *((f"std/{key}", value, 0) for key, value in deviations.items()),
                *_points(curve),
            ],
            _points(timing.rename(columns={"metric": "key"})),
        )
        for seed in results.manifest["seeds"]:
            child = Entry(
                f"{variant} seed {seed}",
                params | {"seed": seed},
                tags | {"level": "seed"},
                [*_points(final[final["seed"] == seed]), *_points(curve[curve["seed"] == seed])],
                _points(timing[timing["seed"] == seed].rename(columns={"metric": "key"})),
            )
            parent.children.append(_with_outcome(child, results, variant, seed))
        parent.failed = all(child.failed for child in parent.children)
        yield parent


def search_entry(results: Results) -> Entry:
    """A search, with a child for each trial."""
    tuning, variant = results.manifest["tuning"], results.manifest["variants"]["default"]
    tags = {"data": variant["data"]["name"], "data_hash": variant["data"]["digest"], "search": tuning["search"]}
    params = {"variant": tuning["variant"], "objective": tuning["objective"], **dict(leaves(tuning["space"], "space."))}
    search = Entry("search", params, tags | {"level": "search"}, [], growing=True)
    for trial in read_trials(results.folder).to_dict("records"):
        metrics = [] if isnan(trial["value"]) else [(f"validation/{tuning['objective']}", trial["value"], 0)]
        name = "baseline" if isnan(trial["trial"]) else f"trial {int(trial['trial'])}"
        own = {"level": "trial", "state": trial["state"], "failure": trial["reason"]}
        chosen = {key: trial[key] for key in tuning["space"]}
        search.children.append(Entry(name, chosen, tags | own, metrics, failed=trial["state"] == "failed"))
    return search


def _with_outcome(child: Entry, results: Results, variant: str, seed: int) -> Entry:
    reasons = [f["reason"] for f in results.failures if (f["variant"], f["seed"]) == (variant, seed)]
    if reasons:
        child.failed, child.tags["failure"] = True, reasons[0][:1000]
    else:
        child.folder = run_path(results.folder, variant, seed)
        child.tags["training_hash"] = read_training_hash(child.folder)
    return child


def _points(rows: pd.DataFrame) -> list[Point]:
    """The mean over whatever seeds the rows hold."""
    rows = rows if "round" in rows else rows.assign(round=0)
    means = rows.groupby(["key", "round"], sort=False)["value"].mean()
    return [(key, value, step) for (key, step), value in means.items()]


def _named(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that have a value, each with its MLflow `key`: `class/dos/f1`, `round/test/accuracy`."""
    table = table.dropna(subset="value")
    by_client = table["scope"].str.startswith("client:")
    if table.loc[by_client, "scope"].nunique() > MOST_CLIENTS:
        table = table[~by_client]
    prefixes = {scope: _prefix(scope) for scope in table["scope"].unique()}
    key = table["scope"].map(prefixes).astype(str) + table["metric"].astype(str)
    return table.assign(key="round/" + table["part"].astype(str) + "/" + key if "part" in table else key)


def _prefix(scope: str) -> str:
    kind, _, name = scope.partition(":")
    return f"{kind}/{safe_name(name)}/" if name else ""


def safe_name(name: str) -> str:
    """MLflow takes few characters in a key. A changed name gets a suffix, so that no two become one."""
    safe = re.sub(r"[^\w -]", "_", name)[:100]
    return safe if safe == name else f"{safe}_{sha256(name.encode()).hexdigest()[:4]}"
