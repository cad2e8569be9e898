"""How many of a study's claims hold."""

from fedbench.evaluation.claims import LEAST_SEEDS
from fedbench.report.context import Report
from fedbench.report.findings.federating import cost_of_federating
from fedbench.report.parts import joined, plural

VERBS = {
    "holds": ("holds", "hold"),
    "does not hold": ("does not hold", "do not hold"),
    "inconclusive": ("is inconclusive", "are inconclusive"),
}


def claims_of_paper(report: Report) -> list[str]:
    return claims_held(report) if report.paper else []


def claims_held(report: Report) -> list[str]:
    if report.results.claims.empty:
        return []
    return [_tally(report), *cost_of_federating(report)[:1]]


def _tally(report: Report) -> str:
    verdicts = report.results.claims["verdict"].tolist()
    claims = f"the study's {plural(len(verdicts), 'claim')}"
    if len(report.seeds) < LEAST_SEEDS:
        return f"{claims} cannot be judged, since a verdict needs {LEAST_SEEDS} seeds."
    counts = [
        f"{verdicts.count(verdict)} {one if verdicts.count(verdict) == 1 else several}"
        for verdict, (one, several) in VERBS.items()
        if verdict in verdicts
    ]
    elsewhere = ", though this is not the paper's data" if report.paper and not report.paper.comparable else ""
    return f"of {claims}, {joined(counts)}{elsewhere}."
