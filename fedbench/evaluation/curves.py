"""Results that are read off a run's round-by-round record."""

from collections.abc import Sequence

from fedbench.evaluation.metrics import NAN, Metrics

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
