"""What a reader needs first: the answer, any reason to doubt it, what was compared, and what federation cost."""

from fedbench.report.answer import answer_from
from fedbench.report.audit import doubts
from fedbench.report.context import Report, Variant
from fedbench.report.descriptions import descriptions
from fedbench.report.measures import heading, mean_and_sd
from fedbench.report.notes import ALL_ROWS_NOTE, departure_note, spread_note
from fedbench.report.parts import Bullets, Lead, Number, Paragraph, Table, plain, plural
from fedbench.report.registry import Parts, block

GAP_METRICS = ("accuracy", "macro_f1", "auc", "false_alarm_rate", "miss_rate")
LONGEST_OPEN_TABLE = 12  # a longer one is folded, to keep the summary short
LONGEST_REASON = 300
GLOSSARY = (
    "Macro-F1 is 100 if every test row gets its right class. It weighs each class alike, so rare attacks count as much "
    "as normal traffic. A client is a site that holds rows, and a seed is one repeat with other random draws."
)


@block
def answer(report: Report) -> Parts:
    yield Lead(answer_from(report))


@block
def cautions(report: Report) -> Parts:
    if report.synthetic:
        yield Paragraph(
            "Synthetic data: these numbers say nothing about real traffic. Give --data for that.",
            warning=True,
        )
    if found := doubts(report):
        yield Bullets("The audit of the data warns:", found, warning=True)
    if departs := departure_note(report):
        yield Paragraph(departs, warning=True)
    if failed := len(report.results.failures):
        runs = plural(len(report.variants) * len(report.seeds), "run")
        yield Paragraph(f"{failed:,} of {runs} failed. Every mean is over those that finished.", warning=True)


@block
def variants(report: Report, name: str) -> Parts:
    described = descriptions(report)
    ranked = [variant.name for variant in report.ranked()]
    order = ranked + [variant for variant in described if variant not in ranked]
    notes = [GLOSSARY, spread_note(report, report.select())]
    if any(variant.model_per_site for variant in report.select()):
        notes.append(ALL_ROWS_NOTE)
    yield Table(
        name,
        f"What was compared: {plural(len(order), 'variant')}, best first.",
        ["Variant", "What it is", "Macro-F1 (points)"],
        [
            [variant, described[variant], _quality(report, variant) if variant in ranked else "failed"]
            for variant in order
        ],
        " ".join(notes),
        folded=len(order) > LONGEST_OPEN_TABLE,
    )


def _quality(report: Report, variant: str) -> Number:
    return Number(*mean_and_sd(100 * report.values(variant, "macro_f1")), ".1f")


@block
def gap(report: Report) -> Parts:
    central, federated = report.ranked("pooled"), report.ranked("federated")
    others = federated + report.ranked("alone")
    if not others or not central:
        return
    best = central[0].name
    shown = others + report.select(roles=["trivial"])
    yield Table(
        "gap",
        f"The gap to {best}, the best central model, in points out of 100: each variant minus {best}, seed by seed.",
        ["Variant", *(heading(metric) for metric in GAP_METRICS)],
        [
            [
                f"{v.name}, all rows" if v.model_per_site else v.name,
                *(_gap(report, v, best, metric) for metric in GAP_METRICS),
            ]
            for v in shown
        ],
        spread_note(report, shown),
        folded=len(shown) > LONGEST_OPEN_TABLE,
    )


def _gap(report: Report, variant: Variant, best: str, metric: str) -> Number:
    points = 100 * (report.values(variant.name, metric) - report.values(best, metric))
    return Number(*mean_and_sd(points), style="+.1f")


@block
def failures(report: Report) -> Parts:
    seeds: dict[tuple[str, str], list[str]] = {}
    for failure in report.results.failures:
        reason = plain(failure["reason"])
        if len(reason) > LONGEST_REASON:
            reason = reason[:LONGEST_REASON] + "…"
        seeds.setdefault((failure["variant"], reason), []).append(str(failure["seed"]))
    if seeds:
        rows = [[variant, ", ".join(failed), reason] for (variant, reason), failed in seeds.items()]
        yield Table("failures", "Runs that failed.", ["Variant", "Seeds", "Reason"], rows)
