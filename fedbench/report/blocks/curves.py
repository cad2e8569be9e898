"""Figures that compare variants, each in the colour and line that it keeps throughout."""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator

from fedbench.report.context import Report, Variant
from fedbench.report.descriptions import skew_label
from fedbench.report.drawing import (
    label,
    legend,
    panels,
    room,
)
from fedbench.report.looks import MOST_LINES, base_styles, groups, partition_label, styles
from fedbench.report.measures import heading
from fedbench.report.notes import band_note, rare_note
from fedbench.report.parts import Chart, shorten
from fedbench.report.places import place_name
from fedbench.report.registry import Parts, block
from fedbench.report.sweep import Sweep

MOST_CURVES, MOST_RANKED, MOST_POINTS = 24, 60, 4  # in a figure


@block
def ranking(report: Report, name: str, metrics: Sequence[str]) -> Parts:
    ranked = report.ranked()
    # One order would mix unlike things. A sweep has its own figure.
    if len(ranked) < 2 or len({variant.test_rows for variant in ranked}) > 1 or any(v.swept for v in ranked):
        return
    names, labels = [v.name for v in ranked[:MOST_RANKED]], [v.label for v in ranked[:MOST_RANKED]]
    figure, axes = panels(len(metrics), len(metrics), 0.17 * len(names) + 0.1, left=0.2, top=0.1, indent=room(labels))
    looks, places = styles(report), np.arange(len(names))
    colours = [looks[variant]["color"] for variant in names]
    for panel, metric in zip(axes, metrics, strict=True):
        mean, sd = np.array([(n.mean, n.sd) for n in (report.number(v, metric) for v in names)]).T
        panel.hlines(places, 0, 1, colors="#ececec", linewidth=0.6, transform=panel.get_yaxis_transform())
        panel.hlines(places, mean - np.nan_to_num(sd), mean + np.nan_to_num(sd), colors=colours)
        panel.scatter(mean, places, s=16, c=colours, zorder=3)
        panel.set(xlabel=heading(metric), ylim=(len(names) - 0.4, -0.6), yticks=[])
        panel.locator_params(axis="x", nbins=5)
        panel.grid(axis="x")
    axes[0].set_yticks(places, list(map(label, labels)))
    bars = "One seed." if len(report.seeds) == 1 else "Bars are one standard deviation over seeds."
    cut = f"These are the best {MOST_RANKED} of {len(ranked):,}." if len(ranked) > MOST_RANKED else ""
    notes = ["Variants in order of macro-F1, on all test rows.", bars, cut, rare_note(report, ranked, "macro_f1")]
    yield Chart(name, " ".join(filter(None, notes)), figure)


class Group(NamedTuple):
    """A row of panels."""

    title: str
    lines: list[tuple[Variant, str, dict[str, Any]]]  # with each one's name and look


@block
def curves(
    report: Report,
    name: str,
    metrics: Sequence[str],
    variants: Sequence[str] | None = None,
    reference: str | None = None,
    title: str = "",
    without: str = "",
) -> Parts:
    """A row of panels for each group. `reference` is drawn level, and defaults to the best central model.

    Variants that recorded the metric `without` are left out.
    """
    chosen = [v for v in report.select(variants) if not report.history(v.name, metrics[0]).empty]
    chosen = [v for v in chosen if report.history(v.name, without).empty]
    chosen = _distinct([variant for variant in chosen if variant.role == "federated"] or chosen)
    if not chosen:
        return
    rows, cut = _by_point(report, chosen) if variants is None else ([], "")
    if not rows or (cut and len(chosen) <= MOST_CURVES):  # by skew, all of them fit
        rows, cut = _by_skew(report, chosen)
    chosen, looks = [variant for row in rows for variant, _, _ in row.lines], styles(report)
    levels = [_levels(report, row, reference) for row in rows]
    names = [
        [*(name for _, name, _ in row.lines), *(f"{label(level.label)}, final" for level in own)]
        for row, own in zip(rows, levels, strict=True)
    ]
    height, widest = 2.4 if len(metrics) == 1 else 1.7, max(map(room, names))
    figure, axes = panels(len(rows) * len(metrics), len(metrics), height, legend=widest + 0.55)
    for panel, (k, metric) in zip(axes, product(range(len(rows)), metrics), strict=True):
        lines = [_curve(panel, report.history(variant.name, metric), look) for variant, _, look in rows[k].lines]
        lines += [_level(panel, report, level.name, metric, looks[level.name]) for level in levels[k]]
        panel.set(xlabel="Round", ylabel=heading(metric) if metric == "loss" else f"{heading(metric)} on test rows")
        if metric == "loss":
            panel.set_yscale("log")
            panel.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            panel.yaxis.set_major_formatter("{x:g}")
            panel.minorticks_off()
        else:
            panel.locator_params(axis="y", nbins=5)
        panel.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
        panel.grid()
        if len(rows) > 1 and metric == metrics[0]:
            panel.set_title(shorten(rows[k].title, 90), loc="left")
        if metric == metrics[-1]:
            legend(panel, lines, names[k], loc="center left", bbox_to_anchor=(1.02, 0.5), handlelength=2.6)
    what = " and ".join([heading(metrics[0]), *(heading(metric).lower() for metric in metrics[1:])])
    caption = f"{title} {what} by round. {band_note(len(report.seeds))}".strip()
    if per_site := list(dict.fromkeys(variant.title for variant in chosen if variant.model_per_site)):
        caption += (
            f" In {', '.join(per_site)}, each site's model scores only its own rows, which is easier than the "
            "task of one model for all rows."
        )
    if cut:
        caption += f" These are {cut}; rounds.csv has them all."
    if any(variant.decides for variant in report.select(variants)):
        caption += (
            " Rounds show a model before any calibration or threshold, so variants that differ only in those share "
            "a line."
        )
    yield Chart(name, caption, figure)


def _by_skew(report: Report, variants: list[Variant]) -> tuple[list[Group], str]:
    """Also returns words for what is shown, if that is not everything."""
    cut, looks = "", styles(report)
    if len(variants) > MOST_CURVES:
        variants, cut = _leading(report, variants), f"each partition's {MOST_LINES} best by macro-F1"
    if len(variants) > 2 * MOST_CURVES:
        variants, cut = variants[: 2 * MOST_CURVES], f"{cut}, for the first partitions"
    rows = [
        Group(
            skew_label(group[0]) if len(set(map(skew_label, group))) == 1 else partition_label(group[0]),
            [(variant, _line_name(variant, variant.label), looks[variant.name]) for variant in group],
        )
        for group in groups(variants)
    ]
    return rows, cut


def _by_point(report: Report, variants: list[Variant]) -> tuple[list[Group], str]:
    """A row for each of a few points of a sweep, from its first to its last. None unless it has several bases."""
    sweep, looks = Sweep(report, variants), base_styles(report)
    if len(sweep.swept_bases) < 2:
        return [], ""
    places = np.linspace(0, len(sweep.points) - 1, min(len(sweep.points), MOST_POINTS)).round().astype(int)
    rows, ranked = [], report.ranked()
    for point in (sweep.points[k] for k in places):
        present = [variant for base in sweep.bases if (variant := sweep.at(base, point))]
        best = [variant.name for variant in ranked if variant in present][:MOST_LINES]
        lines = [(v, _line_name(v, v.title), looks[v.base]) for v in present if v.name in best]
        rows.append(Group(place_name(point), lines))
    if len({variant.name for row in rows for variant, _, _ in row.lines}) == len(variants):
        return rows, ""
    return rows, f"{len(rows)} of the sweep's {len(sweep.points):,} points, each with its best {MOST_LINES} at most"


def _levels(report: Report, group: Group, reference: str | None) -> list[Variant]:
    drawn = [variant for variant, _, _ in group.lines]
    central = report.select([reference]) if reference else report.centrals(drawn)[:1]
    return [variant for variant in central if variant not in drawn]


def _line_name(variant: Variant, name: str) -> str:
    return f"{label(name)}, own rows" if variant.model_per_site else label(name)


def _leading(report: Report, variants: Sequence[Variant]) -> list[Variant]:
    ranked = [variant for variant in report.ranked() if variant in variants]
    skews = dict.fromkeys(map(skew_label, variants))
    return [variant for skew in skews for variant in [v for v in ranked if skew_label(v) == skew][:MOST_LINES]]


def _distinct(variants: Sequence[Variant]) -> list[Variant]:
    """One of those that differ only in their decision: they share a training, and so their rounds."""
    plain = [v.settings | {"decision": None} for v in variants if not v.decides]
    return [v for v in variants if not v.decides or v.settings | {"decision": None} not in plain]


def _curve(axes: Axes, history: pd.DataFrame, look: dict[str, Any]) -> Artist:
    # Only the rounds that every seed ran: after an early stop, the mean would jump.
    values = history.dropna()
    mean, sd = values.mean(axis=1), values.std(axis=1).fillna(0)
    axes.fill_between(values.index, mean - sd, mean + sd, color=look["color"], alpha=0.15, linewidth=0)
    look = look | {"marker": "o" if len(values) == 1 else ""}
    return axes.plot(values.index, mean, **look)[0]


def _level(axes: Axes, report: Report, variant: str, metric: str, look: dict[str, Any]) -> Artist:
    final = report.number(variant, metric)
    if final.sd > 0:
        axes.axhspan(final.mean - final.sd, final.mean + final.sd, color=look["color"], alpha=0.1, linewidth=0)
    return axes.axhline(final.mean, linewidth=0.9, **look)
