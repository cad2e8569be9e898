"""The exported file against fedbench's own scores, in onnxruntime."""

import os
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from fedbench.core.arrays import Array, Mask
from fedbench.core.errors import InputError
from fedbench.data.reading.cells import categorical
from fedbench.evaluation.metrics import Scores
from fedbench.evaluation.thresholds import Alarms
from fedbench.results.export.convert import INSTEAD, Exportable
from fedbench.results.export.decision import thresholds_of
from fedbench.results.export.made_up import made_up_rows

TOLERANCE = 1e-4


class SelfCheck(NamedTuple):
    rows: int
    difference: float  # the largest, in any probability
    runtime: str


def self_check(content: bytes, source: Exportable) -> SelfCheck:
    rows = made_up_rows(source.detector.encoder, source.predictor)
    frame = pd.DataFrame({name: _as_read(values) for name, values in rows.items()})
    with np.errstate(over="ignore"):
        own = source.detector.score_new(frame, source.client, None)
    runtime, (p, predicted, *alarms) = _run(content, rows)
    classes = source.detector.classes
    difference = np.abs(p - own.p).max(1)
    wrong = ~(difference <= TOLERANCE)  # so that NaN is wrong too
    decided_otherwise = predicted != np.array(classes.names, object)[own.predicted]
    if alarms:
        score, alarm = alarms
        wrong |= ~(np.abs(score - Alarms.of(own, classes).score) <= TOLERANCE)
        decided_otherwise |= alarm != (own.predicted >= classes.normal)
    wrong |= decided_otherwise & ~_too_close_to_call(own, source)
    if wrong.any():
        raise _failed(
            f"in {runtime}, it differs from fedbench on {wrong.sum():,} of {len(wrong):,} made-up rows, with "
            f"probabilities up to {difference.max():.2g} apart"
        )
    return SelfCheck(len(frame), float(difference.max()), runtime)


def _as_read(values: Array) -> Array | pd.Categorical:
    if values.dtype != object:
        return values
    return categorical(np.arange(len(values)), [text.strip() or None for text in values])


def _run(content: bytes, rows: Mapping[str, Array]) -> tuple[str, list[Array]]:
    # Its official builds report to Microsoft from the moment that they load, on Linux too, unless this is set first.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # some Windows builds heed only this
    runtime, options = f"onnxruntime {onnxruntime.__version__}", onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    try:
        session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        return runtime, session.run(None, dict(rows))
    except Exception as error:  # its errors share no other base
        raise _failed(f"{runtime} could not run it ({error})") from None


def _too_close_to_call(own: Scores, source: Exportable) -> Mask:
    """Rows at their threshold, or with a second class as likely as the one that they were given."""
    classes = source.detector.classes
    rivals = np.abs(own.p - own.p[np.arange(len(own.p)), own.predicted, None]) <= TOLERANCE
    thresholds = np.array(list(thresholds_of(source.decider, classes, source.client).values()))
    if not len(thresholds):
        return np.asarray(rivals.sum(1) > 1)
    alarms = Alarms.of(own, classes)
    same_side = (np.arange(len(classes)) >= classes.normal) == (own.predicted >= classes.normal)[:, None]
    at_threshold = np.abs(alarms.score - thresholds[alarms.suspect - classes.normal]) <= TOLERANCE
    return np.asarray(at_threshold | ((rivals & same_side).sum(1) > 1))


def _failed(reason: str) -> InputError:
    return InputError(
        f"The exported model failed its check, so nothing was written: {reason}. Upgrade onnxruntime and try again. "
        f"If that does not help, it is a fault in fedbench. {INSTEAD}"
    )
