"""The report of a results folder."""

from pathlib import Path

from fedbench.results.results import Results


def write_report(results: Results, folder: Path | None = None) -> None:
    """Write `report.html`, `tables/` and `figures/` in `folder`, by default beside the result files."""
    from fedbench.report.page import write_page  # Matplotlib is slow to import

    write_page(results, folder or results.folder)
