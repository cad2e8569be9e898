"""The label check's verdicts in words, for the report and the terminal."""

from collections import Counter

import numpy as np

from fedbench.report.context import Report, Variant
from fedbench.report.parts import Number, listed, plural


def checked_variants(report: Report) -> list[Variant]:
    return [variant for variant in report.select() if variant.reads("label_check") and variant.settings["label_check"]]


def doubted_clients(report: Report, variant: Variant) -> str:
    """Such as "north (in 4 of 5 seeds)". Empty if there are none."""
    seeds = Counter(name for names in report.flagged(variant, "doubted").values() for name in names)
    if len(variant.seeds) == 1:
        return listed(list(seeds))
    return listed([f"{name} (in {n} of {len(variant.seeds)} seeds)" for name, n in seeds.most_common()])


def verdict_on(report: Report, variant: Variant) -> str:
    share = report.number(variant.name, "labels_checked").mean
    if share == 0:
        return f"{variant.label}: it cannot tell for any client."
    if variant.attacked:
        doubted, hostile = report.flagged(variant, "doubted"), report.flagged(variant, "hostile")
        caught = sum(set(hostile[seed]) <= set(doubted[seed]) for seed in variant.seeds)
        wronged = sum(not set(doubted[seed]) <= set(hostile[seed]) for seed in variant.seeds)
        seeds = plural(len(variant.seeds), "seed")
        found = f"it names every hostile client in {caught} of {seeds}, and an honest one in {wronged}"
    else:
        found = f"it doubts {doubted_clients(report, variant) or 'no client'}"
    return f"{variant.label}: {found}. It could check {percent_down(share)} of the training rows."


def percent_down(share: float) -> Number:
    """Rounded down, so that 100% means every row."""
    return Number(np.floor(1000 * share) / 1000, style=".1%")
