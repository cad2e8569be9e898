"""What each real site's test rows came to under each variant: attacks caught, and false alarms."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fedbench.core.arrays import Floats
from fedbench.evaluation.decision import Decision
from fedbench.evaluation.metrics import ratio
from fedbench.evaluation.site_counts import SITE, site_and_attack, site_scope
from fedbench.report.context import TRAINED, Report, Variant, scope_name
from fedbench.report.intervals import binomial
from fedbench.report.parts import Number

VALIDATION = "validation_"  # begins the names of a site's counts of its validation rows


@dataclass(frozen=True)
class SiteOutcome:
    """Each count is for every seed of the study, and NaN where the run failed."""

    attacks: Floats
    caught: Floats
    normal: Floats
    false_alarms: Floats

    @property
    def share_caught(self) -> Number:
        return binomial(self.caught, self.attacks, ".1%")

    @property
    def false_alarm_rate(self) -> Number:
        return binomial(self.false_alarms, self.normal, ".2%")

    def a_day(self, days: Floats) -> Number:
        return binomial(self.false_alarms, self.normal, ",.1f", ratio(self.normal, days))


def site_variants(report: Report) -> list[Variant]:
    """Those whose clients are real sites, provided that one of them sets a threshold for each."""
    variants = [v for v in report.select(roles=TRAINED) if v.facts["real_sites"]]
    return variants if any(map(has_site_thresholds, variants)) else []


def has_site_thresholds(variant: Variant) -> bool:
    decision = Decision(**variant.settings["decision"])
    for_each = decision.alarm_groups == "client" or variant.model_per_site or variant.holds_sites_out
    return decision.sets_alarms and for_each


def counted_sites(report: Report, variant: Variant) -> list[str]:
    """The sites whose own counts are in `results.csv`. Older results have none."""
    names = map(site_and_attack, report.scopes(variant.name, [SITE]))
    return [site for site, attack in names if attack is None]


def counted(report: Report, variant: Variant, site: str, prefix: str = "") -> SiteOutcome:
    """Of the test rows, or of the validation rows with the prefix `VALIDATION`."""
    tp, fn, fp, tn = (report.values(variant.name, prefix + n, site_scope(site)) for n in ("tp", "fn", "fp", "tn"))
    return SiteOutcome(tp + fn, tp, fp + tn, fp)


def site_outcomes(report: Report) -> dict[str, dict[str, SiteOutcome]]:
    """By site, then by variant."""
    found: dict[str, dict[str, SiteOutcome]] = {}
    for variant in site_variants(report):
        stored = {site: counted(report, variant, site) for site in counted_sites(report, variant)}
        for site, outcome in (stored or _from_predictions(report, variant)).items():
            found.setdefault(site, {})[variant.name] = outcome
    return found


def _from_predictions(report: Report, variant: Variant) -> dict[str, SiteOutcome]:
    counts, found = pd.concat({seed: _counts(report, variant, seed) for seed in variant.seeds}), {}
    for site in map(scope_name, report.clients(variant.name)):
        own = counts.reindex(pd.MultiIndex.from_product([variant.seeds, [site]]), fill_value=0).droplevel(1)
        found[site] = SiteOutcome(*np.array(own.reindex(report.seeds), float).T)
    return found


def _counts(report: Report, variant: Variant, seed: int) -> pd.DataFrame:
    rows = report.predictions(variant.name, seed, ["client", "label", "predicted"])
    attack, alarm = (~rows[column].isin(variant.normal) for column in ("label", "predicted"))
    flags = {"attacks": attack, "caught": attack & alarm, "normal": ~attack, "false_alarms": ~attack & alarm}
    return pd.DataFrame(flags).groupby(rows["client"].astype(str)).sum()


def held(rates: Floats, budget: float | None) -> str:
    """Whether each seed's false-alarm rate kept to the budget."""
    rates = rates[~np.isnan(rates)]
    if budget is None or not len(rates):
        return ""
    kept = int((rates <= budget).sum())
    return "yes" if kept == len(rates) else f"in {kept} of {len(rates)} seeds" if kept else "no"
