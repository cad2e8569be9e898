"""What each real site gains by federating, and how unlike the sites are."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from fedbench.core.arrays import Floats
from fedbench.evaluation.metrics import NAN, ratio
from fedbench.report.context import Report, Variant
from fedbench.report.drawing import MARKERS, label, legend, panels, room
from fedbench.report.looks import styles
from fedbench.report.measures import heading, mean_and_sd
from fedbench.report.notes import spread_note
from fedbench.report.outcomes import SiteOutcome, site_outcomes, site_variants
from fedbench.report.parts import Cell, Chart, Number, Table, count
from fedbench.report.registry import Parts, block
from fedbench.report.tabulation import LONGEST_OPEN_TABLE

MOST_SITES = 12  # in a figure
GAINS = ("Attacks caught", "Share caught (points)", "False alarms", "False-alarm rate (points)")
JSD_NOTE = (
    "Jensen-Shannon divergence compares a site's training rows with everyone's. It is 0 for equal distributions "
    "and 1 for disjoint ones. Feature JSD is the mean over features."
)


@block
def site_gains(report: Report, name: str) -> Parts:
    variants = site_variants(report)
    local = [variant for variant in variants if variant.role == "alone"]
    against = {v.name: alone.name for v in variants if v.role != "alone" and (alone := _same_alone(v, local))}
    rows: list[list[Cell]] = [
        [site, report.label(variant), report.label(against[variant]), *_gains(outcome, outcomes[against[variant]])]
        for site, outcomes in site_outcomes(report).items()
        for variant, outcome in outcomes.items()
        if against.get(variant) in outcomes
    ]
    if rows:
        yield Table(
            name,
            "Each variant minus training alone, seed by seed, with the same kind of model where there is one.",
            ["Site", "Variant", "Minus", *GAINS],
            rows,
            f"More attacks caught is a gain, and more false alarms a loss. {spread_note(report, variants)}",
            folded=len(rows) > LONGEST_OPEN_TABLE,
        )


def _same_alone(variant: Variant, local: list[Variant]) -> Variant | None:
    """Against another kind of model, the difference would be partly the model's doing."""
    alike = list(filter(variant.is_like, local))
    return min(alike, key=lambda alone: alone.kind_of_model != variant.kind_of_model, default=None)


def _gains(ours: SiteOutcome, alone: SiteOutcome) -> list[Cell]:
    def change(values: Floats, style: str) -> Number:
        return Number(*mean_and_sd(values), style)

    caught = 100 * (ratio(ours.caught, ours.attacks) - ratio(alone.caught, alone.attacks))
    false = 100 * (ratio(ours.false_alarms, ours.normal) - ratio(alone.false_alarms, alone.normal))
    return [
        change(ours.caught - alone.caught, "+,.1f") if np.nansum(ours.attacks) else "no attacks",
        change(caught, "+.1f"),
        change(ours.false_alarms - alone.false_alarms, "+,.1f"),
        change(false, "+.2f"),
    ]


@block
def site_rates(report: Report, name: str) -> Parts:
    if not (outcomes := site_outcomes(report)):
        return
    variants, sites, looks = site_variants(report), list(outcomes)[:MOST_SITES], styles(report)
    names, labels = [variant.name for variant in variants], [variant.label for variant in variants]
    height = max(1.2, len(sites) * (0.11 * len(names) + 0.15))
    figure, (caught, false) = panels(
        2, 2, height, left=0.2, top=0.1, indent=room(sites), legend=room([*labels, "budget"]) + 0.55
    )
    marks: list[Artist] = []
    for k, variant in enumerate(names):
        own = {place: outcomes[site][variant] for place, site in enumerate(sites) if variant in outcomes[site]}
        places = np.array(list(own)) + 0.8 * ((k + 0.5) / len(names) - 0.5)
        look = looks[variant]["color"], MARKERS[k % len(MARKERS)]
        _dots(caught, [outcome.share_caught for outcome in own.values()], places, *look)
        marks.append(_dots(false, [outcome.false_alarm_rate for outcome in own.values()], places, *look))
    budgets = {variant.budget for variant in variants if variant.budget is not None}
    marks += [false.axvline(100 * budget, color="black", linestyle=":", linewidth=0.8) for budget in sorted(budgets)][
        :1
    ]
    for axes, title in ((caught, "Attacks caught (%)"), (false, "False-alarm rate (%)")):
        axes.set(xlabel=title, ylim=(len(sites) - 0.5, -0.5), yticks=[])
        for place in range(1, len(sites), 2):
            axes.axhspan(place - 0.5, place + 0.5, color="#f4f4f4", linewidth=0, zorder=0)
        axes.grid(axis="x")
    if false.get_xlim()[1] > 10:  # or one site's flood would hide whether the others keep to the budget
        false.set_xscale("symlog", linthresh=1, linscale=0.5)
        false.set(xlim=(-0.1, 120), xticks=[0, 1, 3, 10, 30, 100])
        false.xaxis.set_major_formatter("{x:g}")
    caught.set_yticks(range(len(sites)), list(map(label, sites)))
    legend(false, marks, [*map(label, labels), "budget"][: len(marks)], loc="center left", bbox_to_anchor=(1.02, 0.5))
    caption = "Each site's attacks caught and false alarms, with 95% binomial intervals."
    if false.get_xscale() == "symlog":
        caption += " False alarms above 1% are on a log scale."
    if len(outcomes) > MOST_SITES:
        caption += f" These are the first {MOST_SITES} of {len(outcomes):,} sites."
    yield Chart(name, caption, figure)


def _dots(axes: Axes, shares: list[Number], places: Floats, colour: str, marker: str) -> Artist:
    mean, low, high = 100 * np.reshape([(share.mean, share.low, share.high) for share in shares], (-1, 3)).T
    axes.hlines(places, low, high, colors=colour, linewidth=1)
    return axes.scatter(mean, places, s=16, color=colour, marker=marker, linewidths=0, zorder=3)


@block
def site_differences(report: Report, name: str) -> Parts:
    # A central model records no skew.
    if not (variants := sorted(site_variants(report), key=lambda variant: variant.role == "pooled")):
        return
    variant, rows = variants[0], list[list[Cell]]()
    tables = report.run_tables(variant, "skew")
    skew = pd.concat(tables).dropna().groupby(["client", "feature"])["jsd"].mean() if tables else pd.Series()
    for site, outcomes in site_outcomes(report).items():
        if outcome := outcomes.get(variant.name):
            tested = outcome.attacks + outcome.normal
            features = skew[site] if site in skew else pd.Series({"": NAN})
            furthest = features.fillna(0).idxmax()
            rows.append(
                [
                    site,
                    count(mean_and_sd(tested)[0]),
                    Number(mean_and_sd(ratio(outcome.attacks, tested))[0], style=".1%"),
                    Number(report.number(variant.name, "label_jsd", f"client:{site}").mean),
                    Number(features.mean()),
                    furthest,
                    Number(features[furthest]),
                ]
            )
    columns = ["Site", "Test rows", "Attacks among them", heading("label_jsd"), heading("jsd")]
    columns += ["Most unlike feature", "Its JSD (bits)"]
    shown = [k for k in range(len(columns)) if any(str(row[k]) for row in rows)]
    yield Table(
        name,
        "How unlike the sites are.",
        [columns[k] for k in shown],
        [[row[k] for k in shown] for row in rows],
        JSD_NOTE if any("JSD" in columns[k] for k in shown) else "",
        folded=len(rows) > LONGEST_OPEN_TABLE,
    )
