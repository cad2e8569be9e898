"""A training's results on test rows. This is recomputed on every run, and never cached."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fedbench.data.prepare import Prepared
from fedbench.evaluation.metrics import Scoped, Scores, measure, measure_classes
from fedbench.federation.plan import Training
from fedbench.runs.detector import Detector
from fedbench.runs.expand import Run


@dataclass(frozen=True)
class Scored:
    detector: Detector
    scores: Scores  # of each test row, by its own client's model
    metrics: Scoped


def score(run: Run, data: Prepared, training: Training) -> Scored:
    reading = run.settings.data.header, run.settings.data.decimal
    detector = Detector(data.encoder, data.classes, run.partition.names, training.predictors, *reading)
    x, y, client = data.x[data.test], data.y[data.test], run.partition.client[data.test]
    scores = detector.score(x, client)
    if len(training.predictors) == 1:
        metrics = _overall(data, scores)
    else:
        everywhere = (detector.score(x, np.full_like(client, k)) for k in range(len(training.predictors)))
        metrics = _mean([_overall(data, each) for each in everywhere])
    for name, rows in zip(run.partition.names, run.partition.members(data.test), strict=True):
        own = rows - data.test.start
        metrics[f"client:{name}"] = measure(y[own], scores.take(own), data.classes)
    for scope, totals in training.totals.items():
        metrics[scope] |= totals
    return Scored(detector, scores, metrics)


def _overall(data: Prepared, scores: Scores) -> Scoped:
    y = data.y[data.test]
    return {"all": measure(y, scores, data.classes), **measure_classes(y, scores, data.classes)}


def _mean(models: list[Scoped]) -> Scoped:
    """Each metric's mean over the models for which it is defined."""
    return {scope: pd.DataFrame([model[scope] for model in models]).mean().to_dict() for scope in models[0]}
