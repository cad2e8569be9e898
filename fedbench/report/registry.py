"""A block is a function from the report and its YAML keys to the parts of a page."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from fedbench.report.context import Report
from fedbench.report.papers import BlockList
from fedbench.report.parts import Part

Parts = Iterator[Part]
Block = TypeVar("Block", bound=Callable[..., Parts])
BLOCKS: dict[str, Callable[..., Parts]] = {}


def block(function: Block) -> Block:
    """Its name becomes a `kind`."""
    BLOCKS[function.__name__] = function
    return function


def build(report: Report, layout: BlockList) -> Parts:
    for entry in layout:
        keys = dict(entry)
        try:
            yield from BLOCKS[keys.pop("kind")](report, **keys)
        except FileNotFoundError:
            # Without single rows, the page does without the blocks that read them, and says so.
            if not (report.lacks_runs or report.is_real):
                raise
