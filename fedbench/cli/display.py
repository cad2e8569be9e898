"""What the commands print."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn
from rich.table import Table

from fedbench.data.catalogue import Holding
from fedbench.report.results import Results

HEADINGS = {
    "accuracy": "accuracy",
    "macro_f1": "macro-F1",
    "auc": "AUC",
    "false_alarm_rate": "false alarms",
    "miss_rate": "misses",
}


def console(stderr: bool = False) -> Console:
    """Without markup, so that users' names stay text, and wide enough for a table when piped."""
    out = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not out.is_terminal:
        out.width = 200
    return out


@contextmanager
def progress() -> Iterator[Callable[[int, int], None]]:
    terminal = console(stderr=True)
    columns = "{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(*columns, console=terminal, transient=True, disable=not terminal.is_terminal) as bar:
        task = bar.add_task("Reading data", total=None)
        yield lambda done, total: bar.update(task, description="Runs", completed=done, total=total)


def show_results(results: Results) -> None:
    out, manifest = console(), results.manifest
    cards = [variant["data"] for variant in manifest["variants"].values()]
    card, seeds = cards[0], len(manifest["seeds"])
    rows = sum(card["classes_after"].values())
    out.print(f"{manifest['name']} on {card['name']}: {rows:,} rows, {seeds} seed{'s' * (seeds > 1)}", style="bold")
    if card["synthetic"]:
        out.print(
            "Synthetic data: these numbers say nothing about real traffic. Give --data for that.",
            style="yellow",
        )
    for note in dict.fromkeys(note for card in cards for note in [*card["notes"], *dropped(card["dropped"])]):
        out.print(note, soft_wrap=True)
    if not results.metrics.empty:
        out.print(comparison(results))
    for claim in results.claims.itertuples():
        out.print(f"{claim.verdict:>13}  {claim.claim}", soft_wrap=True)
    for failure in results.failures:
        console(stderr=True).print("{variant}, seed {seed}, failed: {reason}".format(**failure), soft_wrap=True)
    out.print(f"{results.cached} of {results.trainings} trainings came from the cache.")
    out.print(f"Report: {results.folder / 'report.html'}", soft_wrap=True)


def dropped(reasons: dict[str, str]) -> list[str]:
    """A line for the columns that a user might want back; the rest are only counted."""
    routine = ("constant", "correlated", "too little")
    named = [f"{column} ({why})" for column, why in reasons.items() if not why.startswith(routine)]
    if rest := len(reasons) - len(named):
        named.append(f"{rest} that add nothing")
    return [f"Dropped columns: {', '.join(named)}."] if named else []


def comparison(results: Results) -> Table:
    table = Table("variant", *HEADINGS.values(), box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.columns[0].no_wrap = True
    means, deviations = results.table(), results.table(statistic="std")
    for name in means.index:
        table.add_row(name, *(cell(means.at[name, metric], deviations.at[name, metric]) for metric in HEADINGS))
    alone = [
        name for name in means.index if results.manifest["variants"][name]["settings"]["strategy"]["kind"] == "local"
    ]
    for name in alone:
        rows = results.metrics[
            (results.metrics["variant"] == name) & results.metrics["scope"].str.startswith("client:")
        ]
        own = rows.groupby(["metric", "seed"])["value"].mean()
        table.add_row(f"{name}, own rows", *(cell(own[metric].mean(), own[metric].std()) for metric in HEADINGS))
    return table


def cell(mean: float, deviation: float) -> str:
    if math.isnan(mean):
        return ""
    return f"{mean:.3f}" if math.isnan(deviation) else f"{mean:.3f} ± {deviation:.3f}"


def show_holdings(holdings: list[Holding]) -> None:
    out = console()
    for holding in holdings:
        layout = holding.layout
        state = "synthetic stand-in" if holding.synthetic else "found" if holding.digests else "not found"
        out.print(f"{layout.name}: {state} in {holding.folder}", style="bold", soft_wrap=True)
        lines = [layout.title, f"Source: {layout.origin}", f"Licence: {layout.licence}"]
        if layout.layout_only:
            lines.append("Its reader was checked on the layout only, not on rows to train on.")
        if layout.official_digest:
            matches = "matched" if layout.official_digest in holding.digests.values() else "not matched"
            lines.append(f"Official SHA-256, {matches}: {layout.official_digest}")
        lines += [f"{digest}  {name}" for name, digest in holding.digests.items()]
        out.print("".join(f"  {line}\n" for line in lines), soft_wrap=True)
    out.print("Licence terms are second-hand: check with each publisher.")
