"""The unit in which a sentence or a verdict gives a metric."""

import re
from typing import NamedTuple

from fedbench.evaluation.table import find_metric

# These run from 0 to 1, and so read best out of 100.
SHARES = re.compile(
    r"(.*(accuracy|f1|precision|recall|auc)|ece|.*_rate|membership_tpr|arrival_share)(_late_mean|_late_std)?"
)
COUNTED = {"rounds_to_target": "rounds"} | dict.fromkeys(("tn", "fp", "fn", "tp"), "rows")


class NamedUnit(NamedTuple):
    name: str
    size: float = 1  # in the unit of `results.csv`


POINTS = NamedUnit("points", 0.01)


def unit_of(metric: str) -> NamedUnit:
    """A metric without a unit, such as the log loss, is its own."""
    if SHARES.fullmatch(metric):
        return POINTS
    row = find_metric(metric)
    if in_heading := re.search(r"\((.+)\)$", row.heading):
        return NamedUnit(in_heading[1], row.unit.size)
    return NamedUnit(COUNTED.get(metric, in_words(metric)))


def in_words(metric: str) -> str:
    """Its heading as it reads within a sentence, without a unit."""
    words = re.sub(r" \(.+\)$", "", find_metric(metric).heading)
    is_name = not words[1:2].islower() or words.startswith("Brier")
    return words if is_name else words[0].lower() + words[1:]
