"""Every metric, a row each. Results, claims, tuning, the terminal and the report know a metric only from here."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from fedbench.core.classes import Classes
from fedbench.evaluation import formulas
from fedbench.evaluation.tally import Tally


class Unit(NamedTuple):
    """How a value is printed: divided by `size`, in the format `style`."""

    style: str
    size: float = 1


PLAIN, WHOLE, TENTHS, MEGABYTES = Unit(".3f"), Unit(",.0f"), Unit(",.1f"), Unit(",.2f", 1e6)


@dataclass(frozen=True)
class Metric:
    """One row of `METRICS`.

    Attributes:
        name: In `results.csv`, claims, `tune.objective` and the report's layouts.
        heading: In the report's tables and on its axes.
        formula: Its value from the summed counts of some rows, or NaN where it is undefined. With one, the metric is
            measured in every scope. Without one, whatever measures it adds it to a run's results.
        unit: How the report prints it.
        better: Whether `higher` or `lower` values are better, if either is.
        binary: It is measured only where one attack class stands against one normal class.
        needs_probabilities: It is left empty for a model whose scores are no probabilities.
        curve: `rounds.csv` has it for validation and test rows.
        tunable: It can be `tune.objective`. That needs `better`, and trials are pruned only if it has a curve.
        late: A binary task also gets its mean and deviation over the second half of the rounds.
        headline: It is in `summary.json` and in the report's comparison.
        short: With this shorter heading, the terminal's table has it too.
    """

    name: str
    heading: str
    formula: Callable[[Tally, Classes], float] | None = None
    unit: Unit = PLAIN
    better: Literal["higher", "lower"] | None = None
    binary: bool = False
    needs_probabilities: bool = False
    curve: bool = False
    tunable: bool = False
    late: bool = False
    headline: bool = False
    short: str = ""

    def __post_init__(self) -> None:
        if self.tunable and self.better is None:
            raise ValueError(f"The metric {self.name} is tunable, so it must say which values are better.")

    @property
    def of_predictions(self) -> bool:
        """Whether it judges a model's answers on some rows, unlike traffic or skew."""
        return self.formula is not None or self.curve


def _table(*rows: Metric) -> dict[str, Metric]:
    return {metric.name: metric for row in rows for metric in (row, *_late_statistics(row))}


def _late_statistics(metric: Metric) -> Iterator[Metric]:
    if metric.late:
        yield Metric(f"{metric.name}_late_mean", f"{metric.heading}, late mean", unit=metric.unit)
        yield Metric(f"{metric.name}_late_std", f"{metric.heading}, late deviation", unit=metric.unit)


# What `results.csv` can hold. Stored files and the terminal's columns follow this order.
# fmt: off
METRICS: dict[str, Metric] = _table(
    # Predictions
    Metric("accuracy", "Accuracy", formulas.accuracy,
           better="higher", curve=True, tunable=True, headline=True, short="accuracy"),
    Metric("balanced_accuracy", "Balanced accuracy", formulas.balanced_accuracy,
           better="higher", curve=True, tunable=True),
    Metric("macro_f1", "Macro-F1", formulas.macro_f1,
           better="higher", curve=True, tunable=True, headline=True, short="macro-F1"),
    Metric("weighted_precision", "Weighted precision", formulas.weighted_precision, better="higher"),
    Metric("weighted_recall", "Weighted recall", formulas.accuracy, better="higher"),
    Metric("log_loss", "Log loss", formulas.log_loss,
           better="lower", needs_probabilities=True, curve=True, tunable=True),
    Metric("brier", "Brier score", formulas.brier,
           better="lower", needs_probabilities=True, curve=True, tunable=True, late=True),
    Metric("ece", "ECE", formulas.ece,
           better="lower", needs_probabilities=True, curve=True, tunable=True, late=True, headline=True),
    Metric("f1", "F1", formulas.f1, better="higher", binary=True, curve=True, tunable=True, late=True),
    Metric("recall", "Recall", formulas.recall, better="higher", binary=True, curve=True, late=True),
    Metric("precision", "Precision", formulas.precision, better="higher", binary=True),
    Metric("auc", "AUC", better="higher", curve=True, tunable=True, headline=True, short="AUC"),
    Metric("false_alarm_rate", "False-alarm rate", formulas.false_alarm_rate,
           better="lower", headline=True, short="false alarms"),
    Metric("miss_rate", "Miss rate", formulas.miss_rate, better="lower", headline=True, short="misses"),
    Metric("original_miss_rate", "Miss rate by original rows", better="lower", short="misses by original rows"),
    Metric("seen_recall", "Caught when trained on", better="higher"),
    Metric("rows", "Rows", formulas.rows, WHOLE),
    Metric("tn", "True negatives", lambda counts, _: counts.confusion[0, 0], WHOLE, binary=True),
    Metric("fp", "False positives", lambda counts, _: counts.confusion[0, 1], WHOLE, binary=True),
    Metric("fn", "False negatives", lambda counts, _: counts.confusion[1, 0], WHOLE, binary=True),
    Metric("tp", "True positives", lambda counts, _: counts.confusion[1, 1], WHOLE, binary=True),
    # Training
    Metric("time", "Virtual time (s)", unit=TENTHS, better="lower"),
    Metric("bytes_up", "Up (MB)", unit=MEGABYTES, better="lower"),
    Metric("bytes_down", "Down (MB)", unit=MEGABYTES, better="lower"),
    Metric("round_trips", "Round trips", unit=WHOLE, better="lower"),
    Metric("arrival_share", "Share of arrivals"),
    Metric("rounds_to_target", "Rounds to target", unit=TENTHS, better="lower"),
    Metric("time_to_target", "Virtual time to target (s)", unit=TENTHS, better="lower"),
    Metric("bytes_to_target", "Traffic to target (MB)", unit=MEGABYTES, better="lower"),
    Metric("weight_shift", "Weight shift", unit=TENTHS, late=True),
    # Privacy
    Metric("epsilon", "ε spent", better="lower"),
    Metric("noise_multiplier", "Noise multiplier"),
    Metric("sample_rate", "Sample rate"),
    Metric("steps", "Steps"),
    Metric("membership_auc", "Membership AUC", better="lower"),
    Metric("membership_tpr", "Members found at 1% false positives", better="lower"),
    # Hostile clients
    Metric("hostile", "Hostile clients", unit=WHOLE),
    Metric("target_miss_rate", "Miss rate of the targeted attacks", better="lower"),
    Metric("replies_set_aside", "Replies set aside", unit=WHOLE, better="lower"),
    Metric("attacks_skipped", "Attacks skipped", unit=WHOLE),
    Metric("rounds_skipped", "Rounds skipped", unit=WHOLE, better="lower"),
    Metric("doubted", "Clients with doubted labels", unit=WHOLE),
    Metric("labels_checked", "Share of labels checked"),
    # Alarms
    Metric("threshold", "Threshold"),
    Metric("days", "Days of test traffic"),
    Metric("false_alarms_per_day", "False alarms a day", better="lower"),
    # A real site's own counts
    Metric("train_rows", "Training rows", unit=WHOLE),
    Metric("validation_tn", "True negatives on validation rows", unit=WHOLE),
    Metric("validation_fp", "False positives on validation rows", unit=WHOLE),
    Metric("validation_fn", "False negatives on validation rows", unit=WHOLE),
    Metric("validation_tp", "True positives on validation rows", unit=WHOLE),
    # Partitions
    Metric("jsd", "Feature JSD (bits)"),
    Metric("label_jsd", "Label JSD (bits)"),
    Metric("cost", "Routing cost (Mbit)", unit=Unit(".4f"), better="lower"),
)
# fmt: on

# What the report also shows. `results.csv` lacks these, so no claim can name them.
REPORT_ONLY: dict[str, Metric] = _table(
    Metric("loss", "Training loss"),
    Metric("train_seconds", "Training (s)", unit=TENTHS),
    Metric("train_cpu_seconds", "Training (CPU s)", unit=TENTHS),
    Metric("inference_ms_per_row", "Inference (ms a row)", unit=Unit(".5f")),
    Metric("error_rate", "Error rate"),
    Metric("anomaly_share", "Share of anomalies"),
    Metric("bytes_total", "Total traffic (MB)", unit=MEGABYTES),
    Metric("bytes_up_per_round", "Up a round (MB)", unit=Unit(",.3f", 1e6)),
)


def find_metric(name: str) -> Metric:
    """Its row. Stored results may hold a metric that has none here, which then goes by its name."""
    return METRICS.get(name) or REPORT_ONLY.get(name) or Metric(name, name)
