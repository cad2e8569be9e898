"""What each attack does, and what each defence stops and costs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes

from fedbench.evaluation.metrics import NAN
from fedbench.report.context import Report, Variant
from fedbench.report.defences import Defence, attacks_of, defences
from fedbench.report.drawing import label, panels, room
from fedbench.report.incidents import skipped_attacks, skipped_rounds
from fedbench.report.measures import heading, mean_and_sd
from fedbench.report.notes import ALL_ROWS_NOTE, rare_note, spread_note
from fedbench.report.parts import Bullets, Cell, Chart, Number, Table, count, listed, numbered, shorten
from fedbench.report.registry import Parts, block
from fedbench.report.tabulation import LONGEST_OPEN_TABLE

Boards = dict[str, list[Defence]]
QUALITY, MISSES, SET_ASIDE = "macro_f1", "target_miss_rate", "replies_set_aside"
NO_ATTACKER = "No attacker"
MOST_BOARDS = 4  # that are open on the page, and drawn
MOST_ROWS, MOST_ATTACKS = 24, 12  # in a panel
DARKEST = 30  # points lost. Beyond that, a model is of no use anyway


@block
def robustness(report: Report, name: str) -> Parts:
    boards = defences(report)
    attacked = {title: hit for title, rows in boards.items() if (hit := [row for row in rows if row.hostile])}
    for k, (title, rows) in enumerate(attacked.items(), start=1):
        yield _worst_cases(report, numbered(name, k), title, rows, folded=k > MOST_BOARDS)
    if attacked:
        if any(len(rows) > 1 and len(attacks_of(rows)) > 1 for rows in attacked.values()):
            yield _chart(report, name, attacked)
        yield _by_attack(report, f"{name}_{QUALITY}", attacked)
        yield from _misses(report, f"{name}_{MISSES}", boards)
    yield from _set_aside(report, f"{name}_{SET_ASIDE}")
    if skipped := skipped_rounds(report):
        yield Bullets("Some rounds changed nothing:", skipped, warning=True)
    if skipped := skipped_attacks(report):
        yield Bullets("Some attacks were not made:", skipped, warning=True)


def _worst_cases(report: Report, name: str, title: str, rows: list[Defence], folded: bool) -> Table:
    columns = ["Defence", "Hostile clients", NO_ATTACKER, "Cost (points)", "Worst attack", "Under it", "Lost (points)"]
    lines: list[list[Cell]] = []
    for row in rows:
        worst = row.worst(report)
        lines.append(
            [
                row.name,
                count(row.hostile),
                _score(report, row.clean, QUALITY),
                _lost(report, row.clean, row.fedavg) if row.clean is not row.fedavg else "",
                worst,
                _score(report, row.under[worst], QUALITY),
                _lost(report, row.under[worst], row.fedavg),
            ]
        )
    variants = [variant for row in rows for variant in row.under.values()]
    notes = [
        "Cost is the macro-F1 that a defence loses with no attacker, and Lost is what it loses under its worst attack. "
        "Both are against FedAvg with the same training and no attacker, seed by seed, if that was run.",
        f"The attacks are {listed(attacks_of(rows))}.",
    ]
    if fewer := [row.name for row in rows if len(row.under) < len(attacks_of(rows))]:
        notes.append(f"Only some of them were made on {listed(list(dict.fromkeys(fewer)))}.")
    if any(variant.model_per_site for variant in variants):
        notes.append(ALL_ROWS_NOTE)
    caption = f"Each defence's macro-F1 on test rows, with no attacker and at worst. Partition: {title}."
    notes.append(spread_note(report, []))
    return Table(name, caption, columns, lines, " ".join(notes), folded or len(lines) > LONGEST_OPEN_TABLE)


def _score(report: Report, variant: Variant | None, metric: str) -> Cell:
    if variant is None:
        return Number(NAN)
    if failed := len(report.seeds) - len(variant.seeds):
        return f"{failed} of {len(report.seeds)} failed"
    return report.number(variant.name, metric)


def _lost(report: Report, variant: Variant | None, against: Variant | None) -> Number:
    if variant is None or against is None or variant.seeds != report.seeds:
        return Number(NAN)
    return Number(*mean_and_sd(100 * report.change(against.name, variant.name, QUALITY)), ".1f")


def _by_attack(report: Report, name: str, boards: Boards) -> Table:
    attacks = attacks_of(row for rows in boards.values() for row in rows)
    lines: list[list[Cell]] = [
        [title, row.name, count(row.hostile), *(_score(report, v, QUALITY) for v in _cells(row, attacks))]
        for title, rows in boards.items()
        for row in rows
    ]
    columns = ["Partition", "Defence", "Hostile clients", NO_ATTACKER, *attacks]
    return Table(name, "Macro-F1 on test rows under each attack.", columns, lines, spread_note(report, []), folded=True)


def _cells(row: Defence, attacks: Sequence[str]) -> list[Variant | None]:
    return [row.clean, *map(row.under.get, attacks)]


def _misses(report: Report, name: str, boards: Boards) -> Parts:
    """A row for each attack and defence, and a column for each partition."""
    lines: dict[tuple[str, str, int], dict[str, Cell]] = {}
    for title, rows in boards.items():
        for row in rows:
            for attack, variant in row.under.items():
                lines.setdefault((attack, row.name, row.hostile), {})[title] = _score(report, variant, MISSES)
    rated = (key for key, cells in lines.items() if any(isinstance(c, Number) and str(c) for c in cells.values()))
    targeted = dict.fromkeys(attack for attack, _, _ in rated)
    table: list[list[Cell]] = [
        [attack, defence, count(hostile), *(cells.get(title, Number(NAN)) for title in boards)]
        for wanted in targeted
        for (attack, defence, hostile), cells in lines.items()
        if attack == wanted
    ]
    if table:
        yield Table(
            name,
            f"{heading(MISSES)}: the share of the test rows that the attacker wants called normal that are.",
            ["Attack", "Defence", "Hostile clients", *boards],
            table,
            "A backdoor's rows are attack rows with its trigger, so macro-F1 does not show it. With poison.clients=0, "
            f"the rate is that of a model that nobody attacked. {spread_note(report, [])}",
            folded=len(table) > LONGEST_OPEN_TABLE,
        )


def _set_aside(report: Report, name: str) -> Parts:
    def any_in(variant: Variant, scope: str = "all") -> bool:
        return bool(np.nansum(report.values(variant.name, SET_ASIDE, scope)))

    lines: list[list[Cell]] = [
        [
            variant.label,
            replace(report.number(variant.name, SET_ASIDE), style=",.1f"),
            listed([scope.partition(":")[2] for scope in report.clients(variant.name) if any_in(variant, scope)]),
        ]
        for variant in report.select()
        if any_in(variant)
    ]
    if lines:
        yield Table(
            name,
            "Replies that the server set aside as malformed, oversized or not finite. Training went on without them.",
            ["Variant", "Replies in a run", "From these clients, in any seed"],
            lines,
            spread_note(report, []),
            folded=len(lines) > LONGEST_OPEN_TABLE,
        )


def _chart(report: Report, name: str, boards: Boards) -> Chart:
    shown = {title: rows[:MOST_ROWS] for title, rows in list(boards.items())[:MOST_BOARDS]}
    every = attacks_of(row for rows in boards.values() for row in rows)
    attacks, tallest = every[:MOST_ATTACKS], max(map(len, shown.values()))
    left = room([row.name for rows in shown.values() for row in rows]) + 0.9
    slanted = room([NO_ATTACKER, *attacks]) * (len(attacks) + 1) > 1.3 * (6.2 - left)
    bottom = 0.25 + (0.6 * room(attacks) if slanted else 0)
    figure, axes = panels(len(shown), 1, 0.17 * tallest + 0.1, left=left, right=0.8, top=0.3, bottom=bottom)
    for panel, (title, rows) in zip(axes, shown.items(), strict=True):
        _draw(panel, report, rows, attacks)
        panel.set_title(shorten(title, 80), loc="left")
        panel.set_xticks(np.arange(len(attacks) + 1) + 0.5, [NO_ATTACKER, *map(label, attacks)], size=7)
        if slanted:
            for tick in panel.get_xticklabels():
                tick.set(rotation=35, ha="right", rotation_mode="anchor")
    bar = axes[0].inset_axes((1.03, 0, 0.025, 1))
    figure.colorbar(axes[0].collections[0], bar, label="Points lost", ticks=[0, DARKEST / 2, DARKEST], extend="max")
    notes = [
        "Mean macro-F1 (out of 100) of each defence under each attack. The colour is what it loses against its own "
        "result with no attacker, or against the best in its panel if there is none.",
        rare_note(report, report.select(), QUALITY),
    ]
    if shown != boards or attacks != every:
        notes.append("The figure shows only the first partitions, defences and attacks; the tables have them all.")
    return Chart(name, " ".join(filter(None, notes)), figure)


def _draw(axes: Axes, report: Report, rows: Sequence[Defence], attacks: Sequence[str]) -> None:
    cells = [[_score(report, variant, QUALITY) for variant in _cells(row, attacks)] for row in rows]
    points = 100 * np.array([[cell.mean if isinstance(cell, Number) else 0 for cell in line] for line in cells])
    clean = points[:, :1]
    lost = np.where(np.isfinite(clean), clean, np.fmax.reduce(points.ravel())) - points
    axes.pcolormesh(lost, cmap="Oranges", vmin=0, vmax=DARKEST, edgecolors="white", linewidth=0.5)
    for y, x in np.argwhere(np.isfinite(points)):
        text = f"{points[y, x]:.1f}" if isinstance(cells[y][x], Number) else "failed"
        colour = "white" if lost[y, x] > 0.6 * DARKEST else "black"
        axes.text(x + 0.5, y + 0.5, text, ha="center", va="center", color=colour, size=7)
    axes.set_yticks(np.arange(len(rows)) + 0.5, [f"{label(row.name)}, {row.hostile:,} hostile" for row in rows])
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
