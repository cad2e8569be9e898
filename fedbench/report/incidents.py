"""What happened in training that the scores do not show."""

import numpy as np

from fedbench.report.context import Report, Variant
from fedbench.report.label_verdicts import checked_variants, verdict_on
from fedbench.report.parts import listed, plain

MOST_LINES = 5  # of each kind


def incidents(report: Report) -> list[str]:
    verdicts = [f"Label check, {verdict_on(report, variant)}" for variant in checked_variants(report)]
    lines = [
        *_hostile(report),
        *_set_aside(report),
        *_first(skipped_rounds(report) + skipped_attacks(report)),
        *_first(verdicts),
    ]
    return [plain(line) for line in lines]


def skipped_rounds(report: Report) -> list[str]:
    most = (
        (variant, np.nan_to_num(report.values(variant.name, "rounds_skipped")).max()) for variant in report.select()
    )
    return [
        f"{variant.label} skipped up to {rounds:,.0f} of {variant.facts['rounds']:,} rounds, which had too few updates "
        "for its strategy.hostile."
        for variant, rounds in most
        if rounds
    ]


def skipped_attacks(report: Report) -> list[str]:
    def most(variant: Variant) -> float:
        turns = [report.values(variant.name, "attacks_skipped", scope) for scope in report.clients(variant.name)]
        return float(np.nansum(turns, axis=0).max())

    return [
        f"In {variant.label}, hostile clients played up to {turns:,.0f} turns honestly, for want of honest updates "
        "to build on. So the attack was weaker than it can be."
        for variant in report.select()
        if variant.attacked and (turns := most(variant))
    ]


def _hostile(report: Report) -> list[str]:
    attacked = [variant for variant in report.select() if variant.attacked]
    if not attacked:
        return []
    return [
        f"Some clients were hostile in {listed([variant.label for variant in attacked], 3)}. The report says which."
    ]


def _set_aside(report: Report) -> list[str]:
    names = [
        variant.label for variant in report.select() if np.nansum(report.values(variant.name, "replies_set_aside"))
    ]
    return [f"The server set bad replies aside in {listed(names, 3)}. The report says whose."] if names else []


def _first(lines: list[str]) -> list[str]:
    rest = len(lines) - MOST_LINES
    return [*lines[:MOST_LINES], f"The report has {rest:,} more of these."] if rest > 0 else lines
