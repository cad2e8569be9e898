"""Exported files in onnxruntime, beside `predict`."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from fedbench import load_model
from fedbench.core.classes import BINARY
from fedbench.data.encoding import Encoder
from fedbench.evaluation.decision import Decider
from fedbench.results.detector import Detector
from fedbench.results.export.command import export_run

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def run_onnx(path, rows):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(str(path), options)
    types = {"tensor(string)": object, "tensor(double)": float}
    given = {each.name: np.array(rows[each.name], types[each.type]) for each in session.get_inputs()}
    return dict(zip([each.name for each in session.get_outputs()], session.run(None, given), strict=True))


def exported(run, rows, client=None):
    export_run(Path(run), Path("model.onnx"), client)
    return run_onnx("model.onnx", rows)


def assert_as_predict(run, rows, client=None):
    found, expected = exported(run, rows, client), load_model(run).predict(pd.DataFrame(rows), client)
    np.testing.assert_allclose(found["probabilities"], expected.filter(regex="^p_"), rtol=0, atol=1e-9)
    assert found["predicted"].tolist() == expected["predicted"].tolist()
    if "alarm" in expected:
        np.testing.assert_allclose(found["score"], expected["score"], rtol=0, atol=1e-9)
        assert found["alarm"].tolist() == expected["alarm"].tolist()
    return found


def saved(features, predictor, classes=BINARY, decider=None, sites=(), **encoder):
    """A run's folder with nothing but this model."""
    parts = Encoder(features=tuple(features), **encoder), classes, ("A", "B"), [predictor], [decider or Decider()]
    Detector(*parts, list(sites), [], True, None).save(Path("run/model"))
    return "run"
