"""The terminal's table of attacks that were kept out of training."""

from dataclasses import replace

from rich import box
from rich.console import Console
from rich.table import Column, Table

from fedbench.evaluation.metrics import NAN
from fedbench.report.context import Report
from fedbench.report.parts import Cell, Number, plain
from fedbench.report.unseen import meaning, unseen_table


def show_unseen(out: Console, report: Report, narrow: bool) -> None:
    """Means alone, so that three variants fit side by side. The report has their spread."""
    if not (found := unseen_table(report, "unseen", narrow)):
        return
    columns = [
        Column(_stacked(heading), justify="right" if numeric else "left", overflow="fold")
        for heading, numeric in zip(found.columns, found.numeric, strict=True)
    ]
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for row in found.rows:
        table.add_row(*map(_mean, row))
    out.print(found.caption, soft_wrap=True, style="bold")
    out.print(table)
    out.print(plain(" ".join(meaning(report))), soft_wrap=True)


def _stacked(heading: str) -> str:
    """Such as "trees, false alarms", in a narrow column."""
    variant, _, words = plain(heading).rpartition(", ")
    return "\n".join(filter(None, [variant, *words.lower().split()]))


def _mean(cell: Cell) -> str:
    return str(replace(cell, sd=NAN)) if isinstance(cell, Number) else plain(cell)
