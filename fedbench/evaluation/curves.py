"""Results that are read off a run's round-by-round record."""

from collections.abc import Sequence

import numpy as np

from fedbench.evaluation.metrics import NAN, Metrics, Scoped
from fedbench.evaluation.table import METRICS

Record = tuple[int, str, str, str, float]  # round, part, scope, metric, value


def to_target(history: Sequence[Record], target: float) -> Metrics:
    """What had been spent when test accuracy first reached the target; empty if it never did."""
    reached = (r for r, *key, value in history if key == ["test", "all", "accuracy"] and value >= target)
    first = next(reached, None)
    spent = {metric: value for r, part, _, metric, value in history if r == first and part == "train"}
    return {
        "rounds_to_target": NAN if first is None else float(first),
        "time_to_target": spent.get("time", NAN),
        "bytes_to_target": spent.get("bytes_up", NAN) + spent.get("bytes_down", NAN),
    }


def late_statistics(history: Sequence[Record], final: Scoped) -> Scoped:
    """Means and deviations over the second half of the rounds, since the last alone may be a lottery.

    Without rounds, the late mean is the final value.
    """
    half = max((record[0] for record in history), default=0) // 2
    late: dict[tuple[str, str], list[float]] = {}
    for round, part, scope, metric, value in history:
        if round > half and part != "validation":
            late.setdefault((scope, metric), []).append(value)
    # `results.csv` has the attack class's own metrics first.
    wanted = sorted((name for name in METRICS if METRICS[name].late), key=lambda name: not METRICS[name].binary)
    statistics: Scoped = {}
    for scope in (scope for scope in final if scope == "all" or scope.startswith("domain:")):
        for metric in (metric for metric in wanted if metric in final[scope] or (scope, metric) in late):
            values = late.get((scope, metric)) or [final[scope][metric]]
            statistics.setdefault(scope, {})[f"{metric}_late_mean"] = float(np.mean(values))
            statistics[scope][f"{metric}_late_std"] = float(np.std(values, ddof=1)) if len(values) > 1 else NAN
    return statistics
