"""What a reader needs first: what was run, what federation cost, and which claims hold."""

from fedbench.report.answer import answer_from
from fedbench.report.context import Report, Variant, marked
from fedbench.report.measures import heading, mean_and_sd
from fedbench.report.notes import departure_note, spread_note
from fedbench.report.parts import Bullets, Cell, Number, Paragraph, Table, count, plain, plural
from fedbench.report.registry import Parts, block

GAP_METRICS = ("accuracy", "macro_f1", "auc", "false_alarm_rate", "miss_rate")
LONGEST_GAP_TABLE = 8  # a longer one is folded, to keep the verdicts on the first screen
LONGEST_REASON = 300


@block
def answer(report: Report) -> Parts:
    yield Paragraph(answer_from(report))


@block
def statement(report: Report) -> Parts:
    if report.synthetic:
        yield Paragraph(
            "Synthetic data: these numbers say nothing about real traffic. Give --data for that.",
            warning=True,
        )
    seeds = ", ".join(map(str, report.seeds))
    yield Paragraph(
        f"The study {report.manifest['name']} ran {plural(len(report.variants), 'variant')} "
        f"with {plural(len(report.seeds), 'seed')} ({seeds})."
    )


@block
def overview(report: Report) -> Parts:
    for sentence in dict.fromkeys(map(_data_sentence, report.variants.values())):
        yield Paragraph(sentence)
    if departs := departure_note(report):
        yield Paragraph(departs, warning=True)
    if failed := len(report.results.failures):
        runs = plural(len(report.variants) * len(report.seeds), "run")
        yield Paragraph(f"{failed:,} of {runs} failed. Every mean is over those that finished.", warning=True)


@block
def audit(report: Report) -> Parts:
    found = dict.fromkeys(warning for variant in report.variants.values() for warning in variant.card["warnings"])
    if found:
        yield Bullets("The audit of the data warns:", list(found), warning=True)


def _data_sentence(variant: Variant) -> str:
    card = variant.card
    if card["sites"]:
        return (
            f"Data: {sum(card['classes_after'].values()):,} traces from {card['rows_read']:,} events read, at the "
            f"sites below. A trace is anomalous if any of its events is. Hash: {card['digest']}."
        )
    return (
        f"Data: {marked(card, card['name'])}, {sum(card['classes_after'].values()):,} "
        f"rows of {card['rows_read']:,} read, {len(variant.classes)} classes from the column "
        f"'{card['label']}', under the {variant.settings['data']['protocol']} protocol. "
        f"Hash: {card['digest']}."
    )


@block
def gap(report: Report) -> Parts:
    central, federated = report.ranked("pooled"), report.ranked("federated")
    others = federated + report.ranked("alone")
    if not others or not central:
        return
    best = central[0].name
    variants = others + report.select(roles=["trivial"])
    yield Table(
        "gap",
        f"The gap to {best}, in percentage points: each variant minus {best}, seed by seed.",
        ["Variant", *(heading(metric) for metric in GAP_METRICS)],
        [
            [
                f"{v.name}, all rows" if v.model_per_site else v.name,
                *(_gap(report, v, best, metric) for metric in GAP_METRICS),
            ]
            for v in variants
        ],
        spread_note(report, variants),
        folded=len(variants) > LONGEST_GAP_TABLE,
    )


def _gap(report: Report, variant: Variant, best: str, metric: str) -> Number:
    points = 100 * (report.values(variant.name, metric) - report.values(best, metric))
    return Number(*mean_and_sd(points), style="+.1f")


@block
def verdicts(report: Report) -> Parts:
    claims = report.results.claims
    if claims.empty:
        return
    numbers = {"measured": "Measured", "low": "95% low", "high": "95% high"}
    if report.paper and report.paper.comparable and claims["published"].notna().any():
        numbers["published"] = "Published"
    rows: list[list[Cell]] = [
        [
            row["claim"],
            row["verdict"],
            _bound(stated),
            *(_any_size(row[key]) for key in numbers),
            count(row["seeds"]),
        ]
        for row, stated in zip(claims.to_dict("records"), report.manifest["claims"], strict=True)
    ]
    tally = ", ".join(f"{verdict}: {number}" for verdict, number in claims["verdict"].value_counts().items())
    yield Table(
        "verdicts",
        f"Verdicts on {plural(len(rows), 'claim')} ({tally}).",
        ["Claim", "Verdict", "Needs", *numbers.values(), "Seeds"],
        rows,
        "A claim is a weighted sum of results, in their own units, fixed before the run. It holds if its 95% "
        "t-interval over seeds is wholly beyond the bound, and does not if wholly at or short of it. An "
        "empty term, or under three seeds, makes it inconclusive. A verdict speaks for this data only.",
    )


def _bound(claim: dict[str, float | None]) -> str:
    return f"> {claim['above']:g}" if claim["above"] is not None else f"< {claim['below']:g}"


def _any_size(value: float) -> Number:
    """A claim may be about fractions, rounds or bytes."""
    return Number(value, style=",.0f" if abs(value) >= 1000 else ".1f" if abs(value) >= 2 else ".4f")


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
