"""Variants that differ only in their privacy."""

from collections.abc import Sequence

from fedbench.evaluation.metrics import NAN
from fedbench.report.context import TRAINED, Report, Variant

DP_SGD = "DP-SGD"


def privacy_setting(variant: Variant, key: str) -> float:
    return float(variant.settings["privacy"][key] or NAN)


def has_privacy(variant: Variant, *keys: str) -> bool:
    return any(variant.settings["privacy"][key] is not None for key in keys)


def mechanism(variant: Variant) -> str:
    """Where its noise comes from, in a legend's words."""
    if variant.reads("train.batch_size"):
        return DP_SGD
    return "noise shared under masks" if variant.settings["privacy"].get("secure_sum") else "all noise at each client"


def families(report: Report) -> list[list[Variant]]:
    """Those in which at least one variant clips or adds noise."""
    by_settings: dict[str, list[Variant]] = {}
    for variant in report.select(roles=TRAINED):
        by_settings.setdefault(variant.apart_from("privacy"), []).append(variant)
    return [family for family in by_settings.values() if any(has_privacy(v, "epsilon", "clip") for v in family)]


def unprotected(family: Sequence[Variant]) -> Variant | None:
    """The one with neither clipping nor noise, if it was run."""
    return next((variant for variant in family if not has_privacy(variant, "epsilon", "clip")), None)


def by_strictness(family: Sequence[Variant]) -> list[Variant]:
    """Those with an ε, the smallest first."""
    return sorted((v for v in family if has_privacy(v, "epsilon")), key=lambda v: privacy_setting(v, "epsilon"))
