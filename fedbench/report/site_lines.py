"""The sites' verdicts in words, for the page and the terminal."""

from collections import Counter
from collections.abc import Sequence

from fedbench.report.context import Report
from fedbench.report.parts import listed, percent, plain, plural
from fedbench.report.rivals import Choice, rivals
from fedbench.report.site_attacks import attacks_at_sites
from fedbench.report.site_verdicts import VERDICTS, SiteVerdict, site_verdicts

MOST_LINES = 25  # with more sites, the terminal has a line for each verdict, and the page's table opens on a click
MOST_ATTACKS = 3  # named in a line


def site_lines(report: Report) -> list[str]:
    """A heading and a line for each site, or nothing. They hold users' names, so whoever shows them must escape."""
    if not (verdicts := site_verdicts(report)):
        return []
    if len(verdicts) > MOST_LINES:
        lines = [*_by_verdict(verdicts), "The report has a line for each site, as does tables/site_answer.csv."]
    else:
        unseen = only_others_saw(report)
        lines = [_line(each, unseen.get(each.site, [])) for each in verdicts]
    return [question(report, verdicts), *(f"  {plain(line)}" for line in lines)]


def question(report: Report, verdicts: Sequence[SiteVerdict]) -> str:
    among = rivals(report)
    if among is None or not any(each.alone for each in verdicts):
        return "Should each site join?"
    budget = "" if among.budget is None else f" at a false-alarm budget of {percent(among.budget)}"
    return f"Should each site join? Its gain in attacks caught{budget}, over its best model alone [95% interval]."


def only_others_saw(report: Report) -> dict[str, list[str]]:
    """For each site that has any, the attacks that it has not seen and another site has."""
    among, found = rivals(report), dict[str, list[str]]()
    for each in attacks_at_sites(report, among.federated[0]) if among else []:
        if each.only_others_saw:
            found.setdefault(each.site, []).append(each.attack)
    return found


def models(choice: Choice) -> str:
    """Seeds may choose differently. The commonest choice comes first."""
    return " or ".join(label for label, _ in Counter(variant.label for variant in choice.variants).most_common())


def _line(found: SiteVerdict, unseen: Sequence[str]) -> str:
    sentences = [f"{found.site}: {found.verdict}.", _numbers(found), found.why]
    if unseen:
        sentences.append(f"Attacks that only others had seen: {listed(unseen, MOST_ATTACKS)}.")
    return " ".join(filter(None, sentences))


def _numbers(found: SiteVerdict) -> str:
    if not (found.federated and found.alone):
        return ""
    ours, theirs = found.federated.test, found.alone.test
    federated, alone = models(found.federated), models(found.alone)
    false = f"{ours.false_alarm_rate.mean:.2%}", f"{theirs.false_alarm_rate.mean:.2%}"
    if not ours.attacks.any():
        return f"False alarms: {false[0]} with {federated}, {false[1]} with {alone}." if ours.normal.any() else ""
    caught = f"{ours.share_caught.mean:.1%} with {federated}, {theirs.share_caught.mean:.1%} with {alone}"
    return f"{found.gain} points: {caught}" + (f"; false alarms {' and '.join(false)}." if ours.normal.any() else ".")


def _by_verdict(verdicts: Sequence[SiteVerdict]) -> list[str]:
    return [
        f"{verdict}, {plural(len(sites), 'site')}: {listed(sites)}." for verdict, sites in grouped(verdicts).items()
    ]


def grouped(verdicts: Sequence[SiteVerdict]) -> dict[str, list[str]]:
    """The sites of each verdict that any has."""
    sites = {verdict: [each.site for each in verdicts if each.verdict == verdict] for verdict in VERDICTS}
    return {verdict: names for verdict, names in sites.items() if names}
