"""Methods by data sets: their scores, and their ranks."""

from collections.abc import Sequence
from dataclasses import replace

from fedbench.evaluation.metrics import NAN
from fedbench.report.across.ranking import Ranking
from fedbench.report.context import Report, Variant
from fedbench.report.emphasis import bold_note, emphasised, has_bold
from fedbench.report.measures import OWN, heading
from fedbench.report.notes import ALL_ROWS_NOTE, spread_note, undefined_note
from fedbench.report.parts import Cell, Number, Table, count, p_value, plural
from fedbench.report.places import axis_name, value_name
from fedbench.report.tabulation import LONGEST_OPEN_TABLE
from fedbench.report.units import in_words


def set_name(ranking: Ranking, name: str) -> str:
    return f"{name} (synthetic)" if name in ranking.synthetic else name


def scores_table(ranking: Ranking, name: str, metric: str) -> Table:
    """The main metric's table is open and has the mean ranks, where a row is a method."""
    variants = _in_order(list(ranking.variants.values()))
    keys = list(dict.fromkeys(key for variant in variants for key in variant.swept))
    by_set = {data: _numbers(data, report, metric) for data, report in ranking.reports.items()}
    columns = [*map(axis_name, keys), "Method", *(set_name(ranking, data) for data in by_set)]
    rows: list[list[Cell]] = [
        [*_named(variant, keys), *(numbers.get(variant.name, Number(NAN)) for numbers in by_set.values())]
        for variant in variants
    ]
    if metric == ranking.metric and not ranking.points and len(ranking.ranks) > 1:
        columns.append("Mean rank")
        means = _mean_ranks(ranking)
        for row, variant in zip(rows, variants, strict=True):
            row.append(means.get(variant.name, Number(NAN)))
    notes = [_spread(ranking)]
    for data, report in ranking.reports.items():
        if note := undefined_note(report, report.select(), metric):
            notes.append(f"{data}: {note}")
    if any(variant.model_per_site for variant in variants):
        notes.append(ALL_ROWS_NOTE)
    if has_bold(rows):
        notes.append(bold_note(variants, by_rows=False))
    folded = metric != ranking.metric or len(rows) > 2 * LONGEST_OPEN_TABLE
    return Table(name, f"{heading(metric)} on each data set's test rows.", columns, rows, " ".join(notes), folded)


def own_rows_table(ranking: Ranking, name: str) -> Table:
    """Where clients have their own models, each is meant for its client's rows, and the ranks judge it on all."""
    variants, metric = _in_order([v for v in ranking.variants.values() if v.role != "trivial"]), ranking.metric
    keys = list(dict.fromkeys(key for variant in variants for key in variant.swept))
    if any(key.startswith("partition") for key in keys):  # a central model was then scored on other clients
        variants = [variant for variant in variants if variant.role != "pooled"]
    rows: list[list[Cell]] = [
        [*_named(variant, keys), *(report.number(variant.name, metric, OWN) for report in ranking.reports.values())]
        for variant in variants
    ]
    return Table(
        name,
        f"{heading(metric)} on each client's own test rows, averaged over clients.",
        [*map(axis_name, keys), "Method", *(set_name(ranking, data) for data in ranking.reports)],
        rows,
        f"A client with few classes is easy to serve, so compare only methods on the same clients. {_spread(ranking)}",
        folded=True,
    )


def _named(variant: Variant, keys: Sequence[str]) -> list[str]:
    return [*(value_name(variant.place.get(key, "")) for key in keys), variant.title]


def _in_order(variants: Sequence[Variant]) -> list[Variant]:
    """As the study lists them, but with those at the same swept values together."""
    groups: dict[frozenset[object], list[Variant]] = {frozenset(): []}
    for variant in variants:
        groups.setdefault(frozenset(variant.place.items()), []).append(variant)
    return [variant for group in groups.values() for variant in group]


def _numbers(data: str, report: Report, metric: str) -> dict[str, Number]:
    numbers = emphasised(report, report.select(), metric)
    return {name: replace(n, rare=tuple(f"{rare} ({data})" for rare in n.rare)) for name, n in numbers.items()}


def _spread(ranking: Ranking) -> str:
    notes = {data: spread_note(report, report.select()) for data, report in ranking.reports.items()}
    if len(set(notes.values())) == 1:
        return next(iter(notes.values()))
    return " ".join(f"{data}: {note}" for data, note in notes.items())


def _mean_ranks(ranking: Ranking) -> dict[str, Number]:
    means = ranking.mean_ranks
    return {str(name): Number(rank, style=".2f", best=bool(rank == means.min())) for name, rank in means.items()}


def ranks_table(ranking: Ranking, name: str) -> Table:
    ranks = ranking.ranks
    rows: list[list[Cell]] = [
        [ranking.labels[method], mean, *(Number(rank, style="g") for rank in ranks.loc[method])]
        for method, mean in _mean_ranks(ranking).items()
    ]
    notes = ["The best mean over seeds has rank 1, and ties share the mean of their ranks."]
    if ranking.points:
        notes.append(
            f"A score is the mean over the {plural(len(ranking.points), 'point')} that all swept methods share."
        )
    return Table(
        name,
        f"Ranks by {in_words(ranking.metric)} on each data set.",
        ["Method", "Mean rank", *(set_name(ranking, data) for data in ranks.columns)],
        rows,
        " ".join([*notes, "Bold: the best mean rank."]),
        folded=len(rows) > LONGEST_OPEN_TABLE,
    )


def friedman_table(ranking: Ranking, name: str) -> Table:
    test, (methods, sets) = ranking.test, ranking.ranks.shape
    statistic, critical = (Number(value, style=".2f") for value in (test.statistic, test.critical_difference))
    return Table(
        name,
        "Friedman's test of whether the methods' ranks differ.",
        ["Methods", "Data sets", "χ²", "p", "Critical difference"],
        [[count(methods), count(sets), statistic, p_value(test.p), critical]],
        "χ² is corrected for ties. The critical difference is Nemenyi's, between two mean ranks at the 5% level.",
    )
