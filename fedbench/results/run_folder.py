"""The folder of one variant and seed."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import pandas as pd

from fedbench.core.classes import Classes
from fedbench.data.dataset import Card
from fedbench.data.encoding import Encoder
from fedbench.data.prepare import Prepared
from fedbench.data.split import PARTS
from fedbench.evaluation.curves import Record
from fedbench.evaluation.metrics import Scoped, Scores
from fedbench.federation.method import Facts
from fedbench.partition import Partition
from fedbench.results.detector import Detector
from fedbench.results.format import FORMAT, write_json
from fedbench.study.settings import Settings


@dataclass(frozen=True)
class Identity:
    """Which run a folder holds, and what trained it."""

    variant: str
    seed: int
    held_out: str | None
    settings: Settings
    facts: Facts
    training_hash: str
    versions: dict[str, str]


@dataclass(frozen=True)
class Scored:
    detector: Detector
    scores: Scores  # of each test row, by its own client's model
    metrics: Scoped
    history: list[Record]
    timings: dict[str, float]
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)  # further files of the run's folder

    def add(self, metrics: Scoped) -> None:
        for scope, values in metrics.items():
            self.metrics.setdefault(scope, {}).update(values)


class Described(Protocol):
    """What results say of a run's data. A consortium's coordinator knows that much, without a row."""

    @property
    def card(self) -> Card: ...
    @property
    def classes(self) -> Classes: ...
    @property
    def encoder(self) -> Encoder | None: ...


def write_model(folder: Path, run: Identity, data: Described, detector: Detector | None) -> None:
    """The files that hold nothing about single rows."""
    folder.mkdir(parents=True, exist_ok=True)
    if detector:
        detector.save(folder / "model")
    description = {
        "format": FORMAT,
        "variant": run.variant,
        "seed": run.seed,
        "held_out": run.held_out,
        "settings": run.settings.model_dump(mode="json"),
        "features": data.encoder.names if data.encoder else [],
        "classes": data.classes.names,
        "data_hash": data.card.digest,
        "synthetic": data.card.synthetic,
        "training_hash": run.training_hash,
        "versions": run.versions,
    }
    write_json(folder / "run.json", description)


def write_run(folder: Path, run: Identity, data: Prepared, partition: Partition, scored: Scored) -> None:
    write_model(folder, run, data, scored.detector)
    split = pd.DataFrame(
        {
            "row": data.meta.index,
            "part": pd.Index(PARTS)[data.meta["part"]],
            "client": pd.Index(partition.names)[partition.client],
        }
    )
    predictions = split.iloc[data.test].drop(columns="part").reset_index(drop=True)
    predictions["label"] = pd.Index(data.classes.names)[data.y[data.test]]
    predictions = predictions.join(scored.detector.table(scored.scores))
    if "domain" in data.meta:
        predictions["domain"] = data.meta["domain"].iloc[data.test].to_numpy(str)
    by_row = {"split": split, "predictions": predictions}
    write_tables(
        folder, {name: table.sort_values("row", kind="stable") for name, table in by_row.items()} | scored.tables
    )


def write_tables(folder: Path, tables: dict[str, pd.DataFrame]) -> None:
    for name, table in tables.items():
        table.to_parquet(folder / f"{name}.parquet", index=False, compression="zstd")
