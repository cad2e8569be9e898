"""Tables of variants by measures, with a paper's values beneath the measured ones where it has them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fedbench.evaluation.metrics import NAN
from fedbench.report.context import Report, Role, Variant
from fedbench.report.emphasis import bold_note, emphasised, has_bold
from fedbench.report.measures import OWN, heading, in_unit
from fedbench.report.notes import LATE_NOTE, PER_SITE_NOTE, departure_note, spread_note
from fedbench.report.papers import Published
from fedbench.report.parts import Cell, Number, Table
from fedbench.report.registry import Parts

REACHED = "reached"  # a column that counts the seeds that reached the target
MOST_COLUMNS = 20
LONGEST_OPEN_TABLE = 30  # rows; a longer one is folded


class MetricColumn(NamedTuple):
    metric: str
    scope: str = "all"
    label: str = ""

    @property
    def heading(self) -> str:
        return self.label or ("Seeds at target" if self.metric == REACHED else heading(self.metric))


class TableRow(NamedTuple):
    label: str
    measured: Sequence[Cell]
    published: Sequence[Cell] = ()
    group: str = ""  # a label before its own


def table(
    report: Report,
    name: str,
    caption: str,
    columns: Sequence[str | MetricColumn | Mapping[str, str]],
    variants: Sequence[str] | None = None,
    roles: Sequence[Role] = (),
    published: int | None = None,
    note: str = "",
    folded: bool = False,
) -> Parts:
    """A column is a metric, or has `metric`, `scope` and `label`. `published` numbers the paper's table."""
    if not (chosen := report.select(variants, roles)):
        return
    chosen += [variant for variant in report.select(roles=["trivial"]) if variant not in chosen]
    shown = [
        MetricColumn(c) if isinstance(c, str) else MetricColumn(**c) if isinstance(c, Mapping) else c for c in columns
    ]
    if report.is_real:  # which measures less, such as no AUC and no virtual time
        shown = [column for column in shown if _filled(list(_column(report, chosen, column, False).values()))]
    if not shown:
        return
    paper = report.published(published)
    cells = [_column(report, chosen, column, emphasis=variants is None) for column in shown]
    rows = [row for v in chosen for row in _rows(report, v, shown, [column[v.name] for column in cells], paper)]
    notes = [note, spread_note(report, chosen)]
    if has_bold(row.measured for row in rows):
        notes.append(bold_note(chosen))
    if any(column.metric == REACHED for column in shown):
        notes.append(
            f"The target is a test accuracy of {report.manifest['target_accuracy']:g}, and what was spent on "
            "it is a mean over the seeds that reached it."
        )
        if any(variant.decides for variant in chosen):
            notes.append("The target is judged round by round, before any calibration or threshold.")
    if any(column.metric in ("time", "time_to_target") for column in shown):
        notes.append("Virtual time rests on a clock that we assume.")
    if any(row.label.endswith(", own rows") for row in rows):
        notes.append(PER_SITE_NOTE)
    if any("_late_" in column.metric for column in shown):
        notes.append(LATE_NOTE)
    if MetricColumn("accuracy") in shown and len({variant.test_rows for variant in chosen}) == 1:
        notes.append(_absent_baseline(report, chosen[0]))
    folded = folded or len(chosen) > LONGEST_OPEN_TABLE
    yield from tabulate(report, name, caption, [column.heading for column in shown], rows, notes, folded)


def _column(report: Report, variants: Sequence[Variant], column: MetricColumn, emphasis: bool) -> Mapping[str, Cell]:
    """A table that names its variants is a paper's, and mixes conditions. So it gets no `emphasis`."""
    if column.metric == REACHED:
        return {variant.name: _reached(report, variant) for variant in variants}
    if not emphasis or column.scope.startswith("client:"):  # under another partition, it is another client
        return {variant.name: report.number(variant.name, column.metric, column.scope) for variant in variants}
    return emphasised(report, variants, column.metric, column.scope)


def _rows(
    report: Report, variant: Variant, columns: Sequence[MetricColumn], measured: list[Cell], paper: Published
) -> Iterator[TableRow]:
    name = variant.name
    theirs = [in_unit(c.metric, *paper.get((name, c.scope, c.metric), (NAN, NAN))) for c in columns]
    own: list[Cell] = [report.number(name, c.metric, OWN) if c.scope == "all" else Number(NAN) for c in columns]
    if report.on_all_rows(variant) and _filled(own):
        for k, column in enumerate(columns):
            if column.metric == REACHED or column.metric.endswith("_to_target"):  # rounds are scored on own rows
                own[k], measured[k] = measured[k], ""
        yield TableRow(f"{variant.label}, all rows", measured, theirs)
        yield TableRow(f"{variant.label}, own rows", own)
    elif report.on_all_rows(variant) and columns[0].scope.startswith("class:"):
        yield TableRow(f"{variant.label}, all rows", measured, theirs)
    else:
        yield TableRow(variant.label, measured, theirs)


def _reached(report: Report, variant: Variant) -> str:
    reached = np.isfinite(report.values(variant.name, "rounds_to_target")).sum()
    judged = variant.role == "federated" and not report.history(variant.name, "accuracy").empty
    return f"{reached} of {len(variant.seeds)}" if judged else ""


def _filled(cells: Sequence[Cell]) -> bool:
    return any(str(cell) for cell in cells)


def tabulate(
    report: Report,
    name: str,
    caption: str,
    headings: Sequence[str],
    rows: Sequence[TableRow],
    notes: Sequence[str],
    folded: bool = False,
    labels: Sequence[str] = ("Variant",),
) -> Parts:
    """`labels` head the rows' groups, if they have any, and their labels."""
    sourced = any(_filled(row.published) for row in rows)
    lines = [line for row in rows for line in _lines(row, len(labels), sourced)]
    if sourced:
        labels, notes = [*labels, "Source"], [*notes, departure_note(report)]
    if lines:
        yield Table(name, caption, [*labels, *headings], lines, " ".join(filter(None, notes)), folded)


def _lines(row: TableRow, labels: int, sourced: bool) -> Iterator[list[Cell]]:
    names = [row.group, row.label][-labels:]
    for source, cells in (("measured", row.measured), ("published", row.published)):
        if _filled(cells):
            yield [*names, source, *cells] if sourced else [*names, *cells]


def _absent_baseline(report: Report, variant: Variant) -> str:
    if trivial := report.select(roles=["trivial"]):
        normal_only = trivial[0].settings["data"]["train_on"] == "normal"
        return f"Trained on normal rows only, {trivial[0].label} never raises an alarm." if normal_only else ""
    commonest = max(report.number(variant.name, "rows", f"class:{name}").mean for name in variant.classes)
    share = commonest / report.number(variant.name, "rows").mean
    return f"The trivial baseline was not run: always answering the commonest class has accuracy {share:.3f}."


def signed(metric: str, mean: float, sd: float = math.nan) -> Number:
    number = in_unit(metric, mean, sd)
    return Number(number.mean, number.sd, f"+{number.style}")


def by_scope(metric: str, scopes: Sequence[str], noun: str) -> tuple[list[MetricColumn], str]:
    """A column for each of the first scopes, and a note if some did not fit."""
    columns = [MetricColumn(metric, scope, scope.partition(":")[2]) for scope in scopes[:MOST_COLUMNS]]
    if len(scopes) <= MOST_COLUMNS:
        return columns, ""
    return columns, f"These are {MOST_COLUMNS} of {len(scopes):,} {noun}; results.csv has them all."
