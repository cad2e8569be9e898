"""What differential privacy costs, and what it buys."""

import math

from fedbench.report.context import Report, Variant
from fedbench.report.descriptions import model_of
from fedbench.report.differences import difference
from fedbench.report.families import by_strictness, families, mechanism, privacy_setting, unprotected
from fedbench.report.findings.federating import METRIC, QUALITY, on_same_rows

LEAKAGE = "membership_auc"


def cost_of_privacy(report: Report) -> list[str]:
    """Only where each federated variant is there to compare levels of privacy, or it is one question of several."""
    found = [family for family in families(report) if by_strictness(family)]
    if any(all(variant not in family for family in found) for variant in report.select(roles=["federated"])):
        return []
    # The best first: against a baseline that failed, privacy would seem free.
    for family in sorted(found, key=lambda family: -_unprotected_score(report, family)):
        if (baseline := unprotected(family)) and (
            private := on_same_rows(report, baseline, _of_one_kind(by_strictness(family)))
        ):
            against = f"against {baseline.label}, " if len(found) > 1 else ""
            cost = against + _cost(report, baseline, private)
            return [cost, *_protection(report, baseline, private[0]), *_best_at(report, private[0], found)]
    return []


def _unprotected_score(report: Report, family: list[Variant]) -> float:
    baseline = unprotected(family)
    return report.number(baseline.name, METRIC).mean if baseline else 0


def _best_at(report: Report, strictest: Variant, found: list[list[Variant]]) -> list[str]:
    """At that budget, the best variant against the best other model under the same conditions."""
    alike = [v for family in found for v in on_same_rows(report, strictest, family) if _level(v) == _level(strictest)]
    best, *others = sorted(alike, key=lambda variant: -report.number(variant.name, METRIC).mean)
    for rival in others:
        if model_of(rival) != model_of(best) and _conditions(rival) == _conditions(best):
            ours, theirs = (f"{100 * report.number(each.name, METRIC).mean:.1f}" for each in (best, rival))
            return [
                f"at {_level(best)}, {best.label} ({model_of(best)}) scores {ours}, against {theirs} for "
                f"{rival.label} ({model_of(rival)}) with the same clients."
            ]
    return []


def _conditions(variant: Variant) -> object:
    sections = [variant.settings.get(name) for name in ("partition", "poison", "participation")]
    return sections, privacy_setting(variant, "delta")


def _of_one_kind(private: list[Variant]) -> list[Variant]:
    """Those with the first one's mechanism and δ, so that only ε tells them apart."""
    kinds = [(mechanism(variant), privacy_setting(variant, "delta")) for variant in private]
    return [variant for variant, kind in zip(private, kinds, strict=True) if kind == kinds[0]]


def _cost(report: Report, baseline: Variant, private: list[Variant]) -> str:
    loosest, strictest = private[-1], private[0]
    loss = difference(report, baseline, loosest, METRIC)
    amount = f"{loss.points} of" if loss.sign > 0 else "no"
    sentence = f"differential privacy costs {amount} {QUALITY} at {_level(loosest)}{loss.doubt}"
    if _level(strictest) == _level(loosest):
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
