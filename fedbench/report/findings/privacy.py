"""What differential privacy costs, and what it buys."""

import math

from fedbench.report.context import Report, Variant
from fedbench.report.differences import difference
from fedbench.report.families import by_strictness, families, privacy_setting, unprotected
from fedbench.report.findings.federating import METRIC, QUALITY

LEAKAGE = "membership_auc"


def cost_of_privacy(report: Report) -> list[str]:
    """Only where privacy is all that the federated variants differ in. Otherwise it is one question of several."""
    federated = report.select(roles=["federated"])
    for family in families(report):
        open_, private = unprotected(family), by_strictness(family)
        if open_ and private and all(variant in family for variant in federated):
            return [_cost(report, open_, private), *_protection(report, open_, private[0])]
    return []


def _cost(report: Report, open_: Variant, private: list[Variant]) -> str:
    loosest, strictest = private[-1], private[0]
    sentence = f"differential privacy at {_level(loosest)} costs {_loss(report, open_, loosest, f' of {QUALITY}')}"
    if strictest is loosest:
        return f"{sentence}."
    return f"{sentence}, and at the stricter {_level(strictest)} it costs {_loss(report, open_, strictest)}."


def _loss(report: Report, open_: Variant, private: Variant, of: str = "") -> str:
    loss = difference(report, open_, private, METRIC)
    if math.isnan(loss.mean):
        return f"an unknown amount{of}"
    return f"{loss.points}{of}{loss.doubt}" if loss.sign > 0 else f"none{of}"


def _protection(report: Report, open_: Variant, strictest: Variant) -> list[str]:
    change = difference(report, open_, strictest, LEAKAGE)
    if math.isnan(change.mean):
        return []
    before, after = (f"{100 * report.number(variant.name, LEAKAGE).mean:.1f}" for variant in (open_, strictest))
    effect = "it hinders" if change.clear_sign > 0 else "it makes no clear difference to"
    if change.clear_sign < 0:
        effect = "it does not hinder"
    return [
        f"{effect} a simple attack that tells which rows were trained on: that scores {before} without privacy "
        f"and {after} at {_level(strictest)}, where guessing scores 50."
    ]


def _level(variant: Variant) -> str:
    return f"ε = {privacy_setting(variant, 'epsilon'):g}"
