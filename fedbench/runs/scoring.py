"""A training's decision and its results on test rows. These are recomputed on every run, never cached."""

import pandas as pd

from fedbench.core.arrays import Array
from fedbench.data.prepare import Prepared
from fedbench.evaluation.curves import late_statistics, to_target
from fedbench.evaluation.metrics import NAN, Metrics, Scoped, Scores, by_original_rows, measure, measure_classes
from fedbench.evaluation.table import METRICS
from fedbench.federation.training import Training
from fedbench.models.kinds import MODELS
from fedbench.results.run_folder import Scored
from fedbench.runs.deciding import build_detector, whose
from fedbench.runs.expand import Run
from fedbench.study.settings import Settings


def score(run: Run, data: Prepared, training: Training, target_accuracy: float) -> Scored:
    detector, who = build_detector(run, data, training), whose(run, data).iloc[data.test]
    x, models = data.x[data.test], range(len(detector.predictors))
    scores, facts = detector.score(x, who), run.settings.facts
    everywhere = [scores] if len(models) == 1 else (detector.score_with(k, x, who) for k in models)
    scored = Scored(
        detector, scores, _mean([_overall(data, each) for each in everywhere]), training.history, training.timings
    )
    for name, rows in zip(run.partition.names, run.partition.members(data.test), strict=True):
        own = rows - data.test.start
        scored.add({f"client:{name}": _measure(data, scores, own)})
    scored.add(without_probabilities(run.settings, scored.metrics))
    if len(data.classes) == 2:
        # The rounds show a model before its decision or refit, a site's own model on its own rows alone, and trees
        # that stopping dropped.
        changed_later = run.settings.decision.is_fitted or run.earlier or run.settings.model.get("patience")
        comparable = not (changed_later or facts.model_per_site)
        scored.add(late_statistics(training.history if comparable else [], scored.metrics))
    if facts.federated:
        scored.add({"all": to_target(training.history, target_accuracy)})
    scored.add(training.totals)
    return scored


def without_probabilities(settings: Settings, metrics: Scoped) -> Scoped:
    """The metrics to empty, if the scores only rank rows."""
    if MODELS.build(settings.model).probabilistic or settings.decision.calibrate != "none":
        return {}
    undefined = {name: NAN for name, metric in METRICS.items() if metric.needs_probabilities}
    return {scope: undefined for scope, values in metrics.items() if "ece" in values}


def _measure(data: Prepared, scores: Scores, rows: Array | slice) -> Metrics:
    """Of some test rows. Where collapsing thinned a class, misses are also counted with each row's duplicates."""
    y, scores = data.y[data.test][rows], scores.take(rows)
    metrics = measure(y, scores, data.classes)
    if "copies" in data.meta:
        metrics |= by_original_rows(y, scores, data.meta["copies"].to_numpy()[data.test][rows], data.classes)
    return metrics


def _overall(data: Prepared, scores: Scores) -> Scoped:
    y = data.y[data.test]
    scoped = {"all": _measure(data, scores, slice(None)), **measure_classes(y, scores, data.classes)}
    scoped |= {scope: values for scope, values in _by_attack(data, scores).items() if scope not in scoped}
    for scope, rows in data.domains(data.test).items():
        scoped[scope] = measure(y[rows], scores.take(rows), data.classes)
    return scoped


def _by_attack(data: Prepared, scores: Scores) -> dict[str, Metrics]:
    """Where a binary task merged the input's classes, the share of each that is called rightly."""
    label = data.meta["label"].iloc[data.test]
    if len(label.cat.categories) == len(data.classes):
        return {}
    right = pd.Series(scores.predicted == data.y[data.test]).groupby(label.array, observed=False)
    return {
        f"class:{name}": {"recall": share, "rows": float(n)}
        for name, share, n in right.agg(["mean", "size"]).itertuples()
    }


def _mean(models: list[Scoped]) -> Scoped:
    """Each metric's mean over the models for which it is defined."""
    if len(models) == 1:
        return models[0]
    return {scope: pd.DataFrame([model[scope] for model in models]).mean().to_dict() for scope in models[0]}
