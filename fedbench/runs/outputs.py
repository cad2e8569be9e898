"""The files of a results folder."""

import subprocess
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from fedbench.core.files import FORMAT, MANIFEST, write_json
from fedbench.data.prepare import Prepared
from fedbench.data.split import PARTS
from fedbench.evaluation.claims import Verdict
from fedbench.federation.plan import Training
from fedbench.runs.cache import training_key, versions
from fedbench.runs.expand import Run
from fedbench.runs.paper import against_paper
from fedbench.runs.scoring import Scored
from fedbench.runs.study import Study

COLUMNS = {
    "results": ["scope", "metric", "value"],
    "rounds": ["round", "part", "scope", "metric", "value"],
    "timings": ["metric", "value"],
}
HEADLINE = ("accuracy", "macro_f1", "auc", "false_alarm_rate", "miss_rate", "ece")


class Outputs:
    """Takes runs in any order, and writes the tables in the study's."""

    def __init__(self, folder: Path, study: Study) -> None:
        self.folder, self.study = folder, study
        self.rows: dict[tuple[str, int], dict[str, list[Any]]] = {}
        self.thresholds: dict[tuple[str, int], pd.DataFrame] = {}
        self.failures: dict[tuple[str, int], str] = {}

    def add(self, run: Run, data: Prepared, training: Training, scored: Scored) -> None:
        write_run(self.folder / "runs" / run.variant / str(run.seed), run, data, scored)
        if "thresholds" in scored.tables:
            self.thresholds[run.variant, run.seed] = scored.tables["thresholds"]
        self.rows[run.variant, run.seed] = {
            "results": [(scope, *item) for scope, metrics in scored.metrics.items() for item in metrics.items()],
            "rounds": training.history,
            "timings": list(training.timings.items()),
        }

    def finish(self, runs: list[Run]) -> None:
        order = [(run.variant, run.seed) for run in runs]
        first = {run.variant: run for run in reversed(runs)}
        paper = against_paper(self.study, [run.shared.open().card for run in first.values()])
        tables = {name: self._table(name, order) for name in COLUMNS}
        tables["claims"] = self._claims(tables["results"], bool(paper and paper["comparable"]))
        if self.thresholds:
            ordered = {key: self.thresholds[key] for key in order if key in self.thresholds}
            tables["thresholds"] = pd.concat(ordered, names=["variant", "seed"]).reset_index(level=[0, 1])
        for name, table in tables.items():
            table.to_csv(self.folder / f"{name}.csv", index=False, lineterminator="\n")
        write_json(self.folder / "summary.json", summary(tables["results"]))
        manifest = {
            "format": FORMAT,
            **self.study.header.model_dump(mode="json"),
            "paper": paper,
            "commit": git_commit(),
            "variants": {name: _describe(first[name]) for name in self.study.variants},
            "failures": [
                {"variant": key[0], "seed": key[1], "reason": self.failures[key]}
                for key in order
                if key in self.failures
            ],
        }
        write_json(self.folder / MANIFEST, manifest)

    def _claims(self, results: pd.DataFrame, published: bool) -> pd.DataFrame:
        values = results.set_index(["variant", "seed", "scope", "metric"])["value"].to_dict()
        rows = [
            (claim.says, claim.published if published else None, *claim.judge(values, self.study.seeds))
            for claim in self.study.header.claims
        ]
        return pd.DataFrame(rows, columns=["claim", "published", *Verdict._fields])

    def _table(self, name: str, order: list[tuple[str, int]]) -> pd.DataFrame:
        rows = [(*key, *row) for key in order if key in self.rows for row in self.rows[key][name]]
        return pd.DataFrame(rows, columns=["variant", "seed", *COLUMNS[name]]).astype({"value": float})


def git_commit() -> str | None:
    """The commit of the project in which the command runs, if it is one."""
    try:
        done = subprocess.run(["git", "rev-parse", "HEAD"], capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return done.stdout.strip()


def _describe(run: Run) -> dict[str, Any]:
    data = run.shared.open()
    return {
        "settings": run.settings.model_dump(mode="json"),
        "data": asdict(data.card),
        "classes": asdict(data.classes),
    }


def summary(results: pd.DataFrame) -> dict[str, dict[str, float]]:
    overall = results[(results["scope"] == "all") & results["metric"].isin(HEADLINE)]
    means = overall.groupby(["variant", "metric"], sort=False)["value"].mean().round(6)
    return {name: means[name].dropna().to_dict() for name in overall["variant"].unique()}


def write_run(folder: Path, run: Run, data: Prepared, scored: Scored) -> None:
    scored.detector.save(folder / "model")
    description = {
        "format": FORMAT,
        "variant": run.variant,
        "seed": run.seed,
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
    tables = {
        "split": split.sort_values("row"),
        "predictions": predictions.sort_values("row"),
    } | scored.tables
    tables.pop("thresholds", None)  # they are in thresholds.csv
    for name, table in tables.items():
        table.to_parquet(folder / f"{name}.parquet", index=False, compression="zstd")
