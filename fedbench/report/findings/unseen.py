"""Whether attacks are caught that were never trained on."""

import numpy as np

from fedbench.report.context import Report
from fedbench.report.parts import joined
from fedbench.report.unseen import measured_attacks, rate

MOST_VARIANTS = 3  # that the answer names


def caught_unseen(report: Report) -> list[str]:
    """Only where the variants kept out the same attacks, or their means could not be compared."""
    measured = measured_attacks(report)
    if len({(report.variants[name].test_rows, *attacks) for name, attacks in measured.items()}) != 1:
        return []
    attacks = next(iter(measured.values()))
    ranked = sorted(measured, key=lambda name: -_mean(report, name, attacks, "recall"))
    shares = joined([_share(report, name, attacks) for name in ranked[:MOST_VARIANTS]])
    if len(ranked) > MOST_VARIANTS:
        shares += f", the best of {len(ranked):,} variants"
    if len(attacks) == 1:
        return [f"the share caught of {attacks[0]}, which was kept out of training, is {shares}."]
    best = {attack: max(rate(report, name, attack, "recall").mean for name in ranked) for attack in attacks}
    hardest = min(best, key=best.__getitem__)
    return [
        f"the share caught of an attack that was kept out of training, as a mean over {len(attacks):,} attacks, "
        f"is {shares}.",
        f"the hardest is {hardest}, of which no variant catches more than {best[hardest]:.1%}.",
    ]


def _share(report: Report, variant: str, attacks: list[str]) -> str:
    """False alarms go with it, since a model that raises more of them catches more."""
    unseen, seen, false = (
        _mean(report, variant, attacks, key) for key in ("recall", "seen_recall", "false_alarm_rate")
    )
    asides = [] if np.isnan(seen) else [f"{seen:.1%} once trained on"]
    asides += [] if np.isnan(false) else [f"{false:.2%} false alarms"]
    return f"{unseen:.1%} for {report.label(variant)}" + (f" ({', '.join(asides)})" if asides else "")


def _mean(report: Report, variant: str, attacks: list[str], metric: str) -> float:
    """Each attack weighs the same. It is NaN if any lacks the metric, so that two means are never of other attacks."""
    return float(np.mean([rate(report, variant, attack, metric).mean for attack in attacks]))
