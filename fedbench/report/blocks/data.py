"""What went into the runs: the data as prepared, the settings, and the clock."""

from typing import Any

from fedbench.report.audit import handled
from fedbench.report.context import Report, Variant, marked
from fedbench.report.parts import Bullets, Cell, Number, Paragraph, Table, count, numbered, plural
from fedbench.report.places import describe
from fedbench.report.registry import Parts, block

LONGEST_OPEN_TABLE = 20


@block
def provenance(report: Report) -> Parts:
    seeds = ", ".join(map(str, report.seeds))
    yield Paragraph(
        f"The study {report.manifest['name']} ran {plural(len(report.variants), 'variant')} "
        f"with {plural(len(report.seeds), 'seed')} ({seeds})."
    )
    for sentence in dict.fromkeys(map(_data_sentence, report.variants.values())):
        yield Paragraph(sentence)
    if report.is_real:
        yield Paragraph("The sites kept their rows, so the tables and figures that need single rows are left out.")
    elif report.lacks_runs:
        yield Paragraph("This folder has no runs/, so the tables and figures that need single rows are left out.")
    if found := handled(report):
        yield Bullets("The audit of the data also notes:", found)


def _data_sentence(variant: Variant) -> str:
    card = variant.card
    if card["sites"]:
        return (
            f"Data: {sum(card['classes_after'].values()):,} traces from {card['rows_read']:,} events read, at the "
            f"sites in the summary. A trace is anomalous if any of its events is. Hash: {card['digest']}."
        )
    column = f" from the column '{card['label']}'" if card["label"] else ""  # in a consortium, each site has its own
    return (
        f"Data: {marked(card, card['name'])}, {sum(card['classes_after'].values()):,} "
        f"rows of {card['rows_read']:,} read, {len(variant.classes)} classes{column}, "
        f"under the {variant.settings['data']['protocol']} protocol. "
        f"Hash: {card['digest']}."
    )


@block
def preparation(report: Report) -> Parts:
    """Once for each distinct preparation of the data."""
    by_card: dict[str, list[Variant]] = {}
    for variant in report.variants.values():
        by_card.setdefault(repr(variant.card), []).append(variant)
    for k, variants in enumerate(by_card.values(), start=1):
        if len(by_card) > 1:
            yield Paragraph(f"The data of {', '.join(variant.label for variant in variants)}:")
        yield from _card(variants[0].card, k)


def _card(card: dict[str, Any], k: int) -> Parts:
    if card["notes"]:
        yield Bullets("Notes from reading and preparing the data:", card["notes"])
    before, after = card["classes_before"], card["classes_after"]
    counts = [(name, before.get(name, 0), after.get(name, 0)) for name in before | after]  # a test file may add some
    total = sum(after.values())
    counts.append(("All classes", sum(before.values()), total))
    lines: list[list[Cell]] = [[name, count(old), count(new), Number(new / total)] for name, old, new in counts]
    columns = ["Class", "Rows before", "Rows after", "Share after"]
    yield Table(numbered("classes", k), "Rows of each class, before and after preparation.", columns, lines)
    if card["dropped"]:
        reasons = list(card["dropped"].items())
        yield Table(
            numbered("dropped", k),
            "Columns that preparation dropped.",
            ["Column", "Reason"],
            reasons,
            folded=len(reasons) > LONGEST_OPEN_TABLE,
        )
    else:
        yield Paragraph("Preparation dropped no column.")


@block
def settings(report: Report) -> Parts:
    if report.manifest["notes"]:
        yield Bullets("Notes on the study's settings:", report.manifest["notes"])
    yield Table(
        "settings",
        "Each variant's main settings.",
        ["Variant", "Model", "Strategy", "Client", "Partition", "Proximal μ", "Compression", "Decision"],
        [_settings(variant) for variant in report.variants.values()],
        "study.json holds every setting.",
        folded=True,
    )


def _settings(variant: Variant) -> list[Cell]:
    values, federated = variant.settings, variant.facts["federated"]
    trusted = values["trusted_rows"] if variant.reads("trusted_rows") else 0
    return [
        variant.label,
        describe(values["model"]),
        f"{describe(values['strategy'])}, {trusted:,} trusted rows" if trusted else describe(values["strategy"]),
        describe(values["client"]) if variant.reads("client") else "",
        describe(values["partition"]) if not variant.facts["pooled"] else "",
        f"{values['train']['mu']:g}" if federated and variant.reads("train.mu") else "",
        describe(values["compression"]) if federated and variant.reads("compression") else "",
        describe(values["decision"]) if variant.decides else "",
    ]


@block
def clock(report: Report) -> Parts:
    users: dict[str, list[str]] = {}
    for variant in report.select(roles=["federated"]):
        users.setdefault(_assumption(**variant.settings["clock"]), []).append(variant.label)
    for assumption, names in users.items():
        whose = f" in {', '.join(names)}" if len(users) > 1 else ""
        yield Paragraph(f"The virtual clock is our assumption, not a measurement{whose}: {assumption}")


def _assumption(median: float, sigma: float, mbit_per_second: float, by_rows: bool) -> str:
    scaled = ", scaled by the rows of its client" if by_rows else ""
    return (
        f"each local training takes a log-normal time (median {median:g} s, σ = {sigma:g})"
        f"{scaled}, and transfers run at {mbit_per_second:g} Mbit/s. "
        "A synchronous round waits for its slowest client. In asynchronous training, as many arrivals as "
        "there are clients at work count as one round."
    )
