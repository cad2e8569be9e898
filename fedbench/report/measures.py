"""The values that a table can show, by variant, scope and metric, and how each is printed."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from fedbench.core.arrays import Floats
from fedbench.evaluation.metrics import NAN
from fedbench.evaluation.site_counts import SITE
from fedbench.evaluation.table import METRICS, find_metric
from fedbench.report.parts import Number
from fedbench.results.results import Results

ValueKey = tuple[str, str, str]  # variant, scope, metric
OWN = "own"  # the scope of a mean over clients, each on its own rows


def heading(metric: str) -> str:
    return find_metric(metric).heading


def in_unit(metric: str, mean: float, sd: float = NAN) -> Number:
    style, size = find_metric(metric).unit
    return Number(mean / size, sd / size, style)


def mean_and_sd(values: Floats) -> tuple[float, float]:
    """Of the values that are defined."""
    values = values[~np.isnan(values)]
    return float(values.mean()) if len(values) else NAN, float(values.std(ddof=1)) if len(values) > 1 else NAN


def by_seed(results: Results) -> Mapping[ValueKey, Floats]:
    """Each value for every seed of the study: NaN where it is undefined or the run failed."""
    metrics = results.metrics
    clients = metrics[metrics["scope"].str.startswith("client:")]
    clients = clients[clients["metric"].isin([name for name, metric in METRICS.items() if metric.of_predictions])]
    own = clients.groupby(["variant", "seed", "metric"], as_index=False)["value"].mean()
    rows = pd.concat([metrics, own.assign(scope=OWN), results.timings.assign(scope="all")])
    wide = rows.pivot(index=["variant", "scope", "metric"], columns="seed", values="value")
    values = dict(zip(wide.index, wide.reindex(columns=results.manifest["seeds"]).to_numpy(float), strict=True))
    last_rounds = results.rounds.groupby(["variant", "seed"])[
        "round"
    ].max()  # a training may stop early, or add a refit
    for name, variant in results.manifest["variants"].items():
        if (accuracy := values.get((name, "all", "accuracy"))) is not None:
            values[name, "all", "error_rate"] = 1 - accuracy
        if (up := values.get((name, "all", "bytes_up"))) is not None:
            values[name, "all", "bytes_total"] = up + values[name, "all", "bytes_down"]
            rounds = [last_rounds.get((name, seed), variant["facts"]["rounds"]) for seed in results.manifest["seeds"]]
            values[name, "all", "bytes_up_per_round"] = up / np.minimum(rounds, variant["facts"]["rounds"])
    for name, scope, metric in list(values):
        if metric == "tp" and not scope.startswith(SITE):
            with np.errstate(invalid="ignore"):  # a client may have no test rows
                anomalies = values[name, scope, "tp"] + values[name, scope, "fn"]
                values[name, scope, "anomaly_share"] = anomalies / values[name, scope, "rows"]
    return values
