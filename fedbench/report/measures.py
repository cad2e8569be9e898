"""The values that a table can show, by variant, scope and metric, and how each is printed."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fedbench.core.arrays import Floats
from fedbench.evaluation.metrics import NAN
from fedbench.evaluation.names import LABELS
from fedbench.report.parts import Number
from fedbench.results.results import Results

Key = tuple[str, str, str]  # variant, scope, metric
OWN = "own"  # the scope of a mean over clients, each on its own rows


class Unit(NamedTuple):
    label: str
    style: str = ".3f"
    size: float = 1  # in the unit of the result files


UNITS = {name: Unit(label) for name, label in LABELS.items()} | {
    **{name: Unit(LABELS[name], ",.0f") for name in ("rows", "tn", "fp", "fn", "tp", "round_trips")},
    **{name: Unit(LABELS[name], ",.1f") for name in ("time", "time_to_target", "rounds_to_target")},
    **{name: Unit(label, ",.1f") for name, label in LABELS.items() if name.startswith("weight_shift")},
    "error_rate": Unit("Error rate"),
    "anomaly_share": Unit("Share of anomalies"),
    "loss": Unit("Training loss"),
    "cost": Unit(LABELS["cost"], ".4f"),
    "bytes_up": Unit("Up (MB)", ",.2f", 1e6),
    "bytes_down": Unit("Down (MB)", ",.2f", 1e6),
    "bytes_total": Unit("Total traffic (MB)", ",.2f", 1e6),
    "bytes_up_per_round": Unit("Up a round (MB)", ",.3f", 1e6),
    "bytes_to_target": Unit("Traffic to target (MB)", ",.2f", 1e6),
    "train_seconds": Unit("Training (s)", ",.1f"),
    "train_cpu_seconds": Unit("Training (CPU s)", ",.1f"),
    "inference_ms_per_row": Unit("Inference (ms a row)", ".5f"),
}


def unit(metric: str) -> Unit:
    return UNITS.get(metric, Unit(metric))


def in_unit(metric: str, mean: float, sd: float = NAN) -> Number:
    _, style, size = unit(metric)
    return Number(mean / size, sd / size, style)


def mean_and_sd(values: Floats) -> tuple[float, float]:
    """Of the values that are defined."""
    values = values[~np.isnan(values)]
    return float(values.mean()) if len(values) else NAN, float(values.std(ddof=1)) if len(values) > 1 else NAN


def by_seed(results: Results) -> Mapping[Key, Floats]:
    """Each value for every seed of the study: NaN where it is undefined or the run failed."""
    metrics = results.metrics
    clients = metrics[metrics["scope"].str.startswith("client:")]
    clients = clients[~clients["metric"].isin(["jsd", "label_jsd"])]  # these describe rows, not a client's model
    own = clients.groupby(["variant", "seed", "metric"], as_index=False)["value"].mean()
    rows = pd.concat([metrics, own.assign(scope=OWN), results.timings.assign(scope="all")])
    wide = rows.pivot(index=["variant", "scope", "metric"], columns="seed", values="value")
    values = dict(zip(wide.index, wide.reindex(columns=results.manifest["seeds"]).to_numpy(float), strict=True))
    for name, variant in results.manifest["variants"].items():
        if (accuracy := values.get((name, "all", "accuracy"))) is not None:
            values[name, "all", "error_rate"] = 1 - accuracy
        if (up := values.get((name, "all", "bytes_up"))) is not None:
            values[name, "all", "bytes_total"] = up + values[name, "all", "bytes_down"]
            values[name, "all", "bytes_up_per_round"] = up / _rounds(variant["settings"])
    for name, scope, metric in list(values):
        if metric == "tp":
            with np.errstate(invalid="ignore"):  # a client may have no test rows
                anomalies = values[name, scope, "tp"] + values[name, scope, "fn"]
                values[name, scope, "anomaly_share"] = anomalies / values[name, scope, "rows"]
    return values


def _rounds(settings: dict[str, Any]) -> int:
    return int(settings["model"]["trees"] if settings["strategy"]["kind"] == "histogram" else settings["rounds"])
