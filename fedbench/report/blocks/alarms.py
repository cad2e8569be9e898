"""The opening of a study of real sites: what each would catch, and the false alarms that it would see."""

from collections.abc import Iterator

import numpy as np

from fedbench.core.arrays import Floats
from fedbench.evaluation.metrics import ratio
from fedbench.report.context import Report, Variant
from fedbench.report.measures import mean_and_sd
from fedbench.report.outcomes import SiteOutcome, held, site_outcomes, site_variants
from fedbench.report.parts import Bullets, Cell, Number, Paragraph, Table, percent
from fedbench.report.registry import Parts, block
from fedbench.report.shortfall import SHORT_OF_ROWS, counted_shortfalls, shortfalls

A_DAY = "False alarms a day"
OPTIONAL = (A_DAY, "Threshold")  # columns that are left out where they are empty
SPLITS = {
    "random": "The split is random: test rows come from the same period as training rows, which hides any drift. "
    "data.split=time tests each site on its later rows.",
    "time": "The split is by time: each site trains on its earlier rows and is tested on its later ones.",
    "site": "The split is by site: each in turn is held out, and tested with the model and the threshold that the "
    "others made, as a new member would be. It has no model of its own to compare with.",
}


@block
def site_alarms(report: Report, name: str) -> Parts:
    rows = [
        _row(report, site, report.variants[variant], outcome)
        for site, outcomes in site_outcomes(report).items()
        for variant, outcome in outcomes.items()
    ]
    if not rows:
        return
    columns = [column for column in rows[0] if column not in OPTIONAL or any(str(row[column]) for row in rows)]
    caption = "Attacks caught and false alarms, on each site's own test rows."
    note = " ".join(_notes(report, columns))
    yield Table(name, caption, columns, [[row[c] for c in columns] for row in rows], note)


def _notes(report: Report, columns: list[str]) -> Iterator[str]:
    budgets = sorted({variant.budget for variant in site_variants(report) if variant.budget is not None})
    if budgets:
        yield (
            f"The budget is {' or '.join(map(percent, budgets))} of normal rows. It sets the threshold on validation "
            "rows, and is judged here on test rows. Where the interval includes it, chance may explain a miss."
        )
    yield (
        "An attack is caught if it raises any alarm. Brackets are 95% Clopper-Pearson intervals, which take rows as "
        "independent: attacks and false alarms that come in bursts vary more."
    )
    if len(report.seeds) > 1:
        yield (
            f"All numbers, the intervals' ends too, are means over {len(report.seeds)} seeds, which reuse rows "
            "and so narrow no interval."
        )
    if A_DAY in columns:
        yield "A day's false alarms assume that the exports hold all of a site's traffic."


def _row(report: Report, site: str, variant: Variant, outcome: SiteOutcome) -> dict[str, Cell]:
    scope, attacked = f"client:{site}", np.nansum(outcome.attacks) > 0
    found = report.thresholds[report.thresholds["variant"] == variant.name]
    own = found[found["scope"] == scope]
    threshold, _ = mean_and_sd((own if len(own) else found[found["scope"] == "all"])["threshold"].to_numpy(float))
    return {
        "Site": site,
        "Variant": variant.label,
        "Attacks": _mean_count(outcome.attacks),
        "Caught": _mean_count(outcome.caught) if attacked else "",
        "Share caught": outcome.share_caught if attacked else "no attacks",
        "Normal rows": _mean_count(outcome.normal),
        "False alarms": _mean_count(outcome.false_alarms),
        "False-alarm rate": outcome.false_alarm_rate,
        A_DAY: outcome.a_day(report.values(variant.name, "days", scope)),
        "Threshold": Number(threshold, style=".8f" if 0.999 < threshold < 1 else ".4g"),
        "Budget held": held(ratio(outcome.false_alarms, outcome.normal), variant.budget),
    }


def _mean_count(counts: Floats) -> Number:
    mean = mean_and_sd(counts)[0]
    return Number(mean, style=",.0f" if mean.is_integer() or mean >= 100 else ".1f")


@block
def short_of_rows(report: Report) -> Parts:
    if not (variants := site_variants(report)):
        return
    found = report.thresholds[report.thresholds["variant"].isin([variant.name for variant in variants])]
    if items := counted_shortfalls(report) if report.is_real else shortfalls(found, variants[0].holds_sites_out):
        yield Bullets(SHORT_OF_ROWS, items, warning=True)


@block
def simulation(report: Report) -> Parts:
    if variants := site_variants(report):
        data = (variant.settings["data"] for variant in variants)
        splits = dict.fromkeys(
            "Test rows come from a separate file." if d["test"] else SPLITS[d["split"]] for d in data
        )
        simulated = [] if report.is_real else ["This is a simulation, with every site's labelled rows on one machine."]
        yield Paragraph(" ".join([*simulated, *splits]))
