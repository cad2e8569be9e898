"""What the commands print."""

import math
from collections.abc import Iterator
from typing import Any

from rich import box
from rich.table import Table

from fedbench.cli.terminal import console
from fedbench.cli.unseen import show_unseen
from fedbench.evaluation.table import METRICS
from fedbench.report.answer import answer_from
from fedbench.report.claims import claim_lines
from fedbench.report.context import Report
from fedbench.report.incidents import incidents
from fedbench.report.parts import plain
from fedbench.report.real_run import real_run_notes
from fedbench.report.shortfall import SHORT_OF_ROWS, counted_shortfalls, shortfalls
from fedbench.report.site_lines import site_lines
from fedbench.results.index import Collection
from fedbench.results.results import Results
from fedbench.results.stored import read_thresholds
from fedbench.results.trials import BEST, SEARCHES
from fedbench.runs.overview import overall_answer

MOST_SHORTFALLS = 5
NARROW = 96  # columns


def show_results(results: Results, has_report: bool, match: str | None = None) -> None:
    out, manifest, report = console(), results.manifest, Report(results)
    card, seeds = next(iter(manifest["variants"].values()))["data"], len(manifest["seeds"])
    rows = sum(card["classes_after"].values())
    noun = "seed" if seeds == 1 else "seeds"
    data = manifest.get("dataset", card["name"])
    out.print(f"{manifest['name']} on {data}: {rows:,} rows, {seeds} {noun}", style="bold")
    if card["synthetic"]:
        out.print("Synthetic data: these numbers say nothing about real traffic. Give --data for that.", style="yellow")
    if lines := site_lines(report):
        out.print(f"\n{lines[0]}", soft_wrap=True, style="bold")
        out.print("".join(f"{line}\n" for line in lines[1:]), soft_wrap=True)
    for note in dict.fromkeys([*real_run_notes(report), *notes(manifest), *short_of_rows(report)]):
        out.print(note, soft_wrap=True)
    if not results.metrics.empty:
        out.print(comparison(report))
        show_unseen(out, report, out.width < NARROW)
    for line in [*incidents(report), *claim_lines(results)]:
        out.print(line, soft_wrap=True)
    if tuning := manifest["tuning"]:
        best = " ".join(f"{key}={value}" for key, value in tuning["best"].items()) or "its own settings"
        out.print(f"Best for {tuning['variant']} on validation rows: {best} ({results.folder / BEST})", soft_wrap=True)
    if (results.folder / SEARCHES).exists():
        out.print(f"The study with each variant's best settings: {results.folder / BEST}", soft_wrap=True)
    for failure in results.failures:
        console(stderr=True).print("{variant}, seed {seed}, failed: {reason}".format(**failure), soft_wrap=True)
    out.print(f"{results.cached} of {results.trainings} trainings came from the cache.")
    if match:
        out.print(match, soft_wrap=True)
    out.print(f"\n{answer_from(report)}", soft_wrap=True, style="bold")
    if has_report:
        out.print(f"Report: {results.folder / 'report.html'}", soft_wrap=True)


def show_overview(collection: Collection) -> None:
    out, page = console(), collection.folder / "report.html"
    if page.exists():  # the answer comes from the same code, so it would fail likewise
        out.print(overall_answer(collection), soft_wrap=True, style="bold")
        out.print(f"Report: {page}", soft_wrap=True)


def notes(manifest: dict[str, Any]) -> Iterator[str]:
    variants = list(manifest["variants"].values())
    first = variants[0]["data"]
    yield from (note for variant in variants for note in variant["data"]["notes"])
    yield from [] if first["sites"] else dropped(first["dropped"])  # the sites' many are in the report
    yield from (f"Warning: {warning}" for variant in variants for warning in variant["data"]["warnings"])
    if first["files"] > 1 and not any(variant["facts"]["real_sites"] for variant in variants):
        yield f"{first['files']} files were pooled for simulated clients. If each is a site, try: fedbench run sites"
    if variants[0]["settings"]["data"]["split"] == "site":
        yield "Each site was held out in turn."


def short_of_rows(report: Report) -> list[str]:
    if report.is_real:
        found, where = counted_shortfalls(report), "the report"
    else:
        held_out = any(variant.holds_sites_out for variant in report.variants.values())
        found, where = shortfalls(read_thresholds(report.results.folder), held_out), "thresholds.csv"
    more = f" So it is for {len(found) - MOST_SHORTFALLS:,} more: see {where}." if found[MOST_SHORTFALLS:] else ""
    return [plain(f"Warning: {SHORT_OF_ROWS} {' '.join(found[:MOST_SHORTFALLS])}{more}")] if found else []


def dropped(reasons: dict[str, str]) -> list[str]:
    """A line for the columns that a user might want back; the rest are only counted."""
    routine = ("constant", "correlated", "too little")
    named = [f"{column} ({why})" for column, why in reasons.items() if not why.startswith(routine)]
    if rest := len(reasons) - len(named):
        named.append(f"{rest} that add nothing")
    return [f"Dropped columns: {', '.join(named)}."] if named else []


def comparison(report: Report) -> Table:
    results = report.results
    measured = set(results.metrics["metric"])
    headings = {name: metric.short for name, metric in METRICS.items() if metric.short and name in measured}
    if console().width < NARROW and len(results.manifest["seeds"]) > 1:
        headings.pop("auc", None)  # or every cell would wrap
    table = Table("variant", *headings.values(), box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.columns[0].no_wrap = True
    means, deviations = results.table(), results.table(statistic="std")
    for name in means.index:
        table.add_row(name, *(cell(means.at[name, metric], deviations.at[name, metric]) for metric in headings))
    per_site = [name for name in means.index if report.on_all_rows(report.variants[name])]
    for name in per_site:
        rows = results.metrics[
            (results.metrics["variant"] == name) & results.metrics["scope"].str.startswith("client:")
        ]
        own = rows.groupby(["seed", "metric"])["value"].mean().unstack().reindex(columns=list(headings))
        table.add_row(f"{name}, own rows", *(cell(own[metric].mean(), own[metric].std()) for metric in headings))
    return table


def cell(mean: float, deviation: float) -> str:
    if math.isnan(mean):
        return ""
    return f"{mean:.3f}" if math.isnan(deviation) else f"{mean:.3f} ± {deviation:.3f}"
