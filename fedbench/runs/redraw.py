"""A results folder's report, drawn again."""

from pathlib import Path

from fedbench.core.errors import ReportError
from fedbench.core.plugins import describe
from fedbench.report.write import write_report
from fedbench.results.folder import staged
from fedbench.results.ledger import VIEWS
from fedbench.results.results import Results


def redraw(folder: Path) -> Results:
    Results(folder)  # which refuses any other folder, before one is made
    with staged(folder, VIEWS) as staging:
        results = Results(folder)
        try:
            write_report(results, staging)
        except OSError:
            raise
        except Exception as error:
            raise ReportError(f"The report could not be made, and nothing was changed. {describe(error)}") from error
    return results
