"""The audit's warnings, parted into those that put the numbers in doubt and those that the report allows for."""

import re

from fedbench.report.context import Report

# Results keep a warning as its words alone. One that is not known here counts as a doubt, which is the safe side.
HANDLED = (
    r"Calling every row ",  # rankings go by macro-F1
    r"With under 50 rows, ",
    r"[\d,]+ rows share their features with a row of another class",  # every variant has the same ceiling
    r"Collapsing duplicates takes ",  # the comparison adds the miss rate by original rows
    r"False alarms a day are withheld ",
)


def doubts(report: Report) -> list[str]:
    """Such as a column that gives the label away."""
    return [warning for warning in _warnings(report) if not _is_handled(warning)]


def handled(report: Report) -> list[str]:
    return [warning for warning in _warnings(report) if _is_handled(warning)]


def _warnings(report: Report) -> list[str]:
    return list(dict.fromkeys(warning for variant in report.variants.values() for warning in variant.card["warnings"]))


def _is_handled(warning: str) -> bool:
    return any(re.match(opening, warning) for opening in HANDLED)
