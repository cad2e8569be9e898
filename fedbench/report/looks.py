"""The panel, colour and line that a variant or a domain keeps from figure to figure."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np

from fedbench.report.context import Report, Variant
from fedbench.report.descriptions import skew_label
from fedbench.report.drawing import DOMAIN_COLOURS, MARKERS, REFERENCE_COLOURS, VARIANT_COLOURS, variant_style

MOST_LINES = 5  # in a panel, besides the reference


def groups(variants: Sequence[Variant]) -> list[list[Variant]]:
    """Panels of few lines. Variants with the same skew belong together, whatever their number of clients."""
    if len(variants) <= MOST_LINES:
        return [list(variants)] if variants else []
    # Where most variants have a partition of their own, they would each get a panel.
    key = partition_label if 2 * len(set(map(skew_label, variants))) > len(variants) else skew_label
    by_skew: dict[str, list[Variant]] = {}
    for variant in variants:
        by_skew.setdefault(key(variant), []).append(variant)
    return [
        [members[k] for k in part]
        for members in by_skew.values()
        for part in np.array_split(range(len(members)), -(-len(members) // MOST_LINES))
    ]


def partition_label(variant: Variant) -> str:
    return str(variant.settings["partition"]["kind"])


def styles(report: Report) -> dict[str, dict[str, Any]]:
    """Colours go to federated variants in the order of the panels, so that a panel's lines differ."""
    federated = [variant for variant in report.variants.values() if variant.role == "federated"]
    coloured = [variant.name for group in groups(federated) for variant in group]
    grey = [name for name in report.variants if name not in coloured]
    return {
        name: variant_style(position, colours)
        for names, colours in ((coloured, VARIANT_COLOURS), (grey, REFERENCE_COLOURS))
        for position, name in enumerate(names)
    }


def base_styles(report: Report) -> dict[str, dict[str, Any]]:
    """For a sweep's figures, in which all variants of a base share a look. Swept bases get the first colours."""
    variants = sorted(report.variants.values(), key=lambda variant: not variant.swept)
    coloured = list(dict.fromkeys(v.base for v in variants if v.swept or v.role in ("federated", "alone")))
    grey = list(dict.fromkeys(variant.base for variant in variants if variant.base not in coloured))
    return {
        base: variant_style(position, colours) | {"marker": MARKERS[position % len(MARKERS)]}
        for bases, colours in ((coloured, VARIANT_COLOURS), (grey, REFERENCE_COLOURS))
        for position, base in enumerate(bases)
    }


def domain_colours(domains: list[str]) -> dict[str, str]:
    return dict(zip(sorted(domains), cycle(DOMAIN_COLOURS)))
