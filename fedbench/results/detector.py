"""A run's whole model, from prepared rows to classes, and its folder on disk."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from fedbench.core.arrays import Matrix
from fedbench.core.classes import Classes
from fedbench.data.dataset import SiteCard
from fedbench.data.encoding import Encoder
from fedbench.evaluation.decision import Decider
from fedbench.evaluation.metrics import Scores
from fedbench.models.base import Predictor
from fedbench.results.format import FORMAT, read_json, write_json
from fedbench.results.predictors import load_predictor, save_predictor


@dataclass(frozen=True)
class Detector:
    encoder: Encoder
    classes: Classes
    clients: tuple[str, ...]
    predictors: list[Predictor]  # one, or one for each client
    deciders: list[Decider]  # one for each predictor
    sites: list[SiteCard]  # for a model of traces, how each client's rows become them
    optional: list[str]  # columns that some training files lacked, and so may new ones
    header: bool  # how the training files were read, and so how new ones are unless they show otherwise
    decimal: Literal[".", ","] | None

    @property
    def by_client(self) -> bool:
        return len(self.predictors) > 1 or self.deciders[0].by_group

    def score_with(self, k: int, x: Matrix, who: pd.DataFrame) -> Scores:
        return self.deciders[k].decide(self.predictors[k].logits(x), who, self.classes)

    def score(self, x: Matrix, who: pd.DataFrame) -> Scores:
        """Score each row as its client would."""
        if len(self.predictors) == 1:
            return self.score_with(0, x, who)
        logits, p = np.empty((2, len(x), len(self.classes)))
        predicted = np.empty(len(x), np.int64)
        for name, rows in who.groupby("client", observed=True).indices.items():
            logits[rows], p[rows], predicted[rows] = self.score_with(self.clients.index(name), x[rows], who.iloc[rows])
        return Scores(logits, p, predicted)

    def table(self, scores: Scores) -> pd.DataFrame:
        names = pd.Index(self.classes.names)
        return pd.DataFrame({"predicted": names[scores.predicted]}).join(pd.DataFrame(scores.p, columns="p_" + names))

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        for k, predictor in enumerate(self.predictors):
            save_predictor(predictor, folder / f"{k}.npz")
        description = {
            "format": FORMAT,
            "classes": asdict(self.classes),
            "clients": self.clients,
            "optional": self.optional,
            "header": self.header,
            "decimal": self.decimal,
            "sites": [asdict(site) for site in self.sites],
            "deciders": [decider.model_dump() for decider in self.deciders],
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
            [load_predictor(folder / f"{k}.npz") for k in range(len(saved["deciders"]))],
            [Decider.model_validate(decider) for decider in saved["deciders"]],
            [SiteCard(**site) for site in saved["sites"]],
            saved["optional"],
            saved["header"],
            saved["decimal"],
        )
