"""What the page and the terminal say of a run over a network, in which each site kept its rows."""

from fedbench.report.context import Report
from fedbench.report.parts import listed, plain, plural


def real_run_notes(report: Report) -> list[str]:
    """Who took part, and a sentence for each reason why variants were left out. Nothing for a simulation."""
    if not report.is_real:
        return []
    consortium, by_reason = report.manifest["consortium"], dict[str, list[str]]()
    for variant, reason in consortium["left_out"].items():
        by_reason.setdefault(reason.removesuffix("."), []).append(variant)
    sites, masked = consortium["sites"], "on" if consortium["secure_sum"] else "off"
    notes = [
        f"This is a real run of {plural(len(sites), 'site')} ({listed(sites)}), with secure sums {masked}. "
        "Each site kept its rows, and the results come from its counts.",
        *(f"Left out {listed(variants)}: {reason}." for reason, variants in by_reason.items()),
    ]
    return [plain(note) for note in notes]
