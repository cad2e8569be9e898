"""A block is a function from the report and its YAML keys to the parts of a page."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from fedbench.report.context import Report
from fedbench.report.papers import Layout
from fedbench.report.parts import Heading, Part

Parts = Iterator[Part]
Block = TypeVar("Block", bound=Callable[..., Parts])
BLOCKS: dict[str, Callable[..., Parts]] = {}


def block(function: Block) -> Block:
    """Its name becomes a `kind`."""
    BLOCKS[function.__name__] = function
    return function


def build(report: Report, layout: Layout) -> Parts:
    for entry in layout:
        keys = dict(entry)
        yield from BLOCKS[keys.pop("kind")](report, **keys)


@block
def if_recorded(report: Report, metric: str, blocks: Layout) -> Parts:
    """Blocks that make sense only where some variant has the metric round by round."""
    if any(not report.history(name, metric).empty for name in report.variants):
        yield from build(report, blocks)


@block
def section(report: Report, title: str, blocks: Layout) -> Parts:
    if parts := list(build(report, blocks)):
        yield Heading(title)
        yield from parts
