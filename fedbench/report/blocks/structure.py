"""Blocks that hold other blocks."""

from fedbench.report.context import Report
from fedbench.report.papers import BlockList
from fedbench.report.parts import Heading
from fedbench.report.registry import Parts, block, build


@block
def if_recorded(report: Report, metric: str, blocks: BlockList) -> Parts:
    """Blocks that make sense only where some variant has the metric round by round."""
    if any(not report.history(name, metric).empty for name in report.variants):
        yield from build(report, blocks)


@block
def if_simulated(report: Report, blocks: BlockList, otherwise: BlockList) -> Parts:
    yield from build(report, otherwise if report.is_real else blocks)


@block
def section(report: Report, title: str, blocks: BlockList) -> Parts:
    if parts := list(build(report, blocks)):
        yield Heading(title)
        yield from parts
