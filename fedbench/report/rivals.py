"""The two models that a site's verdict compares: its best federated one and its best alone, by validation rows."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from fedbench.core.arrays import Floats, Mask
from fedbench.evaluation.metrics import ratio
from fedbench.report.context import Report, Variant
from fedbench.report.outcomes import VALIDATION, SiteOutcome, counted, counted_sites, has_site_thresholds, site_variants


class Rivals(NamedTuple):
    """The variants that a site can choose between. They have the same rows, swept values and budget."""

    federated: list[Variant]
    alone: list[Variant]
    apart: list[Variant]  # the others, which take no part

    def sites(self, report: Report) -> list[str]:
        return list(dict.fromkeys(site for variant in self.federated for site in counted_sites(report, variant)))

    @property
    def budget(self) -> float | None:
        return self.federated[0].budget


@dataclass(frozen=True)
class Choice:
    """A site's best variant of some, in each seed. Its counts are NaN in a seed where none has results."""

    variants: list[Variant]
    validation: SiteOutcome
    test: SiteOutcome

    def in_seeds(self, kept: Mask) -> "Choice":
        outcomes = (SiteOutcome(*np.array(astuple(each))[:, kept]) for each in (self.validation, self.test))
        return Choice(list(compress(self.variants, kept)), *outcomes)


def rivals(report: Report) -> Rivals | None:
    """Those that are like the first federated variant. None without one, or where results lack the sites' counts."""
    variants = [variant for variant in site_variants(report) if variant.role != "pooled"]
    first = next((v for v in variants if v.role == "federated" and has_site_thresholds(v)), None)
    if first is None:
        return None
    alike = [v for v in variants if has_site_thresholds(v) and v.is_like(first) and v.budget == first.budget]
    if not all(counted_sites(report, variant) for variant in alike):
        return None
    federated, alone = ([variant for variant in alike if variant.role == role] for role in ("federated", "alone"))
    return Rivals(federated, alone, [variant for variant in variants if variant not in alike])


def choose(report: Report, variants: Sequence[Variant], sites: Sequence[str]) -> dict[str, Choice]:
    """Each site's variant with the least sum of its two error rates on the site's validation rows.

    Each seed chooses for itself, since its test rows may be another seed's validation rows. All sites' validation
    rows together settle a tie, and choose for a site that has no attacks among its own.
    """
    # Sites by variants by counts by seeds.
    validation, test = (
        np.array([[astuple(counted(report, v, site, part)) for v in variants] for site in sites])
        for part in (VALIDATION, "")
    )
    overall, found, each = _errors(np.nansum(validation, axis=0)), {}, np.arange(len(report.seeds))
    for site, validated, tested in zip(sites, validation, test, strict=True):
        best = np.lexsort((overall, _errors(validated)), axis=0)[0]
        outcomes = (SiteOutcome(*counts[best, :, each].T) for counts in (validated, tested))
        found[site] = Choice([variants[k] for k in best], *outcomes)
    return found


def _errors(counts: Floats) -> Floats:
    """Variants by seeds. All are level without attacks, or a model that never raises an alarm would win."""
    attacks, caught, normal, false_alarms = counts.swapaxes(0, 1)
    errors = np.where(attacks > 0, 1 - ratio(caught, attacks) + np.nan_to_num(ratio(false_alarms, normal)), 0)
    return np.where(np.isnan(attacks), np.inf, errors)  # a run that failed is never the best
