"""The code that MLflow stores beside each model. Stored copies live on, so it uses only the public API."""

from typing import Any

from mlflow.models import set_model
from mlflow.pyfunc import PythonModel

import fedbench


class PyfuncDetector(PythonModel):  # type: ignore[misc]
    # `predict` is unannotated, since MLflow would make a schema that rejects real rows. This stops its warning.
    _skip_type_hint_validation = True

    def load_context(self, context: Any) -> None:
        self.model = fedbench.load_model(context.artifacts["detector"])
        self.client = (context.model_config or {}).get("client")

    def predict(self, context, model_input, params=None):  # type: ignore[no-untyped-def]
        return self.model.predict(model_input, client=self.client)


set_model(PyfuncDetector())
