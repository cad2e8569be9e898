"""The files of a results folder."""

import subprocess
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from fedbench.data.prepare import Prepared
from fedbench.evaluation.claims import Verdict
from fedbench.evaluation.table import METRICS
from fedbench.evaluation.unseen import AttackCounts, unseen_results
from fedbench.federation.method import Facts
from fedbench.partition import Partition
from fedbench.results.detector import Detector
from fedbench.results.folds import Contribution, Fold, fold_name, join_folds
from fedbench.results.format import FORMAT, MANIFEST, write_json
from fedbench.results.rerun import store_plugins
from fedbench.results.run_folder import Described, Identity, Scored, write_model, write_run
from fedbench.results.stored import run_path
from fedbench.results.sweep import write_sweep
from fedbench.study.layers import Header
from fedbench.study.paper import against_paper
from fedbench.study.study import Study
from fedbench.study.surprises import surprises

COLUMNS = {
    "results": ["scope", "metric", "value"],
    "rounds": ["round", "part", "scope", "metric", "value"],
    "timings": ["metric", "value"],
}
RunKey = tuple[str, int]  # variant, seed


class Writer:
    """Takes runs in any order, and writes the tables in the study's."""

    def __init__(
        self, folder: Path, study: Study, tuning: dict[str, Any] | None = None, consortium: dict[str, Any] | None = None
    ) -> None:
        self.folder, self.study, self.tuning, self.consortium = folder, study, tuning, consortium
        self.results: dict[RunKey, Contribution] = {}
        self.folds: dict[RunKey, list[Fold]] = {}
        self.unseen: dict[RunKey, list[AttackCounts]] = {}
        self.facts: dict[str, Facts] = {}
        self.failures: dict[RunKey, str] = {}

    def add(self, run: Identity, data: Prepared, partition: Partition, scored: Scored) -> None:
        key, self.facts[run.variant] = (run.variant, run.seed), run.facts
        result = Contribution(scored.metrics, scored.history, scored.timings, scored.tables.pop("thresholds", None))
        if run.held_out is None:
            write_run(self._folder(key), run, data, partition, scored)
            self.results[key] = result
        else:
            name = fold_name(run.held_out, list(data.meta["site"].cat.categories))
            write_run(self._folder(key) / name, run, data, partition, scored)
            copies = data.meta["copies"].to_numpy()[data.test] if "copies" in data.meta else None
            self.folds.setdefault(key, []).append(Fold(run.held_out, result, data.y[data.test], scored.scores, copies))

    def add_counted(self, run: Identity, data: Described, detector: Detector | None, result: Contribution) -> None:
        """A run whose rows stayed at its sites."""
        key, self.facts[run.variant] = (run.variant, run.seed), run.facts
        write_model(self._folder(key), run, data, detector)
        self.results[key] = result

    def add_unseen(self, variant: str, seed: int, counts: list[AttackCounts]) -> None:
        self.unseen.setdefault((variant, seed), []).extend(counts)

    def _folder(self, key: RunKey) -> Path:
        return run_path(self.folder, *key)

    def finish(self, data: Mapping[str, Described]) -> None:
        """`data` has the first seed's rows of each variant that ran, in the study's order."""
        for key, folds in self.folds.items():
            if key not in self.failures:
                self.results[key] = join_folds(self._folder(key), folds, data[key[0]].classes)
        for key, counts in self.unseen.items():
            if key in self.failures:  # a turn can fail after the variant's own run has finished
                self.results.pop(key, None)
            else:
                self.results[key].metrics.update(unseen_results(counts))
        order = [(variant, seed) for variant in data for seed in self.study.seeds]
        paper = against_paper(self.study, [each.card for each in data.values()])
        tables = _tables({key: self.results[key] for key in order if key in self.results})
        for name, table in tables.items():
            write_table(self.folder / f"{name}.csv", table)
        write_sweep(self.folder, list(data), self.study.sweep)
        write_conclusions(self.folder, tables["results"], self.study.header, paper)
        manifest = {
            "format": FORMAT,
            **self.study.header.model_dump(mode="json"),
            "paper": paper,
            "notes": surprises(self.study),
            "origin": origin_of(self.study),
            "tuning": self.tuning,
            "commit": git_commit(),
            "variants": {name: self._describe(name, each) for name, each in data.items()},
            "failures": [
                {"variant": v, "seed": s, "reason": self.failures[v, s]} for v, s in order if (v, s) in self.failures
            ],
        }
        if self.study.dataset is not None:
            manifest["dataset"] = self.study.dataset
        if self.consortium:
            manifest["consortium"] = self.consortium
        write_json(self.folder / MANIFEST, manifest)

    def _describe(self, variant: str, data: Described) -> dict[str, Any]:
        settings = self.study.variants[variant]
        title = self.study.titles.get(variant)
        return ({"title": title} if title else {}) | {
            "settings": settings.model_dump(mode="json"),
            "facts": settings.stored_facts(self.facts.get(variant)),
            "data": asdict(data.card),
            "classes": asdict(data.classes),
            "plugins": store_plugins(self.folder, settings),
        }


def origin_of(study: Study) -> dict[str, Any] | None:
    return asdict(study.origin) if study.origin else None


def write_table(path: Path, table: pd.DataFrame) -> None:
    table.to_csv(path, index=False, lineterminator="\n")


def write_conclusions(folder: Path, results: pd.DataFrame, header: Header, paper: dict[str, Any] | None) -> None:
    """`claims.csv` and `summary.json`, which follow from `results.csv`."""
    values = results.set_index(["variant", "seed", "scope", "metric"])["value"].to_dict()
    comparable = paper and paper["comparable"]
    rows = [
        (claim.says, claim.published if comparable else None, *claim.judge(values, header.seeds))
        for claim in header.claims
    ]
    write_table(folder / "claims.csv", pd.DataFrame(rows, columns=["claim", "published", *Verdict._fields]))
    write_json(folder / "summary.json", summary(results))


def _tables(results: dict[RunKey, Contribution]) -> dict[str, pd.DataFrame]:
    rows: dict[str, list[Any]] = {name: [] for name in COLUMNS}
    for key, result in results.items():
        rows["results"] += [
            (*key, scope, *item) for scope, metrics in result.metrics.items() for item in metrics.items()
        ]
        rows["rounds"] += [(*key, *record) for record in result.history]
        rows["timings"] += [(*key, *item) for item in result.timings.items()]
    tables = {
        name: pd.DataFrame(rows[name], columns=["variant", "seed", *columns]).astype({"value": float})
        for name, columns in COLUMNS.items()
    }
    if thresholds := {key: result.thresholds for key, result in results.items() if result.thresholds is not None}:
        tables["thresholds"] = pd.concat(thresholds, names=["variant", "seed"]).reset_index(level=[0, 1])
    return tables


def git_commit() -> str | None:
    """The commit of the project in which the command runs, if it is one."""
    try:
        done = subprocess.run(["git", "rev-parse", "HEAD"], capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return done.stdout.strip()


def summary(results: pd.DataFrame) -> dict[str, dict[str, float]]:
    headlines = [name for name, metric in METRICS.items() if metric.headline]
    overall = results[(results["scope"] == "all") & results["metric"].isin(headlines)]
    means = overall.groupby(["variant", "metric"], sort=False)["value"].mean().round(6)
    return {name: means[name].dropna().to_dict() for name in overall["variant"].unique()}
