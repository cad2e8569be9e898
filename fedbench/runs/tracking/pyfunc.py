"""The code that MLflow stores beside each model. Stored copies live on, so it uses only the public API."""

import sys
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.protos.databricks_pb2 import INVALID_PARAMETER_VALUE
from mlflow.pyfunc import PythonModel


class RefusedRowsError(MlflowException, ValueError):  # type: ignore[misc]
    """The server passes on the message of MLflow's own errors alone."""


class PyfuncDetector(PythonModel):  # type: ignore[misc]
    # `predict` is unannotated, since MLflow would make a schema that rejects real rows. This stops its warning.
    _skip_type_hint_validation = True

    def load_context(self, context: Any) -> None:
        # MLflow's own `code` folder would go first on the path, and hide an installed fedbench behind a part of it.
        installed = find_spec("fedbench")
        if installed is None or installed.origin is None:  # a folder of that name has no origin
            sys.path.append(context.artifacts["code"])
        import fedbench

        self.model = fedbench.load_model(context.artifacts["detector"])
        self.client = context.model_config["client"]

    def predict(self, context, model_input, params=None):  # type: ignore[no-untyped-def]
        client = (params or {}).get("client") or self.client
        try:
            # Beside any text, MLflow turns the numbers of an unnamed row into text too.
            reading = {"decimal": "."} if isinstance(model_input, np.ndarray) else {}
            return self.model.predict(as_rows(model_input), client, reading)
        except ValueError as error:
            message = str(error).replace("--client", "the parameter `client`")
            raise RefusedRowsError(message, INVALID_PARAMETER_VALUE) from None


def as_rows(given: Any) -> Any:
    """A table, from the arrays that MLflow makes of `instances` and `inputs`."""
    rows = _plain(given)
    if isinstance(rows, dict):
        is_one_row = not any(isinstance(values, list) for values in rows.values())
        return pd.DataFrame([rows] if is_one_row else rows)
    if isinstance(rows, list):
        # Unnamed cells are numbered, which suits only data without a header: a model keeps no order of columns.
        return pd.DataFrame(rows if all(isinstance(row, dict | list) for row in rows) else [rows])
    if isinstance(given, np.ndarray):  # a single value, which in a request must never be taken for a file's path
        raise ValueError("Give rows, not a single value.")
    return given


def _plain(value: Any) -> Any:
    """Without arrays, which MLflow wraps even around single cells."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list) else value


set_model(PyfuncDetector())
