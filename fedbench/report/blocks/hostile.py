"""Which clients were hostile, what they did, and what it cost."""

from fedbench.report.context import Report, Variant
from fedbench.report.descriptions import ATTACKS, attack_of
from fedbench.report.measures import heading
from fedbench.report.notes import spread_note
from fedbench.report.parts import Cell, Paragraph, Table, listed, value_text
from fedbench.report.registry import Parts, block

LONGEST_OPEN_TABLE = 12
NOTES = {
    "target_miss_rate": "The targeted attacks are the test rows that the attacker wants called normal: the hidden "
    "classes, or attacks that bear the trigger.",
    "replies_set_aside": "The server sets a reply aside if it is malformed, oversized or not finite.",
}


@block
def hostile_clients(report: Report, name: str) -> Parts:
    if not (attacked := [variant for variant in report.select() if variant.attacked]):
        return
    yield _attacks(report, name, attacked)
    yield from _who(report, f"{name}_by_seed", attacked)


def _attacks(report: Report, name: str, attacked: list[Variant]) -> Table:
    clean = {v.apart_from("poison"): v for v in report.select() if not v.attacked}
    rows: list[dict[str, Cell]] = []
    for variant in attacked:
        same = clean.get(variant.apart_from("poison"))
        rows.append(
            {
                "Variant": variant.label,
                "Attack": _attack(variant),
                heading("macro_f1"): report.number(variant.name, "macro_f1"),
                "Macro-F1 with no attack": report.number(same.name, "macro_f1") if same else "",
                **{heading(metric): report.number(variant.name, metric) for metric in NOTES},
            }
        )
    columns = [column for column in rows[0] if any(str(row[column]) for row in rows)]
    notes = [note for metric, note in NOTES.items() if heading(metric) in columns]
    notes += ["Validation and test rows keep their true labels.", spread_note(report, attacked)]
    if any(variant.model_per_site for variant in attacked):
        notes.append("Where each client has its own model, the hostile clients' models count in the mean.")
    cells = [[row[column] for column in columns] for row in rows]
    caption = "What the hostile clients did."
    return Table(name, caption, columns, cells, " ".join(notes), folded=len(rows) > LONGEST_OPEN_TABLE)


def _attack(variant: Variant) -> str:
    """With its keys, which a plug-in's words have already. An empty list stands for the default."""
    poison = variant.settings["poison"]
    words = attack_of(variant)
    own = {key: value for key, value in poison.items() if key not in ("kind", "clients", "start") and value != []}
    if own and poison["kind"] in ATTACKS:
        keys = (f"{key} = {listed(v) if isinstance(v, list) else value_text(v)}" for key, v in own.items())
        words += f" ({', '.join(keys)})"
    return f"{words}, from round {poison['start']}" if poison["start"] > 1 else words


def _who(report: Report, name: str, attacked: list[Variant]) -> Parts:
    """The seed draws the hostile clients, so most variants have the same ones and share a row."""
    shared: dict[tuple[int, str], list[str]] = {}
    for variant in attacked:
        for seed, names in report.flagged(variant, "hostile").items():
            if names:
                shared.setdefault((seed, listed(names)), []).append(variant.label)
    rows: list[list[Cell]] = [
        [str(seed), names, "all above" if len(labels) == len(attacked) > 1 else listed(labels)]
        for (seed, names), labels in sorted(shared.items(), key=lambda item: report.seeds.index(item[0][0]))
    ]
    if rows:
        columns = ["Seed", heading("hostile"), "Variants"]
        yield Table(name, "Which clients were hostile.", columns, rows, folded=len(rows) > LONGEST_OPEN_TABLE)
    if held_out := [variant.label for variant in attacked if variant.settings["data"]["split"] == "site"]:
        yield Paragraph(f"In {listed(held_out)}, the hostile sites are drawn anew for each site that is held out.")
