"""The section of a study that reproduces a paper."""

from fedbench.report.context import Report
from fedbench.report.parts import Bullets, Paragraph
from fedbench.report.registry import Parts, block, build


@block
def paper(report: Report) -> Parts:
    if not (source := report.paper):
        return
    yield Paragraph(f"After {source.citation}")
    if not source.comparable:
        yield Paragraph("This is not the paper's data set, so no published value is shown.", warning=True)
    if source.departures:
        yield Bullets("Where this run departs from the study's settings for the paper:", source.departures)
    elif source.comparable:
        yield Paragraph("This run has the study's settings for the paper, unchanged.")
    yield Bullets("Where the paper cannot be followed:", source.limits)
    yield from build(report, source.blocks)
