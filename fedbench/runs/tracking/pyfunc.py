"""The code that MLflow stores beside each model. Stored copies live on, so it uses only the public API."""

import sys
from collections.abc import Mapping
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
        self.config = context.model_config

    def predict(self, context, model_input, params=None):  # type: ignore[no-untyped-def]
        client = (params or {}).get("client") or self.config["client"]
        try:
            # Beside any text, MLflow turns the numbers of an unnamed row into text too.
            reading = {"decimal": "."} if isinstance(model_input, np.ndarray) else {}
            return self.model.predict(as_rows(model_input, self.config["columns"]), client, reading)
        except ValueError as error:
            message = str(error).replace("--client", "the parameter `client`")
            raise RefusedRowsError(message, INVALID_PARAMETER_VALUE) from None


def as_rows(rows: Any, columns: list[str]) -> Any:
    """A table, from the arrays that MLflow makes of `instances` and `inputs`."""
    if isinstance(rows, Mapping):
        return pd.DataFrame({name: np.atleast_1d(values).tolist() for name, values in rows.items()})
    if not isinstance(rows, list | np.ndarray):
        return rows
    if all(isinstance(row, Mapping) for row in np.atleast_1d(np.asarray(rows, dtype=object))):
        return pd.DataFrame([{name: np.asarray(value).tolist() for name, value in row.items()} for row in rows])
    cells = np.atleast_2d(np.asarray(rows, dtype=object))
    return pd.DataFrame(cells.tolist(), columns=columns if cells.shape[1] == len(columns) else None)


set_model(PyfuncDetector())
