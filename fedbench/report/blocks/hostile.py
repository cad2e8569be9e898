"""Which clients were hostile, and whose labels the check doubts."""

from fedbench.report.context import Report
from fedbench.report.registry import Parts, block


@block
def hostile_clients(report: Report, name: str) -> Parts:
    yield from ()
