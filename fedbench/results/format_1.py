"""Format 1 stored no facts about a variant's method. They follow from the kinds that existed then."""

from collections.abc import Callable
from typing import Any

import pandas as pd

FITTED_AT_ONCE = ("logistic", "random_forest", "lightgbm", "boosted_trees", "majority")
IN_ROUNDS = ["clock", "compression", "participation", "privacy", "rounds", "train"]


def with_facts(manifest: dict[str, Any], metrics: Callable[[], pd.DataFrame]) -> dict[str, Any]:
    """The manifest as format 2 has it. `metrics` reads `results.csv`, which only a plug-in strategy needs."""
    variants = {
        name: variant
        | {
            "facts": _facts(name, variant["settings"], metrics),
            "plugins": {},
            "data": variant["data"] | {"header": variant["settings"]["data"]["header"]},
        }
        for name, variant in manifest["variants"].items()
    }
    natural = [each["settings"]["partition"] for each in variants.values() if each["facts"]["real_sites"]]
    origin = {"column": natural[0].get("column")} if natural else None
    return manifest | {"variants": variants, "notes": [], "origin": origin}


def _facts(name: str, settings: dict[str, Any], metrics: Callable[[], pd.DataFrame]) -> dict[str, Any]:
    strategy, model = settings["strategy"]["kind"], settings["model"]["kind"]
    rounds, reads = settings["rounds"], IN_ROUNDS
    if strategy == "histogram":
        rounds, reads = settings["model"]["trees"], ["clock", "participation"]
    elif strategy in ("central", "local"):
        rounds, reads = 0, _read_alone(model)
    plugged_in = ".py:" in strategy
    return {
        "federated": strategy not in ("central", "local"),
        "pooled": strategy == "central",
        "asynchronous": _took_unequal_turns(name, settings, metrics())
        if plugged_in
        else strategy in ("fedasync", "fedbuff"),
        "model_per_site": strategy == "local",
        "rounds": rounds,
        "reads": reads,
        "trivial": (strategy, model) == ("central", "majority"),
        "real_sites": settings["partition"]["kind"] in ("site", "file", "column"),
    }


def _read_alone(model: str) -> list[str]:
    if model == "logistic":
        return ["privacy", "train.backend", "train.class_weight"]
    if model in FITTED_AT_ONCE:
        return []
    train = ("backend", "batch_size", "class_weight", "epochs", "logit_adjustment", "lr", "lr_decay", "optimizer")
    return ["privacy", "rounds", *(f"train.{key}" for key in train)]


def _took_unequal_turns(name: str, settings: dict[str, Any], metrics: pd.DataFrame) -> bool:
    """A plug-in's `waits_for` was not stored. If everyone took part, only asynchrony makes the shares differ."""
    if settings["participation"] != {"fraction": 1, "dropout": 0}:
        return False
    shares = metrics[(metrics["variant"] == name) & (metrics["metric"] == "arrival_share")]
    return bool((shares.groupby("seed")["value"].nunique() > 1).any())
