"""The label check: whose labels it doubts, on what evidence, and where it cannot tell."""

import pandas as pd

from fedbench.evaluation import label_doubts as rule
from fedbench.report.context import Report, Variant
from fedbench.report.label_verdicts import checked_variants, doubted_clients, percent_down, verdict_on
from fedbench.report.parts import Bullets, Cell, Number, Paragraph, Table, count, listed
from fedbench.report.registry import Parts, block
from fedbench.results.stored import read_run_table

LONGEST_OPEN_TABLE = 12
METHOD = (
    "In the label check, a model that was trained without a client scores that client's training rows. A label is "
    "doubted if the model contradicts it far more often there than at the other clients. That is a reason to look "
    "at the rows, and no proof: traffic that only one client has looks the same."
)
REASONS = {
    rule.FEW_ROWS: f"the client has under {rule.FEWEST_ROWS} rows with this label",
    rule.FEW_PEERS: f"under {rule.FEWEST_PEERS} other clients have {rule.FEWEST_ROWS} rows with this label",
    rule.NOT_LEARNT: "the model often errs about this class at the other clients too",
    rule.POOR_MODEL: "the model is wrong on most rows at the other clients too",
    rule.NO_MODEL: "the training without this client failed",
}
BLIND_SPOT = "An attack that only one client has, and labels normal, can pass unnoticed: no other client teaches it."


@block
def doubted_labels(report: Report) -> Parts:
    """For the top of the page. Where the study made clients hostile, a doubt is no news."""
    found = [
        (variant, doubted_clients(report, variant)) for variant in checked_variants(report) if not variant.attacked
    ]
    if items := [f"{variant.label}: {names}." for variant, names in found if names]:
        yield Bullets("The label check doubts some clients' labels:", items, warning=True)


@block
def label_check(report: Report, name: str) -> Parts:
    if not (checked := checked_variants(report)):
        return
    yield Paragraph(METHOD)
    yield Bullets("Its verdicts:", [verdict_on(report, variant) for variant in checked])
    yield _by_seed(report, name, checked)
    runs = [(v, seed, read_run_table(report.run_path(v.name, seed), "labels")) for v in checked for seed in v.seeds]
    if rows := [[v.label, str(seed), *row] for v, seed, table in runs for row in _evidence(table)]:
        columns = ["Variant", "Seed", "Client", "Label", "Rows", "Contradicted", "At other clients", "Mostly as"]
        note = "The share of the rows to which the model gives another class, and its median at the other clients."
        yield Table(f"{name}_doubts", "The labels in doubt.", columns, rows, note, len(rows) > LONGEST_OPEN_TABLE)
    if rows := [[v.label, str(seed), *row] for v, seed, table in runs for row in _unchecked(table)]:
        columns = ["Variant", "Seed", "Label", "Clients", "Why"]
        caption = "Where the label check cannot tell."
        yield Table(f"{name}_unchecked", caption, columns, rows, folded=len(rows) > LONGEST_OPEN_TABLE)


def _by_seed(report: Report, name: str, checked: list[Variant]) -> Table:
    rows: list[dict[str, Cell]] = []
    for variant in checked:
        doubted, hostile = report.flagged(variant, "doubted"), report.flagged(variant, "hostile")
        unjudged = report.flagged(variant, "labels_checked", value=0)
        shares = dict(zip(report.seeds, report.values(variant.name, "labels_checked"), strict=True))
        rows += [
            {
                "Variant": variant.label,
                "Seed": str(seed),
                "Doubted": listed(doubted[seed]) or ("none" if shares[seed] else "cannot tell"),
                "Hostile": listed(hostile[seed]),
                "No verdict on": listed(unjudged[seed]),
                "Rows checked": percent_down(shares[seed]),
            }
            for seed in variant.seeds
        ]
    columns = [column for column in rows[0] if any(str(row[column]) for row in rows)]
    cells = [[row[column] for column in columns] for row in rows]
    caption = "The clients whose labels are doubted."
    return Table(name, caption, columns, cells, BLIND_SPOT, folded=len(rows) > LONGEST_OPEN_TABLE)


def _evidence(table: pd.DataFrame) -> list[list[Cell]]:
    return [
        [client, label, count(rows), Number(own, style=".1%"), Number(expected, style=".1%"), called]
        for client, label, rows, own, expected, called in table.loc[
            table["verdict"] == rule.DOUBTED, ["client", "label", "rows", "disagreement", "expected", "called"]
        ].to_numpy()
    ]


def _unchecked(table: pd.DataFrame) -> list[list[Cell]]:
    """A row for each label and reason. A poor or missing model leaves all of a client's labels unchecked."""
    table = table[table["verdict"].isin(REASONS)]
    labels = table["label"].mask(table["verdict"].isin([rule.POOR_MODEL, rule.NO_MODEL]), "every label")
    clients = table.groupby([labels, "verdict"])["client"].unique()
    return [[label, listed(list(names)), REASONS[reason]] for (label, reason), names in clients.to_dict().items()]
