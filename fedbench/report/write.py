"""The report of a results folder."""

from fedbench.results.results import Results


def write_report(results: Results) -> None:
    """Write `report.html`, `tables/` and `figures/` beside the result files."""
    from fedbench.report.page import write_page  # Matplotlib is slow to import

    write_page(results)
