"""The table of attacks that were kept out of training, for the page and the terminal."""

from fedbench.evaluation.unseen import UNSEEN
from fedbench.report.context import TRAINED, Report, Variant, scope_name
from fedbench.report.measures import mean_and_sd
from fedbench.report.notes import spread_note
from fedbench.report.parts import FEWEST_TEST_ROWS, Cell, Number, Table, count, listed

CAPTION = "The share caught of each attack, by models that never saw it."
RATES = {"recall": "unseen", "seen_recall": "seen", "false_alarm_rate": "false alarms"}
MOST_SIDE_BY_SIDE = 3  # variants; with more, each gets rows of its own


def measured_attacks(report: Report) -> dict[str, list[str]]:
    """By the name of each variant that has any, the attacks that it met unseen in its test rows."""
    found = {
        variant.name: [
            attack for attack in _attacks(report, variant) if rate(report, variant.name, attack, "rows").mean
        ]
        for variant in report.select(roles=TRAINED)
    }
    return {name: attacks for name, attacks in found.items() if attacks}


def _attacks(report: Report, variant: Variant) -> list[str]:
    return [scope_name(scope) for scope in report.scopes(variant.name, [UNSEEN])]


def rate(report: Report, variant: str, attack: str, metric: str) -> Number:
    rows = mean_and_sd(report.values(variant, "rows", UNSEEN + attack))[0]
    mean, sd = mean_and_sd(report.values(variant, metric, UNSEEN + attack))
    if metric == "rows":
        return count(mean)
    if metric == "false_alarm_rate":
        return Number(mean, style=".2%")
    return Number(mean, sd, ".1%", rare=(attack,) if rows < FEWEST_TEST_ROWS else ())


def unseen_table(report: Report, name: str, narrow: bool = False) -> Table | None:
    if not (measured := measured_attacks(report)):
        return None
    variants = report.select(list(measured))
    attacks = sorted({attack for own in measured.values() for attack in own}, key=str.casefold)
    alike = len({(variant.test_rows, *measured[variant.name]) for variant in variants}) == 1
    if alike and len(variants) <= MOST_SIDE_BY_SIDE and not narrow:
        rows = [_side_by_side(report, variants, attack) for attack in attacks]
    else:
        rows = [_alone(report, v, attack) for attack in attacks for v in variants if attack in measured[v.name]]
    columns = [column for column in rows[0] if any(str(row[column]) for row in rows)]
    cells = [[row[column] for column in columns] for row in rows]
    return Table(name, CAPTION, columns, cells, " ".join([*meaning(report), spread_note(report, variants)]))


def _side_by_side(report: Report, variants: list[Variant], attack: str) -> dict[str, Cell]:
    row: dict[str, Cell] = {"Attack": attack, "Test rows": rate(report, variants[0].name, attack, "rows")}
    for variant in variants:
        row |= {f"{variant.label}, {word}": rate(report, variant.name, attack, key) for key, word in RATES.items()}
    return row


def _alone(report: Report, variant: Variant, attack: str) -> dict[str, Cell]:
    row: dict[str, Cell] = {"Attack": attack, "Variant": variant.label}
    row["Test rows"] = rate(report, variant.name, attack, "rows")
    return row | {word.capitalize(): rate(report, variant.name, attack, key) for key, word in RATES.items()}


def meaning(report: Report) -> list[str]:
    measured = measured_attacks(report)
    variants = report.select(list(measured))
    notes = ["Unseen: kept out of training and validation. Any alarm catches a row. False alarms are that model's."]
    if any(str(rate(report, name, attack, "seen_recall")) for name, own in measured.items() for attack in own):
        notes.append("Seen: the same test rows, once the attack is trained on.")
    if normal_only := [v.label for v in variants if v.settings["data"]["train_on"] == "normal"]:
        notes.append(f"No attack is ever trained on by {listed(normal_only)}.")
    if any(variant.model_per_site for variant in variants):
        notes.append("Where each client has its own model, a row meets its own client's.")
    if left := sorted({a for v in variants for a in _attacks(report, v) if a not in measured[v.name]}):
        notes.append(f"Not measured, for want of test rows or of another attack to learn from: {listed(left)}.")
    return notes
