"""What the MLflow runs of a search and its trials hold."""

from math import isnan
from typing import Any

from fedbench.results.results import Results
from fedbench.results.trials import read_trials
from fedbench.runs.tracking.entries import Entry, Point
from fedbench.runs.tracking.names import safe_key
from fedbench.study.keys import leaves


def search_entry(results: Results) -> Entry:
    """A search, with a child for each trial."""
    tuning, card = results.manifest["tuning"], results.manifest["variants"]["default"]["data"]
    tags = {"data": card["name"], "data_hash": card["digest"], "search": tuning["search"]}
    params = {"variant": tuning["variant"], "objective": tuning["objective"], **dict(leaves(tuning["space"], "space."))}
    search = Entry("search", params, tags | {"level": "search"}, [], card)
    # Not in its hashes, so that a search stays the same run when it gains trials.
    trials = read_trials(results.folder).to_dict("records")
    search.children = [_trial_entry(trial, tuning, tags, card) for trial in trials]
    return search


def chosen_tags(results: Results) -> dict[str, str]:
    """Tags, since further trials may choose other values, and a parameter cannot change."""
    return {safe_key(f"best.{key}"): str(value) for key, value in results.manifest["tuning"]["best"].items()}


def best_so_far(results: Results) -> list[Point]:
    """After each trial, the best value that a baseline or a complete trial had reached."""
    tuning, trials = results.manifest["tuning"], read_trials(results.folder)
    trials = trials[trials["state"].isin(["baseline", "complete"])].dropna(subset="value")
    best = trials["value"].cummax() if tuning["direction"] == "maximize" else trials["value"].cummin()
    by_step = dict(zip(trials["trial"].fillna(0).astype(int), best, strict=True))
    return [(f"best/validation/{tuning['objective']}", value, step) for step, value in by_step.items()]


def _trial_entry(trial: dict[str, Any], tuning: dict[str, Any], tags: dict[str, str], card: dict[str, Any]) -> Entry:
    entry = Entry(
        "baseline" if isnan(trial["trial"]) else f"trial {int(trial['trial'])}",
        {key: trial[key] for key in tuning["space"]},
        tags | {"level": "trial", "state": trial["state"], "failure": trial["reason"]},
        [] if isnan(trial["value"]) else [(f"validation/{tuning['objective']}", trial["value"], 0)],
        card,
        status="FAILED" if trial["state"] == "failed" else "FINISHED",
    )
    if trial["state"] == "pruned":
        # Its value is from an earlier round, so it must not be sorted or plotted with the others'.
        entry.name, entry.status = f"{entry.name} (pruned)", "KILLED"
        last = 0 if isnan(trial["rounds"]) else int(trial["rounds"])
        entry.metrics = [(f"pruned/{key}", value, last) for key, value, _ in entry.metrics]
    return entry
