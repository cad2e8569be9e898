"""Each claim's verdict, with the sum that it rests on."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from fedbench.evaluation.claims import LEAST_SEEDS, Claim
from fedbench.report.context import Report, scope_name
from fedbench.report.notes import LATE_NOTE
from fedbench.report.parts import Cell, Number, Table, capitalised, count, plural
from fedbench.report.registry import Parts, block
from fedbench.report.units import POINTS, NamedUnit, in_words, unit_of

WHY, PUBLISHED = "Why inconclusive", "Published"
MIXED = NamedUnit("mixed, as in results.csv")
NOTE = (
    "A claim's terms and bound are fixed before the run. It holds if its 95% t-interval over seeds, in brackets, is "
    "wholly beyond the bound, and does not if wholly at or short of it. A point is 0.01 of a rate or score. A verdict "
    "speaks for this data only."
)


@block
def verdicts(report: Report) -> Parts:
    judged = report.results.claims
    if judged.empty:
        return
    claims = [Claim(**stated) for stated in report.manifest["claims"]]
    rows = [_row(report, *pair) for pair in zip(claims, judged.to_dict("records"), strict=True)]
    late = any("_late_" in metric for claim in claims for *_, metric in claim.terms)
    columns = [column for column in rows[0] if column not in (WHY, PUBLISHED) or any(str(row[column]) for row in rows)]
    tally = ", ".join(f"{verdict}: {number}" for verdict, number in judged["verdict"].value_counts().items())
    yield Table(
        "verdicts",
        f"Verdicts on {plural(len(rows), 'claim')} ({tally}).",
        columns,
        [[row[column] for column in columns] for row in rows],
        f"{NOTE} {LATE_NOTE}" if late else NOTE,
    )


def _row(report: Report, claim: Claim, verdict: Mapping[str, Any]) -> dict[str, Cell]:
    units = {unit_of(metric) for *_, metric in claim.terms}
    unit = units.pop() if len(units) == 1 else MIXED
    measured, low, high, published = (verdict[key] / unit.size for key in ("measured", "low", "high", "published"))
    style = _style(unit, measured if np.isfinite(measured) else published)
    return {
        "Claim": claim.says,
        "Verdict": verdict["verdict"],
        "Terms": _terms(claim),
        "Needs": _bound(claim, unit),
        "Measured": Number(measured, style=style, low=low, high=high),
        PUBLISHED: Number(published, style=style) if report.paper and report.paper.comparable else "",
        "Unit": unit.name,
        "Seeds": count(verdict["seeds"]),
        WHY: _why(report, claim) if verdict["verdict"] == "inconclusive" else "",
    }


def _style(unit: NamedUnit, value: float) -> str:
    """A claim may be about fractions, rounds or bytes."""
    if abs(value) >= 1000:
        return ",.0f"
    return ".2f" if unit == POINTS or abs(value) >= 2 else ".4f"


def _bound(claim: Claim, unit: NamedUnit) -> str:
    sign, bound = (">", claim.above) if claim.above is not None else ("<", claim.below)
    assert bound is not None
    return f"{sign} {bound / unit.size:g}"


def _terms(claim: Claim) -> str:
    """Such as "Accuracy: dnn − fedavg". Terms that measure different things each name their own."""
    measures = [_measure(scope, metric) for _, _, scope, metric in claim.terms]
    shared = len(set(measures)) == 1
    pieces = []
    for (weight, variant, _, _), measure in zip(claim.terms, measures, strict=True):
        times = "" if abs(weight) == 1 else f"{abs(weight):g} × "
        pieces += ["−" if weight < 0 else "+", times + (variant if shared else f"{variant} ({measure})")]
    total = " ".join(pieces).removeprefix("+ ")
    return f"{capitalised(measures[0])}: {total}" if shared else total


def _measure(scope: str, metric: str) -> str:
    return in_words(metric) if scope == "all" else f"{in_words(metric)}, {scope.replace(':', ' ', 1)}"


def _why(report: Report, claim: Claim) -> str:
    reasons = dict.fromkeys(reason for _, *term in claim.terms for reason in _gaps(report, *term))
    if len(report.seeds) < LEAST_SEEDS:
        reasons[f"A verdict needs {LEAST_SEEDS} seeds, and this run has {len(report.seeds)}."] = None
    return " ".join(reasons) or "The interval includes the bound. More seeds may settle it."


def _gaps(report: Report, name: str, scope: str, metric: str) -> Iterator[str]:
    """Why one term lacks a value in some seed."""
    if name not in report.variants:
        yield f"{name} was not run."
        return
    finished = np.isin(report.seeds, report.variants[name].seeds)
    if not finished.all():
        yield f"{name} failed{_in_seeds(report, int((~finished).sum()))}."
    if not (empty := int(np.isnan(report.values(name, metric, scope)[finished]).sum())):
        return
    if not report.scopes(name, [scope]):
        yield f"{name} has no {scope.partition(':')[0]} '{scope_name(scope)}'."
    elif metric.endswith("_to_target") and not report.history(name, "accuracy").empty:
        yield f"{name} did not reach an accuracy of {report.manifest['target_accuracy']:g}{_in_seeds(report, empty)}."
    else:
        yield f"{name} has no value for {_measure(scope, metric)}{_in_seeds(report, empty)}."


def _in_seeds(report: Report, number: int) -> str:
    return "" if number == len(report.seeds) else f" in {number} of {len(report.seeds)} seeds"
