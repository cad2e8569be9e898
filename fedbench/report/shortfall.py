"""Alarm thresholds that had too few normal rows to go by. The report and the terminal both say so."""

import math

import numpy as np
import pandas as pd

from fedbench.evaluation.thresholds import rows_needed
from fedbench.report.context import Report
from fedbench.report.outcomes import VALIDATION, counted, counted_sites, has_site_thresholds, site_variants

SHORT_OF_ROWS = "Too few normal rows to set the budget, so there may be more false alarms than it allows:"


def shortfalls(thresholds: pd.DataFrame, held_out: bool) -> list[str]:
    """A sentence for each site or domain in `thresholds.csv`. A `held_out` site's threshold is the others'."""
    if thresholds.empty:
        return []
    grouped = thresholds["scope"].str.startswith(("client:", "domain:"))
    overall = (thresholds["scope"] == "all") & ~grouped.groupby(thresholds["variant"]).transform("any")
    fewest = thresholds[grouped | overall].groupby(["scope", "budget"])["validation_normal_rows"].min()
    return [
        _sentence(scope.partition(":")[2] or "The data", int(rows), budget, held_out)
        for (scope, budget), rows in fewest.items()
        if rows < rows_needed(budget)
    ]


def counted_shortfalls(report: Report) -> list[str]:
    """The same from the sites' own counts, for a real run, which has no `thresholds.csv`."""
    sentences = []
    for variant in filter(has_site_thresholds, site_variants(report)):
        for site in counted_sites(report, variant):
            rows = int(np.nanmin(counted(report, variant, site, VALIDATION).normal))
            if variant.budget is not None and rows < rows_needed(variant.budget):
                sentences.append(_sentence(site, rows, variant.budget, held_out=False))
    return list(dict.fromkeys(sentences))


def _sentence(name: str, rows: int, budget: float, held_out: bool) -> str:
    needed = rows_needed(budget)
    needs = f"needs {needed:,.0f}" if math.isfinite(needed) else "cannot be assured by any number"
    has = f"{name} has {rows:,} normal validation {'row' if rows == 1 else 'rows'}"
    whose = " at the other sites" if held_out else ""
    unset = "" if rows else " No threshold could be set for it."
    return f"{has}{whose}, and a budget of {100 * budget:g}% {needs}.{unset}"
