"""Which real site has seen which attack, and how much of it each model caught there."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from fedbench.evaluation.formulas import share
from fedbench.evaluation.site_counts import SITE, site_and_attack, site_scope
from fedbench.report.context import Report, Variant
from fedbench.report.measures import mean_and_sd
from fedbench.report.outcomes import counted_sites


class AttackAtSite(NamedTuple):
    """Rows are means over seeds. A site has seen its training rows, or all its rows where sites are held out."""

    site: str
    attack: str
    seen_here: float
    seen_elsewhere: float
    tested: float

    @property
    def only_others_saw(self) -> bool:
        return self.seen_here == 0 < self.seen_elsewhere


def attacks_at_sites(report: Report, variant: Variant) -> list[AttackAtSite]:
    """Every site with every attack that any site has."""
    named = (site_and_attack(scope)[1] for scope in report.scopes(variant.name, [SITE]))
    sites, attacks = counted_sites(report, variant), sorted({attack for attack in named if attack is not None})

    def rows(metric: str) -> pd.DataFrame:
        means = [[_mean_rows(report, variant, metric, site_scope(s, a)) for a in attacks] for s in sites]
        return pd.DataFrame(means, sites, attacks)

    tested = rows("rows")
    seen = tested if variant.holds_sites_out else rows("train_rows")
    elsewhere = seen.sum() - seen
    return [AttackAtSite(s, a, seen.at[s, a], elsewhere.at[s, a], tested.at[s, a]) for s in sites for a in attacks]


def _mean_rows(report: Report, variant: Variant, metric: str, scope: str) -> float:
    """A seed in which the site has no such rows has no such scope."""
    return float(np.nansum(report.values(variant.name, metric, scope))) / len(variant.seeds)


def share_caught(report: Report, variant: Variant, found: AttackAtSite) -> float:
    scope = site_scope(found.site, found.attack)
    return share(*(mean_and_sd(report.values(variant.name, metric, scope))[0] for metric in ("tp", "rows")))
