"""The page across data sets."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from fedbench.evaluation.table import find_metric
from fedbench.report.across.diagram import critical_difference_chart
from fedbench.report.across.ranking import Ranking
from fedbench.report.across.sentences import cautions, findings
from fedbench.report.across.tables import friedman_table, own_rows_table, ranks_table, scores_table, set_name
from fedbench.report.answer import answer_from
from fedbench.report.audit import doubts
from fedbench.report.page import Subject, write_parts
from fedbench.report.paired import baseline_name, baselines, comparisons
from fedbench.report.parts import Bullets, Heading, Lead, Links, Paragraph, Part, joined
from fedbench.report.sweep import Sweep
from fedbench.report.sweep_figure import Panel, plotted, sweep_chart


def write_page(ranking: Ranking, absent: Sequence[str], folder: Path) -> None:
    manifest, data = ranking.first.manifest, ", ".join(set_name(ranking, name) for name in ranking.reports)
    subject = Subject(manifest["title"] or manifest["name"], data, bool(ranking.synthetic))
    write_parts(subject, _parts(ranking, absent), folder)


def _parts(ranking: Ranking, absent: Sequence[str]) -> Iterator[Part]:
    yield Lead(" ".join(findings(ranking)))
    if absent:
        yield Paragraph(f"Absent, and so in no table or rank: {joined(absent)}.", warning=True)
    yield from (Paragraph(caution, warning=True) for caution in cautions(ranking))
    if doubted := [name for name, report in ranking.reports.items() if doubts(report)]:
        yield Paragraph(f"The audit warns about the data of {joined(doubted)}: see each one's report.", warning=True)
    for title, section in (("Scores", _scores), ("Ranks", _ranks), ("Sweep", _sweep), ("Data sets", _sets)):
        if parts := list(section(ranking)):
            yield Heading(title)
            yield from parts


def _scores(ranking: Ranking) -> Iterator[Part]:
    for metric in dict.fromkeys([ranking.metric, *ranking.first.columns]):
        if any(report.has(metric) for report in ranking.reports.values()):
            yield scores_table(ranking, f"datasets_{metric}", metric)
    if find_metric(ranking.metric).of_predictions and any(v.model_per_site for v in ranking.variants.values()):
        yield own_rows_table(ranking, "datasets_own_rows")
    if baselines(ranking.first):
        yield Paragraph(_tests(ranking))


def _tests(ranking: Ranking) -> str:
    """A number without a mark may not have been tested at all."""
    made = {
        name: [not each.test.obstacle for each in comparisons(report, ranking.metric).values()]
        for name, report in ranking.reports.items()
    }
    sentence = f"Each data set's own report has the paired tests against {baseline_name(ranking.first)}."
    if lacking := [f"{tests.count(False):,} on {name}" for name, tests in made.items() if not all(tests)]:
        return f"{sentence} It says why some variants could not be tested ({joined(lacking)})."
    return sentence


def _ranks(ranking: Ranking) -> Iterator[Part]:
    if len(ranking.ranks) < 2:
        return
    if len(ranking.ranks.columns) > 1:
        yield critical_difference_chart(ranking, "critical_difference")
    yield ranks_table(ranking, "ranks")
    if not ranking.test.obstacle:
        yield friedman_table(ranking, "friedman")


def _sweep(ranking: Ranking) -> Iterator[Part]:
    """A column of panels for each data set."""
    grids = {name: grid for name, report in ranking.reports.items() if (grid := Sweep(report))}
    places = list({frozenset(place.items()): place for grid in grids.values() for place in grid.panels}.values())
    panels = [Panel(ranking.reports[name], grid, place, name) for place in places for name, grid in grids.items()]
    for metric in dict.fromkeys(m for name in grids for m in plotted(ranking.reports[name], [ranking.metric])):
        yield sweep_chart(f"sweep_{metric}", metric, panels, columns=len(grids))


def _sets(ranking: Ranking) -> Iterator[Part]:
    paths = {set_name(ranking, name): f"{name}/report.html" for name in ranking.reports}
    yield Links("Each data set has a full report of its own:", paths)
    yield Bullets("Their answers:", [answer_from(report) for report in ranking.reports.values()])
