"""Which defence has the best worst case."""

from math import isfinite

from fedbench.report.context import Report
from fedbench.report.defences import Defence, attacks_of, defences, quality
from fedbench.report.descriptions import skew_label
from fedbench.report.findings.baseline import against_baseline
from fedbench.report.parts import joined, plural

MOST_PARTITIONS = 3  # that the answer names


def best_defence(report: Report) -> list[str]:
    """Among those that met every attack, from the fewest hostile clients. Nothing unless there is a choice."""
    boards = [[row for row in rows if row.hostile] for rows in defences(report).values()]
    if not (attacked := [row for rows in boards for row in rows]) or report.main_metric != "macro_f1":
        return []
    hostile = min(row.hostile for row in attacked)
    attacks = attacks_of(row for row in attacked if row.hostile == hostile)
    contests = [[row for row in rows if row.hostile == hostile and len(row.under) == len(attacks)] for rows in boards]
    winners = [max(rows, key=lambda row: row.floor(report)) for rows in contests if len(rows) > 1]
    if not (winners := [row for row in winners if isfinite(row.floor(report))][:MOST_PARTITIONS]):
        return []
    under = f"the worst of {len(attacks):,} attacks" if len(attacks) > 1 else attacks[0]
    lead = (
        f"with {plural(hostile, 'hostile client')}, the best macro-F1 (out of 100) under {under} is "
        f"{joined([_result(report, row) for row in winners])}."
    )
    return [lead, *_targets(report, winners), *against_baseline(report)]


def _result(report: Report, row: Defence) -> str:
    clean = quality(report, row.fedavg) if row.fedavg else float("nan")
    beside = f"; FedAvg with no attacker has {100 * clean:.1f}" if isfinite(clean) else ""
    return f"{100 * row.floor(report):.1f} for {row.name} ({skew_label(next(iter(row.under.values())))}{beside})"


def _targets(report: Report, winners: list[Defence]) -> list[str]:
    """A backdoor leaves macro-F1 as it is, so the best defence may not stop it."""
    rates = [(report.number(v.name, "target_miss_rate").mean, name) for row in winners for name, v in row.under.items()]
    if not (rates := [(rate, attack) for rate, attack in rates if isfinite(rate)]):
        return []
    rate, attack = max(rates)
    return [f"even so, under {attack} up to {rate:.0%} of the targeted rows pass as normal."]
