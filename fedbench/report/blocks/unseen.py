"""How much is caught of attacks that were kept out of training."""

from fedbench.report.context import Report
from fedbench.report.registry import Parts, block
from fedbench.report.unseen import unseen_table


@block
def unseen_attacks(report: Report, name: str) -> Parts:
    if table := unseen_table(report, name):
        yield table
