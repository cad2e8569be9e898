"""What is caught of an attack that a model has never seen: counts, which add up over held-out sites, then rates."""

from collections.abc import Iterable
from typing import NamedTuple

from fedbench.evaluation.formulas import NAN, share
from fedbench.evaluation.metrics import Metrics, Scoped

UNSEEN = "unseen:"  # begins the scope `unseen:ATTACK`


class AttackCounts(NamedTuple):
    """One model's alarms on one attack's test rows. Any alarm catches an attack, whatever the task."""

    attack: str
    site: str | None  # that was held out
    kept_out: bool  # whether the attack was kept from this model
    train_rows: int
    rows: int
    caught: int
    normal_rows: int
    false_alarms: int


def unseen_results(counts: Iterable[AttackCounts]) -> Scoped:
    """A scope for each attack of one variant and seed, whatever the order in which their runs finished."""
    by_attack: dict[str, list[AttackCounts]] = {}
    for each in counts:
        by_attack.setdefault(each.attack, []).append(each)
    return {UNSEEN + attack: _rates(by_attack[attack]) for attack in sorted(by_attack)}


def _rates(counts: list[AttackCounts]) -> Metrics:
    """Both shares are of the same rows: those of the splits in which the attack could be kept out."""
    unseen = [each for each in counts if each.kept_out]
    seen = [each for each in counts if not each.kept_out and each.site in {other.site for other in unseen}]
    return {
        "rows": float(sum(each.rows for each in unseen)),
        "recall": _caught(unseen),
        "seen_recall": _caught(seen) if any(each.train_rows for each in seen) else NAN,
        "false_alarm_rate": share(sum(each.false_alarms for each in unseen), sum(each.normal_rows for each in unseen)),
    }


def _caught(counts: list[AttackCounts]) -> float:
    return share(sum(each.caught for each in counts), sum(each.rows for each in counts))
