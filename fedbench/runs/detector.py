"""A run's whole model, from raw rows to classes, and its folder on disk."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from fedbench.core.arrays import Ints, Matrix
from fedbench.core.files import FORMAT, read_json, write_json
from fedbench.data.encoding import Encoder
from fedbench.data.labels import Classes
from fedbench.evaluation.metrics import Scores
from fedbench.models.kinds import Predictor
from fedbench.models.storage import load_predictor, save_predictor


@dataclass(frozen=True)
class Detector:
    encoder: Encoder
    classes: Classes
    clients: tuple[str, ...]
    predictors: list[Predictor]  # one, or one for each client
    header: bool = True  # how the training files were read, and so how new ones are
    decimal: Literal[".", ","] | None = None

    @property
    def by_client(self) -> bool:
        return len(self.predictors) > 1

    def score(self, x: Matrix, client: Ints) -> Scores:
        """Score each row as its client would."""
        if len(self.predictors) == 1:
            return Scores.of(self.predictors[0].logits(x))
        logits = np.empty((len(x), len(self.classes)))
        for k in np.unique(client):
            logits[client == k] = self.predictors[k].logits(x[client == k])
        return Scores.of(logits)

    def table(self, scores: Scores) -> pd.DataFrame:
        names = pd.Index(self.classes.names)
        return pd.DataFrame({"predicted": names[scores.predicted]}).join(
            pd.DataFrame(scores.p, columns="p_" + names)
        )

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        for k, predictor in enumerate(self.predictors):
            save_predictor(predictor, folder / f"{k}.npz")
        description = {
            "format": FORMAT,
            "classes": asdict(self.classes),
            "clients": self.clients,
            "predictors": len(self.predictors),
            "header": self.header,
            "decimal": self.decimal,
            "encoder": self.encoder.model_dump(),
        }
        write_json(folder / "model.json", description)

    @classmethod
    def load(cls, folder: Path) -> "Detector":
        saved = read_json(folder / "model.json")
        return cls(
            Encoder.model_validate(saved["encoder"]),
            Classes(tuple(saved["classes"]["names"]), saved["classes"]["normal"]),
            tuple(saved["clients"]),
            [load_predictor(folder / f"{k}.npz") for k in range(saved["predictors"])],
            saved["header"],
            saved["decimal"],
        )
