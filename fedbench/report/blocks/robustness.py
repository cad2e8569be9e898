"""What each attack does, and what each defence stops and costs."""

from fedbench.report.context import Report
from fedbench.report.registry import Parts, block


@block
def robustness(report: Report, name: str) -> Parts:
    yield from ()
