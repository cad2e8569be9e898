"""`data.split: site`: the runs that each held one site out, as one result in which every row is tested once."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from fedbench.core.arrays import Ints
from fedbench.core.classes import Classes
from fedbench.evaluation.curves import Record
from fedbench.evaluation.formulas import share
from fedbench.evaluation.metrics import Scoped, Scores, by_original_rows, measure, measure_classes
from fedbench.evaluation.site_counts import SITE
from fedbench.evaluation.table import METRICS
from fedbench.results.format import read_json, write_json
from fedbench.results.run_folder import write_tables


@dataclass(frozen=True)
class Contribution:
    """What a run adds to the study's tables."""

    metrics: Scoped
    history: list[Record]
    timings: dict[str, float]
    thresholds: pd.DataFrame | None


@dataclass(frozen=True)
class Fold:
    site: str
    result: Contribution
    y: Ints
    scores: Scores
    copies: Ints | None  # of each row, where collapsing duplicates changed the classes much


def fold_name(site: str, sites: list[str]) -> str:
    """Numbered, since two sites' names may differ only in characters that a folder's cannot have."""
    return f"without-{sites.index(site) + 1}-{re.sub(r'[^A-Za-z0-9_-]', '_', site)[:60]}"


def fold_folders(run: Path) -> list[Path]:
    return sorted(run.glob("without-*"))


def join_folds(folder: Path, folds: list[Fold], classes: Classes) -> Contribution:
    """Write the joint files beside the folds' own folders. What training spent is the mean over folds."""
    folds = sorted(folds, key=lambda fold: fold.site)
    _join_files(folder, [fold.site for fold in folds])
    y = np.concatenate([fold.y for fold in folds])
    scores = Scores(*map(np.concatenate, zip(*(fold.scores for fold in folds), strict=True)))
    means = pd.DataFrame([fold.result.metrics["all"] for fold in folds]).mean().to_dict()
    pooled = measure(y, scores, classes)
    pooled |= {name: means[name] for name in pooled if METRICS[name].needs_probabilities and np.isnan(means[name])}
    if copies := [fold.copies for fold in folds if fold.copies is not None]:
        pooled |= by_original_rows(y, scores, np.concatenate(copies), classes)
    metrics = {"all": means | pooled, **measure_classes(y, scores, classes)}
    metrics |= {scope: values for scope, values in _by_attack(folds).items() if scope not in metrics}
    for fold in folds:
        own = f"client:{fold.site}"
        metrics |= {
            scope: values for scope, values in fold.result.metrics.items() if scope == own or scope.startswith(SITE)
        }
    history = pd.DataFrame([record for fold in folds for record in fold.result.history], columns=range(5))
    curves = history.groupby([0, 1, 2, 3], sort=False, as_index=False).mean().itertuples(index=False, name=None)
    timings = pd.DataFrame([fold.result.timings for fold in folds]).mean().to_dict()
    return Contribution(metrics, list(curves), timings, _thresholds(folds))


def _by_attack(folds: list[Fold]) -> Scoped:
    """Each class's recall over all folds. That includes the input's classes, where a binary task merged them."""
    found: Scoped = {}
    for scope in (scope for scope in folds[0].result.metrics if scope.startswith("class:")):
        each = pd.DataFrame([fold.result.metrics[scope] for fold in folds])
        rows = float(each["rows"].sum())
        found[scope] = {"recall": share(float((each["recall"] * each["rows"]).round().sum()), rows), "rows": rows}
    return found


def _thresholds(folds: list[Fold]) -> pd.DataFrame | None:
    """A new member has no validation rows, so it gets the threshold that the other sites' set."""
    tables = {fold.site: fold.result.thresholds for fold in folds if fold.result.thresholds is not None}
    own = [table[table["scope"] == "all"].assign(scope=f"client:{site}") for site, table in tables.items()]
    return pd.concat(own) if own else None


def _join_files(folder: Path, sites: list[str]) -> None:
    parts = fold_folders(folder)
    described = [read_json(part / "run.json") for part in parts]
    hashes = " ".join(each["training_hash"][:12] for each in described)
    write_json(folder / "run.json", described[0] | {"held_out": sites, "training_hash": hashes})
    predictions = pd.concat(pd.read_parquet(part / "predictions.parquet") for part in parts).sort_values("row")
    split = predictions[["row", "client"]].assign(part="test")[["row", "part", "client"]]
    write_tables(folder, {"predictions": predictions, "split": split})
