"""A training's detector: its models, with the calibrators and thresholds that validation rows give."""

import pandas as pd

from fedbench.core.arrays import Array
from fedbench.data.prepare import Prepared
from fedbench.evaluation.decision import Decider, fit_decider
from fedbench.federation.training import Training
from fedbench.results.detector import Detector
from fedbench.runs.expand import Run


def whose(run: Run, data: Prepared) -> pd.DataFrame:
    """Each prepared row's client and, if it has one, domain."""
    client = pd.Categorical.from_codes(run.partition.client, run.partition.names)
    return data.meta.filter(["domain"]).assign(client=client)


def build_detector(run: Run, data: Prepared, training: Training) -> Detector:
    who, settings = whose(run, data), run.settings
    predictors = training.models.deployed(run.partition.names)
    # A client with a model of its own also decides alone, on its own validation rows.
    fitted_on: list[Array | slice] = [data.validation]
    if len(predictors) > 1:
        fitted_on = list(run.partition.members(data.validation))
    deciders = [
        fit_decider(
            settings.decision,
            predictor.logits(data.x[rows]),
            data.y[rows],
            who.iloc[rows],
            data.classes,
            run.seed,
        )
        if settings.decision.is_fitted
        else Decider()
        for predictor, rows in zip(predictors, fitted_on, strict=True)
    ]
    reading = data.card.header, settings.data.decimal, settings.data.charset, settings.data.delimiter
    return Detector(
        data.encoder,
        data.classes,
        run.partition.names,
        predictors,
        deciders,
        data.card.sites,
        data.card.optional,
        *reading,
        settings.data.rename,
    )
