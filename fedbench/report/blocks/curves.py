"""Figures that compare variants, each in the colour and line that it keeps throughout."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator

from fedbench.report.context import Report, Variant
from fedbench.report.drawing import (
    label,
    legend,
    panels,
    room,
)
from fedbench.report.looks import MOST_LINES, groups, partition_label, skew_label, styles
from fedbench.report.measures import heading
from fedbench.report.notes import band_note
from fedbench.report.parts import Chart
from fedbench.report.registry import Parts, block

MOST_CURVES = 24  # in a figure


@block
def ranking(report: Report, name: str, metrics: Sequence[str]) -> Parts:
    names = [variant.name for variant in report.ranked()]
    if len(names) < 2:
        return
    figure, axes = panels(len(metrics), len(metrics), 0.17 * len(names) + 0.1, left=0.2, top=0.1, indent=room(names))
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
    axes[0].set_yticks(places, [label(variant) for variant in names])
    bars = "One seed." if len(report.seeds) == 1 else "Bars are one standard deviation over seeds."
    yield Chart(name, f"Variants in order of macro-F1, on all test rows. {bars}", figure)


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
    crowded = len(chosen) > MOST_CURVES
    chosen = _leading(report, chosen) if crowded else chosen
    central = report.select([reference]) if reference else report.ranked("pooled")[:1]
    levels = [variant.name for variant in central if variant not in chosen]
    rows, looks = groups(chosen), styles(report)
    figure, axes = panels(
        len(rows) * len(metrics),
        len(metrics),
        2.4 if len(metrics) == 1 else 1.7,
        legend=room([*map(_line_name, chosen)] + [f"{level}, final" for level in levels]) + 0.55,
    )
    for panel, (group, metric) in zip(axes, ((g, m) for g in rows for m in metrics), strict=True):
        drawn = [variant.name for variant in group]
        lines = [_curve(panel, report.history(variant, metric), looks[variant]) for variant in drawn]
        lines += [_level(panel, report, level, metric, looks[level]) for level in levels]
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
        if len(rows) > 1:
            panel.set_title(
                label(skew_label(group[0]) if len(set(map(skew_label, group))) == 1 else partition_label(group[0]))
            )
        if metric == metrics[-1]:
            names = [*map(_line_name, group), *(f"{label(level)}, final" for level in levels)]
            legend(panel, lines, names, loc="center left", bbox_to_anchor=(1.02, 0.5), handlelength=2.6)
    what = " and ".join([heading(metrics[0]), *(heading(metric).lower() for metric in metrics[1:])])
    caption = f"{title} {what} by round. {band_note(len(report.seeds))}".strip()
    if per_site := [variant.name for variant in chosen if variant.model_per_site]:
        caption += (
            f" In {', '.join(per_site)}, each site's model scores only its own rows, which is easier than the "
            "task of one model for all rows."
        )
    if crowded:
        caption += f" These are each partition's {MOST_LINES} best by macro-F1; rounds.csv has them all."
    if any(variant.decides for variant in report.select(variants)):
        caption += (
            " Rounds show a model before any calibration or threshold, so variants that differ only in those share "
            "a line."
        )
    yield Chart(name, caption, figure)


def _line_name(variant: Variant) -> str:
    return f"{label(variant.name)}, own rows" if variant.model_per_site else label(variant.name)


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
    return axes.plot(values.index, mean, marker="o" if len(values) == 1 else "", **look)[0]


def _level(axes: Axes, report: Report, variant: str, metric: str, look: dict[str, Any]) -> Artist:
    final = report.number(variant, metric)
    if final.sd > 0:
        axes.axhspan(final.mean - final.sd, final.mean + final.sd, color=look["color"], alpha=0.1, linewidth=0)
    return axes.axhline(final.mean, linewidth=0.9, **look)
