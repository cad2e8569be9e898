"""For each real site: join, no gain, or cannot tell. It needs only `results.csv` and `study.json`."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fedbench.evaluation.metrics import NAN
from fedbench.evaluation.thresholds import rows_needed
from fedbench.report.context import Report
from fedbench.report.intervals import points_gained
from fedbench.report.outcomes import SiteOutcome, counted
from fedbench.report.parts import Number, percent, plural
from fedbench.report.rivals import Choice, Rivals, choose, rivals

JOIN, NO_GAIN, CANNOT_TELL = VERDICTS = "join", "no gain", "cannot tell"
WORTHWHILE = 2  # points of a site's attacks. A smaller gain is not worth running a federation for
UNKNOWN = Number(NAN)


@dataclass(frozen=True)
class SiteVerdict:
    site: str
    verdict: str
    why: str  # sentences. Empty for a plain "join", whose numbers say it all
    federated: Choice | None = None  # both are None where there is no model alone
    alone: Choice | None = None
    gain: Number = UNKNOWN


def site_verdicts(report: Report) -> list[SiteVerdict]:
    """In the order of `VERDICTS`. Empty for a search or a paper, which ask other questions."""
    among = rivals(report)
    if among is None or report.manifest["tuning"] or report.paper:
        return []
    sites = among.sites(report)
    if not among.alone:
        return [_without_model_alone(report, among, site) for site in sites]
    federated, alone = (choose(report, side, sites) for side in (among.federated, among.alone))
    found = []
    for site in sites:
        both = ~np.isnan(federated[site].test.attacks + alone[site].test.attacks)
        if both.any():
            found.append(_judge(site, federated[site].in_seeds(both), alone[site].in_seeds(both), among))
        else:
            found.append(_without_model_alone(report, among, site))
    return sorted(found, key=lambda each: VERDICTS.index(each.verdict))


def _without_model_alone(report: Report, among: Rivals, site: str) -> SiteVerdict:
    """No federated model is chosen either, since a held-out site has no validation rows. So it gets their range."""
    if among.federated[0].holds_sites_out:
        why = "It was held out, so it has no model alone to compare with."
    else:
        why = "It has no results from training alone to compare with."
    shares = {variant.label: counted(report, variant, site).share_caught.mean for variant in among.federated}
    shares = {label: share for label, share in shares.items() if not np.isnan(share)}
    if not shares:
        return SiteVerdict(site, CANNOT_TELL, f"{why} Its test rows have no attacks.")
    ends = dict.fromkeys(end(shares, key=shares.__getitem__) for end in (min, max))
    caught = " to ".join(f"{shares[label]:.1%} ({label})" for label in ends)
    return SiteVerdict(site, CANNOT_TELL, f"{why} Of its attacks, federating catches {caught}.")


def _judge(site: str, federated: Choice, alone: Choice, among: Rivals) -> SiteVerdict:
    gain = points_gained(federated.test.caught, alone.test.caught, federated.test.attacks)
    if lacking := _lacking(federated, among.budget):
        return SiteVerdict(site, CANNOT_TELL, lacking, federated, alone, gain)
    verdict, why = _weigh(gain, federated.test, alone.test, among.budget)
    cautions = _cautions(verdict, federated, among)
    return SiteVerdict(site, verdict, " ".join(filter(None, [why, *cautions])), federated, alone, gain)


def _lacking(choice: Choice, budget: float | None) -> str:
    """Why the site's rows allow no verdict, whatever the models made of them."""
    if not choice.test.attacks.any():
        return "Its test rows have no attacks."
    rows = int(choice.validation.normal.min())
    if budget is not None and rows < rows_needed(budget):
        return f"With {plural(rows, 'normal validation row')}, it has too few to set a budget of {percent(budget)}."
    if not choice.test.normal.any():
        return "Its test rows are all attacks, so false alarms cannot be counted."
    return ""


def _weigh(gain: Number, federated: SiteOutcome, alone: SiteOutcome, budget: float | None) -> tuple[str, str]:
    limit = "" if budget is None else f", beyond the budget of {percent(budget)}"
    if gain.high < WORTHWHILE:
        if _buys_its_catch(alone, federated, budget):
            return CANNOT_TELL, f"The model alone keeps up, but with more false alarms{limit}."
        if gain.high < 0:
            return NO_GAIN, "It catches more alone."
        return NO_GAIN, f"Any gain is under {WORTHWHILE} points."
    if gain.low <= 0:
        return CANNOT_TELL, f"The gain may be none, or {WORTHWHILE} points or more."
    if _buys_its_catch(federated, alone, budget):
        return CANNOT_TELL, f"The gain comes with more false alarms{limit}."
    return JOIN, ""


def _buys_its_catch(one: SiteOutcome, other: SiteOutcome, budget: float | None) -> bool:
    """Whether `one` clearly breaks the budget. Where both do, or there is none, whether it clearly raises more."""
    clearly_more = points_gained(one.false_alarms, other.false_alarms, one.normal).low > 0
    if budget is None or _breaks(other, budget):
        return clearly_more
    return _breaks(one, budget)


def _breaks(outcome: SiteOutcome, budget: float | None) -> bool:
    return budget is not None and outcome.false_alarm_rate.low > budget


def _cautions(verdict: str, federated: Choice, among: Rivals) -> Iterator[str]:
    if verdict == JOIN and _breaks(federated.test, among.budget):
        yield "Both models break the budget here."
    tried_alone = {variant.kind_of_model for variant in among.alone}
    if verdict == JOIN and any(variant.kind_of_model not in tried_alone for variant in federated.variants):
        yield "That kind of model was not tried alone, and might gain as much there."
    if not federated.validation.attacks.all():
        yield "Its validation rows have no attacks, so the other sites' chose the models."
