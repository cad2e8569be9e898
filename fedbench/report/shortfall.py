"""Alarm thresholds that had too few normal rows to go by. The report and the terminal both say so."""

import math

import pandas as pd

from fedbench.evaluation.thresholds import rows_needed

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


def _sentence(name: str, rows: int, budget: float, held_out: bool) -> str:
    needed = rows_needed(budget)
    needs = f"needs {needed:,.0f}" if math.isfinite(needed) else "cannot be assured by any number"
    has = f"{name} has {rows:,} normal validation {'row' if rows == 1 else 'rows'}"
    whose = " at the other sites" if held_out else ""
    unset = "" if rows else " No threshold could be set for it."
    return f"{has}{whose}, and a budget of {100 * budget:g}% {needs}.{unset}"
