"""A model for each client: on its own rows, and on everyone's."""

from fedbench.report.context import Report
from fedbench.report.registry import Parts, block


@block
def personal_models(report: Report, name: str) -> Parts:
    yield from ()
