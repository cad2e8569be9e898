"""A detector as an ONNX model."""

import json
from dataclasses import dataclass
from typing import Self

import numpy as np
import onnx

from fedbench.core.errors import InputError
from fedbench.evaluation.decision import Decider
from fedbench.models.custom import Custom
from fedbench.models.dense import Dense
from fedbench.models.trees import Trees
from fedbench.results.detector import Detector
from fedbench.results.export.decision import add_outputs, calibrator_of
from fedbench.results.export.graph import Graph
from fedbench.results.export.predictors import logits

INSTEAD = "Score its rows with `fedbench predict`."
STEEPEST = 1e10  # beyond this slope, the last bits of the log-odds move a probability by 1e-4


@dataclass(frozen=True)
class Exportable:
    """What one client would use of a detector, if ONNX can hold it."""

    detector: Detector
    client: str | None
    predictor: Dense | Trees
    decider: Decider

    @classmethod
    def of(cls, detector: Detector, client: str | None) -> Self:
        k = detector.clients.index(client) if client and len(detector.predictors) > 1 else 0
        predictor = detector.predictors[k]
        if not isinstance(predictor, Dense | Trees):
            raise InputError(f"A predictor of type {type(predictor).__name__} cannot be exported. {INSTEAD}")
        _check_steps(detector.deciders[k], client)
        return cls(detector, client, predictor, detector.deciders[k])


def check_holdable(detector: Detector) -> None:
    if detector.sites:
        raise InputError(
            "A model of trace windows (data.sites) cannot be exported: it scores several rows at once, and the file "
            f"scores one at a time. {INSTEAD}"
        )
    for predictor in detector.predictors:
        if isinstance(predictor, Custom):
            module = json.loads(str(predictor.call))[0]
            raise InputError(f"The torch module '{module}' cannot be exported, since it is Python code. {INSTEAD}")


def _check_steps(decider: Decider, client: str | None) -> None:
    """Only a calibrator that an earlier fedbench fitted can have such a step."""
    calibrator = calibrator_of(decider, client)
    if calibrator and any((np.diff(p) > STEEPEST * np.diff(odds)).any() for odds, p in calibrator.steps):
        raise InputError(
            "This isotonic calibrator cannot be exported: it has a step between two scores that differ only by "
            "rounding, which no other runtime would repeat. Run the study again, which fits it without that step."
        )


def to_onnx(source: Exportable) -> onnx.ModelProto:
    encoder, classes = source.detector.encoder, source.detector.classes
    g = Graph(encoder.columns)
    add_outputs(g, logits(g, source.predictor, encoder), source.decider, classes, source.client)
    model = g.model()
    about = {"classes": classes.names, "normal": classes.names[: classes.normal], "client": source.client}
    onnx.helper.set_model_props(model, {key: json.dumps(value) for key, value in about.items()})
    return model
