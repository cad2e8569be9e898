"""What differential privacy costs in accuracy, and what it takes from a membership attack."""

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from fedbench.evaluation.metrics import NAN
from fedbench.report.context import Report, Variant
from fedbench.report.descriptions import model_of, skew_label
from fedbench.report.drawing import label, legend, panels
from fedbench.report.families import (
    DP_SGD,
    by_strictness,
    families,
    has_privacy,
    mechanism,
    privacy_setting,
    unprotected,
)
from fedbench.report.looks import styles
from fedbench.report.measures import heading, mean_and_sd
from fedbench.report.notes import spread_note
from fedbench.report.parts import Cell, Chart, Number, Paragraph, Table, capitalised, numbered
from fedbench.report.registry import Parts, block

QUALITY, LEAKAGE = ("accuracy", "macro_f1"), ("membership_auc", "membership_tpr")
MOST_FAMILIES = 4  # that get figures
GUESSING = {"membership_auc": 0.5, "membership_tpr": 0.01}


@block
def privacy_costs(report: Report, name: str) -> Parts:
    if not (found := families(report)):
        return
    trivial, rows = report.select(roles=["trivial"]), list[list[Cell]]()
    for family in found:
        neither = unprotected(family)
        rows += [_row(report, variant, neither) for variant in family]
    rows += [_row(report, variant, None) for variant in trivial]
    variants = [variant for family in found for variant in family]
    deltas = " or ".join(
        dict.fromkeys(f"{privacy_setting(v, 'delta'):g}" for v in variants if has_privacy(v, "epsilon"))
    )
    columns = ["Variant", "ε asked", "ε spent", "Noise multiplier", "Accuracy", "Macro-F1"]
    columns += ["Accuracy lost (points)", "Macro-F1 lost (points)", *(heading(metric) for metric in LEAKAGE)]
    notes = []
    if deltas:
        notes.append(
            f"ε is for one training row at δ = {deltas}, and the most that any client spent in any seed. The noise "
            "multiplier's range is over clients and seeds."
        )
    if deltas and not report.is_real:
        notes.append("A simulation measures the cost and protects no data, since its noise follows from the seed.")
    notes.append(
        "Points are lost against the same settings with neither clipping nor noise, seed by seed, if those were run."
    )
    if report.has(LEAKAGE[0]):
        notes.append("Guessing gives a membership AUC of 0.5 and finds 0.01 of members.")
    else:  # the audit needs training rows and test rows in one place
        columns, rows = columns[: -len(LEAKAGE)], [row[: -len(LEAKAGE)] for row in rows]
    notes.append(spread_note(report, variants))
    yield Table(name, "What privacy costs, and what it buys.", columns, rows, " ".join(notes))


def _row(report: Report, variant: Variant, neither: Variant | None) -> list[Cell]:
    def lost(metric: str) -> Number:
        if neither is None or neither is variant:
            return Number(NAN)
        points = 100 * (report.values(neither.name, metric) - report.values(variant.name, metric))
        return Number(*mean_and_sd(points), ".1f")

    return [
        variant.label,
        Number(privacy_setting(variant, "epsilon"), style="g"),
        Number(float(np.fmax.reduce(report.values(variant.name, "epsilon")))),
        _noise(report, variant),
        *(report.number(variant.name, metric) for metric in QUALITY),
        *map(lost, QUALITY),
        *(report.number(variant.name, metric) for metric in LEAKAGE),
    ]


def _noise(report: Report, variant: Variant) -> str:
    if not has_privacy(variant, "epsilon"):
        return "none" if has_privacy(variant, "clip") else ""
    scopes = report.scopes(variant.name, ["all", "client:"])
    values = np.concatenate([report.values(variant.name, "noise_multiplier", scope) for scope in scopes])
    values = values[~np.isnan(values)]
    return " to ".join(dict.fromkeys(f"{end(values):.2f}" for end in (min, max))) if len(values) else ""


@block
def by_epsilon(report: Report, name: str) -> Parts:
    noisy = [family for family in families(report) if any(has_privacy(variant, "epsilon") for variant in family)]
    bars = "One seed." if len(report.seeds) == 1 else "Bars and bands are one standard deviation over seeds."
    for k, family in enumerate(noisy[:MOST_FAMILIES], start=1):
        for what, metrics in (("accuracy", QUALITY), ("leakage", LEAKAGE)):
            if not report.has(metrics[0]):
                continue
            figure, axes = panels(2, 2, 2.3, top=0.35)
            keys = [_draw(panel, report, family, metric) for panel, metric in zip(axes, metrics, strict=True)]
            legend(figure, list(keys[0].values()), list(keys[0]), loc="upper center", ncols=4)
            caption = f"{what.capitalize()} against ε. A smaller ε is more private. {bars}"
            if len(noisy) > 1:
                caption += f" {capitalised(model_of(family[0]))} ({skew_label(family[0])}): "
                caption += f"{', '.join(variant.label for variant in family)}."
            yield Chart(numbered(f"{name}_{what}", k), caption, figure)
    if len(noisy) > MOST_FAMILIES:
        yield Paragraph(
            f"The figures show {MOST_FAMILIES} of {len(noisy):,} groups of variants; the table has them all."
        )


def _draw(axes: Axes, report: Report, family: Sequence[Variant], metric: str) -> dict[str, Artist]:
    private = by_strictness(family)
    epsilons, looks = sorted({privacy_setting(variant, "epsilon") for variant in private}), styles(report)
    key: dict[str, Artist] = {
        name: _line(axes, report, [variant for variant in private if mechanism(variant) == name], metric)
        for name in dict.fromkeys(map(mechanism, private))
    }
    for variant in (variant for variant in family if variant not in private):
        level, colour = report.number(variant.name, metric), looks[variant.name]["color"]
        clips = has_privacy(variant, "clip") or mechanism(variant) != DP_SGD  # as random trees always do
        words, dashes = ("no noise", "--") if clips else ("no noise or clipping", "-.")
        if level.sd > 0:
            axes.axhspan(level.mean - level.sd, level.mean + level.sd, color=colour, alpha=0.1, linewidth=0)
        key[f"{label(variant.label)} ({words})"] = axes.axhline(level.mean, color=colour, linestyle=dashes, linewidth=1)
    if metric in GUESSING:
        key["guessing"] = axes.axhline(GUESSING[metric], color="black", linestyle=":", linewidth=0.8)
    axes.set(xscale="log", xlabel="ε asked", ylabel=heading(metric), xlim=(epsilons[0] / 1.3, epsilons[-1] * 1.3))
    axes.set_xticks(epsilons, [f"{epsilon:g}" for epsilon in epsilons])
    axes.minorticks_off()
    axes.locator_params(axis="y", nbins=5)
    axes.grid()
    return key


def _line(axes: Axes, report: Report, variants: Sequence[Variant], metric: str) -> Artist:
    epsilons, colour = [privacy_setting(v, "epsilon") for v in variants], styles(report)[variants[0].name]["color"]
    mean, sd = np.array([(n.mean, n.sd) for n in (report.number(v.name, metric) for v in variants)]).T
    axes.vlines(epsilons, mean - np.nan_to_num(sd), mean + np.nan_to_num(sd), colors=colour, linewidth=1, zorder=3)
    return axes.plot(epsilons, mean, "o-", color=colour, ms=4, zorder=3)[0]
