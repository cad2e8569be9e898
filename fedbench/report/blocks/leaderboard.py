"""Many methods on each of several partitions, ranked."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator

from fedbench.evaluation.metrics import NAN
from fedbench.report.context import Report, Variant
from fedbench.report.drawing import MARKERS, VARIANT_COLOURS, label, legend, panels, room
from fedbench.report.intervals import over_seeds
from fedbench.report.looks import styles
from fedbench.report.measures import heading
from fedbench.report.notes import ALL_ROWS_NOTE, seed_count
from fedbench.report.parts import Cell, Chart, Number, Table, count, shorten
from fedbench.report.places import describe, place_name
from fedbench.report.registry import Parts, block

FEWEST_METHODS = 6  # federated, on each of at least two partitions
MOST_BOARDS = 4  # that are open on the page, and drawn
TRAFFIC = ("bytes_up", "bytes_down", "round_trips")


def boards(report: Report) -> dict[str, list[Variant]]:
    """For each partition with enough methods, those and the central baselines, best first.

    Other test rows, or other swept values, get a board of their own.
    """
    ranked = report.ranked()
    federated = [v for v in report.variants.values() if v.role == "federated" and not v.attacked]
    partitions = {name: _partition(variant) for name, variant in report.variants.items()}
    several_rows = len({variant.test_rows for variant in federated}) > 1
    found: dict[str, list[Variant]] = {}
    placed: set[str] = set()
    for first in sorted(federated, key=lambda variant: -len(variant.place)):  # a narrower one joins its board
        if first.name in placed:
            continue
        same = {
            name
            for name, v in report.variants.items()
            if partitions[name] == partitions[first.name] and v.is_like(first)
        }
        placed |= same
        if sum(variant.name in same for variant in federated) >= FEWEST_METHODS:
            others = {key: value for key, value in first.place.items() if not key.startswith("partition")}
            words = [partitions[first.name], place_name(others), f"the rows of {first.label}" if several_rows else ""]
            found["; ".join(filter(None, words))] = [
                v for v in ranked if v.name in same or (v.role in ("pooled", "trivial") and v.is_like(first))
            ]
    if len(found) < 2:
        return {}
    return {title: variants for title, variants in found.items() if any(v.role == "federated" for v in variants)}


def _partition(variant: Variant) -> str:
    return describe(variant.settings["partition"])


@block
def leaderboard(report: Report, name: str) -> Parts:
    columns = ["Rank", "Variant", "Macro-F1", "False-alarm rate", "ECE", "Worst class", "Its F1"]
    for k, (partition, variants) in enumerate(boards(report).items(), start=1):
        spread = (
            f"Means over {seed_count(report, variants)}, with 95% t-intervals cut at 0 and 1. "
            "Where intervals overlap, other seeds may give another order."
        )
        notes = [
            spread if len(report.seeds) > 1 else "One seed, so the order may be chance.",
            "Traffic is the sum over clients and rounds.",
        ]
        if any(variant.model_per_site for variant in variants):
            notes.append(ALL_ROWS_NOTE)
        yield Table(
            f"{name}_{k}",
            f"Ranking by macro-F1 on test rows. Partition: {partition}.",
            [*columns, *(heading(metric) for metric in TRAFFIC)],
            [[count(rank), *_row(report, variant)] for rank, variant in enumerate(variants, start=1)],
            " ".join(notes),
            folded=k > MOST_BOARDS,
        )


def _row(report: Report, variant: Variant) -> list[Cell]:
    def mean(metric: str, scope: str = "all") -> Number:
        number = report.number(variant.name, metric, scope)
        return replace(number, sd=NAN)

    quality = over_seeds(report.values(variant.name, "macro_f1"), least=0, most=1)
    # A class without test rows has no F1.
    worst = min(variant.classes, key=lambda name: np.nan_to_num(mean("f1", f"class:{name}").mean, nan=2))
    return [
        f"{variant.label} (central)" if variant.role == "pooled" else variant.label,
        replace(quality, rare=report.rare(variant.name, "macro_f1")),
        mean("false_alarm_rate"),
        mean("ece"),
        worst,
        mean("f1", f"class:{worst}"),
        *(mean(metric) if variant.role == "federated" else Number(NAN) for metric in TRAFFIC),
    ]


@block
def quality_by_bytes(report: Report, name: str) -> Parts:
    if not (found := boards(report)):
        return
    shown = {
        p: [v for v in variants if v.role in ("federated", "pooled")]
        for p, variants in list(found.items())[:MOST_BOARDS]
    }
    longest = max(map(len, shown.values()))
    names = [variant.label for variants in shown.values() for variant in variants]
    figure, axes = panels(2 * len(shown), 2, max(1.7, 0.135 * longest), left=0.6, legend=room(names) + 0.6)
    for (partition, variants), up, total in zip(shown.items(), axes[::2], axes[1::2], strict=True):
        _draw(up, report, variants, "bytes_up")
        marks = _draw(total, report, variants, "bytes_total")
        up.set_title(shorten(partition, 90), loc="left")
        legend(total, marks, [label(v.label) for v in variants], loc="center left", bbox_to_anchor=(1.02, 0.5),
               labelspacing=0.35)  # fmt: skip
    for column in (axes[::2], axes[1::2]):
        _share_traffic_axis(column)
    caption = "Mean macro-F1 against all clients' traffic. Level lines are central models. Keys are in rank order."
    if len(found) > MOST_BOARDS:
        caption += f" These are the first {MOST_BOARDS} of {len(found):,} rankings."
    yield Chart(name, caption, figure)


def _draw(axes: Axes, report: Report, variants: Sequence[Variant], traffic: str) -> list[Artist]:
    """No error bars: most methods send the same bytes, so theirs would cover each other."""
    looks, marks = styles(report), list[Artist]()
    # A method keeps its look from panel to panel, if the study lists the methods in one order.
    methods = [v.name for v in report.select(roles=["federated"]) if v in variants]
    for variant in variants:
        quality = report.number(variant.name, "macro_f1").mean
        if variant.role == "pooled":
            marks.append(axes.axhline(quality, linewidth=0.8, **looks[variant.name]))
        else:
            k, sent = methods.index(variant.name), report.number(variant.name, traffic).mean
            marker, colour = MARKERS[k % len(MARKERS)], VARIANT_COLOURS[k % len(VARIANT_COLOURS)]
            marks += axes.plot(sent, quality, marker, color=colour, ms=6, mfc="none", mew=0.9, zorder=3)
    axes.set(xscale="log", xlabel=heading(traffic), ylabel="Macro-F1")
    axes.margins(y=0.08)
    axes.locator_params(axis="y", nbins=5)
    axes.grid()
    return marks


def _share_traffic_axis(column: Sequence[Axes]) -> None:
    ends = [end for axes in column for end in axes.get_xlim()]
    low, high = min(ends) / 2, max(ends) * 2
    for axes in column:
        axes.set_xlim(low, high)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 50 * low else (1,)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
