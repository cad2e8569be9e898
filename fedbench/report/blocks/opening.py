"""What a reader needs first: the answer, any reason to doubt it, what was compared, and what federation cost."""

from fedbench.report.answer import answer_from
from fedbench.report.audit import doubts
from fedbench.report.context import Report, Variant
from fedbench.report.descriptions import descriptions
from fedbench.report.measures import heading, mean_and_sd
from fedbench.report.notes import departure_note, overall_note, spread_note
from fedbench.report.parts import Bullets, Cell, Lead, Number, Paragraph, Table, listed, plain, plural
from fedbench.report.real_run import real_run_notes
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
def real_run(report: Report) -> Parts:
    if notes := real_run_notes(report):
        yield Paragraph(" ".join(notes))


@block
def variants(report: Report, name: str) -> Parts:
    described, everyone = descriptions(report), list(report.variants.values())
    # Scores on different rows or at different swept values make no ranking.
    alike = len({variant.test_rows for variant in everyone}) == 1 and not any(variant.swept for variant in everyone)
    order = report.ranked() + [variant for variant in everyone if not variant.seeds] if alike else everyone
    notes = [GLOSSARY, spread_note(report, report.select())]
    if any(variant.model_per_site for variant in report.select()):
        notes.append(overall_note(report))
    rows = [
        {"Variant": v.label, "Name": v.name, "What it is": described[v.name], "Macro-F1 (points)": _quality(report, v)}
        for v in order
    ]
    columns = [column for column in rows[0] if column != "Name" or any(v.label != v.name for v in order)]
    yield Table(
        name,
        f"What was compared: {plural(len(order), 'variant')}{', best first' if alike else ''}.",
        columns,
        [[row[column] for column in columns] for row in rows],
        " ".join(notes),
        folded=len(order) > LONGEST_OPEN_TABLE,
    )


def _quality(report: Report, variant: Variant) -> Cell:
    if not variant.seeds:
        return "failed"
    mean, sd = mean_and_sd(100 * report.values(variant.name, "macro_f1"))
    return Number(mean, sd, ".1f", rare=report.rare(variant.name, "macro_f1"))


@block
def gap(report: Report) -> Parts:
    central, others = report.ranked("pooled"), report.ranked("federated") + report.ranked("alone")
    shown = others + report.select(roles=["trivial"])
    against = {v.name: best for v in shown if (best := next(filter(v.is_like, central), None))}
    if not any(variant.name in against for variant in others):
        return
    rows: list[dict[str, Cell]] = [
        {
            "Variant": f"{v.label}, all rows" if report.on_all_rows(v) else v.label,
            "Central model": against[v.name].label,
            **{heading(metric): _gap(report, v, against[v.name], metric) for metric in GAP_METRICS},
        }
        for v in shown
        if v.name in against
    ]
    columns, notes = list(rows[0]), [spread_note(report, shown)]
    caption = "The gap to the best central model with the same rows and swept values, in points, seed by seed."
    if len({best.name for best in against.values()}) == 1:
        columns.remove("Central model")
        one = rows[0]["Central model"]
        caption = (
            f"The gap to {one}, the best central model, in points out of 100: each variant minus {one}, seed by seed."
        )
    if apart := [variant.label for variant in others if variant.name not in against]:
        notes.append(f"No central model has the rows and swept values of {listed(apart)}.")
    cells = [[row[column] for column in columns] for row in rows]
    yield Table("gap", caption, columns, cells, " ".join(notes), folded=len(rows) > LONGEST_OPEN_TABLE)


def _gap(report: Report, variant: Variant, best: Variant, metric: str) -> Number:
    mean, sd = mean_and_sd(100 * report.change(variant.name, best.name, metric))
    return Number(mean, sd, "+.1f", rare=report.rare(variant.name, metric))


@block
def failures(report: Report) -> Parts:
    seeds: dict[tuple[str, str], list[str]] = {}
    for failure in report.results.failures:
        reason = plain(failure["reason"])
        if len(reason) > LONGEST_REASON:
            reason = reason[:LONGEST_REASON] + "…"
        seeds.setdefault((failure["variant"], reason), []).append(str(failure["seed"]))
    if seeds:
        rows = [[report.label(variant), ", ".join(failed), reason] for (variant, reason), failed in seeds.items()]
        yield Table("failures", "Runs that failed.", ["Variant", "Seeds", "Reason"], rows)
