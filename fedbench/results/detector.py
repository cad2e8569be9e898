"""A run's whole model, from prepared rows to classes, and its folder on disk."""

from dataclasses import asdict, dataclass, field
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
from fedbench.evaluation.thresholds import just_above
from fedbench.models.base import Predictor
from fedbench.models.dense import Dense, row_by_row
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
    charset: str | None = None
    delimiter: str | None = None
    rename: dict[str, str] = field(default_factory=dict)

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

    def score_new(self, frame: pd.DataFrame, client: str | None, domain: str | None) -> Scores:
        """Score one client's raw rows. Each gets the same result, to the last bit, whatever the others are."""
        k = self._place_of(client)
        x, predictor = self.encoder.transform(frame, product=row_by_row), self.predictors[k]
        logits = predictor.logits(x, row_by_row) if isinstance(predictor, Dense) else predictor.logits(x)
        who = pd.DataFrame({"client": client, "domain": domain}, frame.index[:1], dtype="category")
        return self.deciders[k].decide(logits, who.take(np.zeros(len(x), np.int64)), self.classes)

    def predictor_of(self, client: str | None) -> Predictor:
        return self.predictors[self._place_of(client)]

    def _place_of(self, client: str | None) -> int:
        return self.clients.index(client) if client and len(self.predictors) > 1 else 0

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
            "charset": self.charset,
            "delimiter": self.delimiter,
            "rename": self.rename,
            "sites": [asdict(site) for site in self.sites],
            "deciders": [decider.model_dump() for decider in self.deciders],
            "encoder": self.encoder.model_dump(),
        }
        write_json(folder / "model.json", description)

    @classmethod
    def load(cls, folder: Path) -> "Detector":
        saved = read_json(folder / "model.json")
        predictors = [load_predictor(folder / f"{k}.npz") for k in range(len(saved["deciders"]))]
        deciders = [Decider.model_validate(decider) for decider in saved["deciders"]]
        if saved["format"] == 1:
            deciders = list(map(_with_margin, deciders, predictors))
        return cls(
            Encoder.model_validate(saved["encoder"]),
            Classes(tuple(saved["classes"]["names"]), saved["classes"]["normal"]),
            tuple(saved["clients"]),
            predictors,
            deciders,
            [SiteCard(**site) for site in saved["sites"]],
            saved["optional"],
            saved["header"],
            saved["decimal"],
            saved.get("charset"),
            saved.get("delimiter"),
            saved.get("rename", {}),
        )


def _with_margin(decider: Decider, predictor: Predictor) -> Decider:
    """Format 1 put a budget's threshold one float above a score, which a network's rounding can cross."""
    if not isinstance(predictor, Dense):
        return decider
    # A round number was typed, and a score that equals it is an alarm.
    thresholds = {scope: t if t == round(t, 9) else just_above(t) for scope, t in decider.thresholds.items()}
    return decider.model_copy(update={"thresholds": thresholds})
