"""What differential privacy costs, and what it buys."""

import math

from fedbench.report.context import Report, Variant
from fedbench.report.descriptions import model_of
from fedbench.report.differences import difference
from fedbench.report.families import by_strictness, families, privacy_setting, unprotected
from fedbench.report.findings.federating import METRIC, QUALITY, on_same_rows

LEAKAGE = "membership_auc"


def cost_of_privacy(report: Report) -> list[str]:
    """Only where each federated variant is there to compare levels of privacy, or it is one question of several."""
    found = [family for family in families(report) if unprotected(family) and by_strictness(family)]
    if any(all(variant not in family for family in found) for variant in report.select(roles=["federated"])):
        return []
    for family in found:
        if (baseline := unprotected(family)) and (private := on_same_rows(report, baseline, by_strictness(family))):
            against = f"against {baseline.label}, " if len(found) > 1 else ""
            cost = against + _cost(report, baseline, private)
            return [cost, *_protection(report, baseline, private[0]), *_best_at(report, private[0], found)]
    return []


def _best_at(report: Report, strictest: Variant, found: list[list[Variant]]) -> list[str]:
    """Another method that does better within the same budget."""
    alike = [v for family in found for v in on_same_rows(report, strictest, family) if _level(v) == _level(strictest)]
    best = max(alike, key=lambda variant: report.number(variant.name, METRIC).mean, default=strictest)
    if best is strictest:
        return []
    ours, theirs = (f"{100 * report.number(variant.name, METRIC).mean:.1f}" for variant in (best, strictest))
    return [f"the best at {_level(best)} is {best.label} ({model_of(best)}), which scores {ours} against {theirs}."]


def _cost(report: Report, baseline: Variant, private: list[Variant]) -> str:
    loosest, strictest = private[-1], private[0]
    loss = difference(report, baseline, loosest, METRIC)
    amount = f"{loss.points} of" if loss.sign > 0 else "no"
    sentence = f"differential privacy costs {amount} {QUALITY} at {_level(loosest)}{loss.doubt}"
    if strictest is loosest:
        return f"{sentence}."
    loss = difference(report, baseline, strictest, METRIC)
    amount = loss.points if loss.sign > 0 else "none"
    return f"{sentence}; at the stricter {_level(strictest)} it costs {amount}{loss.doubt}."


def _protection(report: Report, baseline: Variant, strictest: Variant) -> list[str]:
    change = difference(report, baseline, strictest, LEAKAGE)
    if math.isnan(change.mean):
        return []
    before, after = (f"{100 * report.number(variant.name, LEAKAGE).mean:.1f}" for variant in (baseline, strictest))
    effect = "it hinders" if change.clear_sign > 0 else "it makes no clear difference to"
    if change.clear_sign < 0:
        effect = "it does not hinder"
    return [
        f"{effect} a simple attack that tells which rows were trained on: that scores {before} without privacy "
        f"and {after} at {_level(strictest)}, where guessing scores 50."
    ]


def _level(variant: Variant) -> str:
    return f"ε = {privacy_setting(variant, 'epsilon'):g}"
