"""Each metric against a swept key, as a figure and as a table."""

from fedbench.evaluation.metrics import NAN
from fedbench.report.context import Report
from fedbench.report.emphasis import bold_note, emphasised, has_bold
from fedbench.report.measures import heading
from fedbench.report.notes import overall_note, spread_note, undefined_note
from fedbench.report.parts import Cell, Number, Table
from fedbench.report.places import Place, axis_name, place_name, value_name
from fedbench.report.registry import Parts, block
from fedbench.report.sweep import Sweep
from fedbench.report.sweep_figure import Panel, plotted, sweep_chart
from fedbench.report.tabulation import LONGEST_OPEN_TABLE

USUAL_METRICS = ("macro_f1", "accuracy", "false_alarm_rate", "miss_rate")
OTHER = "Other"  # the column of variants that set the key to a value of their own, such as IID beside α


@block
def sweep(report: Report, name: str) -> Parts:
    if not (grid := Sweep(report)):
        return
    panels = [Panel(report, grid, place) for place in grid.panels]
    fastest = len(grid.values(grid.further[-1])) if len(grid.further) > 1 else 0
    for k, metric in enumerate(plotted(report, USUAL_METRICS)):
        # Three or four values of the last key fill a row, so that each keeps its column.
        yield sweep_chart(f"{name}_{metric}", metric, panels, columns=fastest if fastest in (3, 4) else 0)
        yield _table(report, grid, f"{name}_{metric}", metric, folded=k > 0)


def _table(report: Report, grid: Sweep, name: str, metric: str, folded: bool) -> Table:
    numbers = emphasised(report, report.select(), metric)
    rows = [
        [*(value_name(panel.get(key, "")) for key in grid.further), grid.title(base), *cells]
        for panel in grid.panels
        for base in grid.bases
        if any(map(str, cells := _cells(grid, base, panel, numbers)))
    ]
    columns = [*map(axis_name, grid.further), "Variant", *(place_name({grid.key: v}) for v in grid.values(grid.key))]
    notes = [spread_note(report, report.select()), undefined_note(report, report.select(), metric)]
    if any(str(row[-1]) for row in rows):
        columns.append(OTHER)
        notes.append(f"{OTHER}: a variant that sets {grid.key} itself, or has clients of another kind.")
    if any(grid.key not in variant.place for variant in report.select()):
        notes.append(f"A variant that is not swept over {grid.key} has its one result in every column.")
    if any(variant.model_per_site for variant in report.select()):
        notes.append(overall_note(report))
    if has_bold(rows):
        notes.append(bold_note(report.select()))
    caption = f"{heading(metric)} on test rows, by {grid.key}."
    rows = [row[: len(columns)] for row in rows]
    return Table(name, caption, columns, rows, " ".join(filter(None, notes)), folded or len(rows) > LONGEST_OPEN_TABLE)


def _cells(grid: Sweep, base: str, panel: Place, numbers: dict[str, Number]) -> list[Cell]:
    """One for each value of the plotted key, and one for `OTHER`."""
    level = grid.level(base, panel)
    variants = [*grid.line(base, panel), level if level and grid.key in level.place else None]
    return [numbers.get(variant.name if variant else "", Number(NAN)) for variant in variants]
