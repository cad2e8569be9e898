"""The folder of one variant and seed."""

from pathlib import Path

import pandas as pd

from fedbench.core.files import FORMAT, write_json
from fedbench.data.prepare import Prepared
from fedbench.data.split import PARTS
from fedbench.runs.cache import training_key, versions
from fedbench.runs.expand import Run
from fedbench.runs.scoring import Scored


def write_run(folder: Path, run: Run, data: Prepared, scored: Scored) -> None:
    scored.detector.save(folder / "model")
    description = {
        "format": FORMAT,
        "variant": run.variant,
        "seed": run.seed,
        "held_out": run.held_out,
        "settings": run.settings.model_dump(mode="json"),
        "features": data.encoder.names,
        "classes": data.classes.names,
        "data_hash": data.card.digest,
        "synthetic": data.card.synthetic,
        "training_hash": training_key(run),
        "versions": versions(),
    }
    write_json(folder / "run.json", description)
    split = pd.DataFrame(
        {
            "row": data.meta.index,
            "part": pd.Index(PARTS)[data.meta["part"]],
            "client": pd.Index(run.partition.names)[run.partition.client],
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
