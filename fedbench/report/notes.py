"""Sentences that stand under many tables and figures."""

from collections.abc import Sequence

import numpy as np

from fedbench.report.context import Report, Variant
from fedbench.report.measures import heading
from fedbench.report.parts import listed, plural, rare_classes

PER_SITE_NOTE = (
    "Where each client has its own model, a result is the mean over those models: on all test rows, and on each "
    "client's own."
)
ALL_ROWS_NOTE = "Where each client has its own model, a result is their mean on all test rows."
OWN_ROWS_NOTE = "Where each site has its own model, a result counts every site's test rows, each under its own model."
LATE_NOTE = (
    "Late means and deviations are over the second half of the rounds. Without rounds, with private layers, or with "
    "a refit or a decision after them, the late mean is the final value."
)


def overall_note(report: Report) -> str:
    """What an overall result means where each site has its own model."""
    return OWN_ROWS_NOTE if report.is_real else ALL_ROWS_NOTE


def departure_note(report: Report) -> str:
    if not report.paper or not report.paper.comparable or not report.paper.departures:
        return ""
    departures = plural(len(report.paper.departures), "departure")
    return f"This run has {departures} from the paper's settings, which the report lists."


def spread_note(report: Report, variants: Sequence[Variant]) -> str:
    if len(report.seeds) == 1:
        return "One seed, so the spread is unknown."
    return f"Mean ± standard deviation over {seed_count(report, variants)}."


def seed_count(report: Report, variants: Sequence[Variant]) -> str:
    """Such as "5 seeds (fedavg has 4)"."""
    seeds = plural(len(report.seeds), "seed")
    fewer = ", ".join(f"{v.label} has {len(v.seeds)}" for v in variants if v.seeds != report.seeds)
    return f"{seeds} ({fewer})" if fewer else seeds


def undefined_note(report: Report, variants: Sequence[Variant], metric: str) -> str:
    """Names the means that leave out finished runs, as where only some seeds reached the target."""
    counts = ((variant, np.count_nonzero(~np.isnan(report.values(variant.name, metric)))) for variant in variants)
    few = [f"{v.label} ({known} of {len(v.seeds)} seeds)" for v, known in counts if 0 < known < len(v.seeds)]
    return f"{heading(metric)} is a mean over only the seeds that have a value for {listed(few)}." if few else ""


def rare_note(report: Report, variants: Sequence[Variant], metric: str) -> str:
    """For a figure, whose points bear no marks."""
    rare = list(dict.fromkeys(name for variant in variants for name in report.rare(variant.name, metric)))
    return f"{heading(metric)} rests on {rare_classes(rare)}." if rare else ""


def band_note(seeds: int) -> str:
    return "One seed." if seeds == 1 else "Lines are means over seeds, and bands one standard deviation."
