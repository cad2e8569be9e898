"""The trials of a search, from `trials.csv`. Every score here is on validation rows."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from fedbench.report.context import Report
from fedbench.report.drawing import DASHES, VARIANT_COLOURS, label, legend, panels
from fedbench.report.measures import heading
from fedbench.report.parts import Cell, Chart, Number, Table, count, plural, value_text
from fedbench.report.registry import Parts, block
from fedbench.results.trials import best_trial, read_trials

MU = "train.mu"
BLUE, RED, GREEN = VARIANT_COLOURS[:3]
NOTE = "A pruned trial shows its score when it was stopped, and a failed one has none."


def _read(report: Report) -> pd.DataFrame:
    """The trials, with the column `chosen`. No rows unless the results are a search's."""
    if not (tuning := report.manifest["tuning"]):
        return pd.DataFrame({"trial": []})
    table = read_trials(report.results.folder)
    return table.assign(chosen=table.index == best_trial(table, tuning["direction"]))


@block
def trials(report: Report, name: str) -> Parts:
    if (table := _read(report)).empty:
        return
    tuning = report.manifest["tuning"]
    rows: list[list[Cell]] = [
        [
            count(row["trial"]),
            f"{row['state']}, chosen" if row["chosen"] else row["state"],
            Number(row["value"], style=".4f"),
            count(row["rounds"]),
            *(_short(row[key]) for key in tuning["space"]),
            row["reason"],
        ]
        for row in table.to_dict("records")
    ]
    numbered = table["state"][table["trial"].notna()]
    tally = ", ".join(f"{number} {state}" for state, number in numbered.value_counts().items())
    columns = ["Trial", "State", _score(report), "Rounds", *tuning["space"], "Reason"]
    caption = f"The search's {plural(len(numbered), 'trial')}"
    caption += f" ({tally})." if tally else "."
    yield Table(name, caption, columns, rows, f"A baseline ran outside the sampler. {NOTE}", folded=True)


def _short(text: str) -> str:
    try:
        return text if text.isdigit() else value_text(float(text))
    except ValueError:
        return text


def _score(report: Report) -> str:
    return f"{heading(report.manifest['tuning']['objective'])}, validation"


@block
def search_history(report: Report, name: str) -> Parts:
    if (table := _read(report))["trial"].isna().all():
        return
    figure, (axes,) = panels(1, 1, 2.1, top=0.1, legend=1.9)
    key = _draw(axes, report, table, table["trial"])
    numbered = table.dropna(subset="trial")
    scores = numbered["value"].where(numbered["state"] == "complete")
    best = scores.cummax() if report.manifest["tuning"]["direction"] == "maximize" else scores.cummin()
    key["best trial so far"] = axes.step(numbered["trial"], best.ffill(), where="post", color=BLUE, linewidth=1)[0]
    axes.set_xlabel("Trial")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    legend(axes, list(key.values()), list(key), loc="center left", bbox_to_anchor=(1.02, 0.5))
    yield Chart(name, f"The search, trial by trial. {NOTE}", figure)


@block
def search_scores(report: Report, name: str) -> Parts:
    if (table := _read(report))["trial"].isna().all():
        return
    space = report.manifest["tuning"]["space"]
    figure, axes = panels(len(space), min(len(space), 2), 2.1, top=0.1, legend=1.75)
    for panel, (searched, dimension) in zip(axes, space.items(), strict=True):
        key = _draw(panel, report, table, _places(panel, table[searched][table["trial"].notna()], dimension))
        panel.tick_params(axis="x", labelsize=7)
        panel.set_xlabel("Proximal μ" if searched == MU else label(searched))
    legend(axes[:2][-1], list(key.values()), list(key), loc="center left", bbox_to_anchor=(1.02, 0.5))
    others = " The other keys vary too from trial to trial." if len(space) > 1 else ""
    yield Chart(name, f"The score against each searched key.{others} {NOTE}", figure)


def _places(axes: Axes, values: pd.Series, dimension: dict[str, Any]) -> pd.Series:
    """Sets the axis up for a range or for choices, and returns each trial's place on it."""
    if not dimension["choices"]:
        axes.set_xscale("log" if dimension["log"] else "linear")
        if not dimension["log"] and values.str.isdigit().all():
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
        axes.update_datalim([(dimension["low"], 0), (dimension["high"], 0)], updatey=False)
        return values.astype(float)
    choices = list(dict.fromkeys([*("" if c is None else str(c) for c in dimension["choices"]), *values]))
    axes.set_xticks(range(len(choices)), [label(_short(choice) or "null") for choice in choices])
    axes.set_xlim(-0.5, len(choices) - 0.5)
    return values.map(choices.index)


def _draw(axes: Axes, report: Report, table: pd.DataFrame, places: pd.Series) -> dict[str, Artist]:
    """Baselines are level lines, since μ = 0 has no place on a log scale."""
    key: dict[str, Artist] = {}
    numbered = table.assign(place=places).dropna(subset="trial")
    for state, face, edge in (("complete", BLUE, BLUE), ("pruned", "none", "#808080")):
        if len(rows := numbered[numbered["state"] == state]):
            key[state] = axes.plot(rows["place"], rows["value"], "o", ms=4, mfc=face, mec=edge, mew=0.8)[0]
    if len(rows := numbered[numbered["state"] == "failed"]):
        on_axis: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "clip_on": False, "zorder": 3}
        key["failed"] = axes.plot(rows["place"], np.zeros(len(rows)), "x", ms=5, color=RED, **on_axis)[0]
    if len(rows := numbered[numbered["chosen"]]):
        key["chosen"] = axes.plot(rows["place"], rows["value"], "o", ms=9, mfc="none", mec=GREEN, mew=1.3)[0]
    for k, row in enumerate(table[table["state"] == "baseline"].to_dict("records")):
        words = "baseline, μ = 0" if float(row.get(MU) or "nan") == 0 else "baseline, untuned"
        if row["chosen"]:
            words += " (chosen)"
        key[words] = axes.axhline(row["value"], color="black", linestyle=DASHES[1 + k], linewidth=0.9)
    axes.set_ylabel(_score(report))
    axes.margins(y=0.08)
    axes.locator_params(axis="y", nbins=5)
    axes.grid()
    return key
