"""Whether real sites should federate: their verdicts, summed up."""

import math

from fedbench.report.context import Report, Variant
from fedbench.report.measures import OWN
from fedbench.report.outcomes import counted_sites, site_variants
from fedbench.report.parts import listed, plural
from fedbench.report.site_lines import grouped
from fedbench.report.site_verdicts import CANNOT_TELL, JOIN, NO_GAIN, site_verdicts

MOST_SITES = 3  # named for each verdict
SAYS = {JOIN: "joining pays for", NO_GAIN: "there is no gain for", CANNOT_TELL: "the results cannot tell for"}


def worth_to_sites(report: Report) -> list[str]:
    if not (verdicts := site_verdicts(report)):
        return _without_counts(report)
    if not any(each.alone for each in verdicts):
        return ["the results cannot tell whether a site should join, since none has a model alone to compare with."]
    sentences = []
    for verdict, sites in grouped(verdicts).items():
        everyone = "each" if verdict == JOIN else "any"
        share = f"{len(sites):,}" if len(sites) < len(verdicts) else everyone
        sentences.append(
            f"{SAYS[verdict]} {share} of the {plural(len(verdicts), 'site')}: {listed(sites, MOST_SITES)}."
        )
    return [*sentences, "each site is compared with its own best model alone."]


def _without_counts(report: Report) -> list[str]:
    """Results from before the sites' counts were stored cannot choose a site's models, so they get no verdict."""
    variants = [v for v in site_variants(report) if v.role != "pooled" and not math.isnan(_missed(report, v))]
    federated = next((variant for variant in variants if variant.role == "federated"), None)
    if federated is None or all(counted_sites(report, variant) for variant in variants):
        return []
    shares = [f"{1 - _missed(report, v):.1%} with {v.label}" for v in variants if v.is_like(federated)]
    return [
        f"of its attacks, the average site catches {listed(shares)}.",
        "these results lack the counts for a verdict on each site. Run the study again for one.",
    ]


def _missed(report: Report, variant: Variant) -> float:
    return report.number(variant.name, "miss_rate", OWN).mean
