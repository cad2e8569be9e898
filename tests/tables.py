"""Generated tables, and short ways into the engine."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

import fedbench
from fedbench.data.load import load_dataset
from fedbench.data.prepare import prepare
from fedbench.data.settings import Data
from fedbench.models.learner import Shard

QUICK = {"rounds": 3, "seeds": [0], "partition.clients": 4}


def flows(counts=None, seed=0):
    """Overlapping classes in two numbers, a category and noise, with the class in `attack`."""
    counts = counts or {"normal": 400, "dos": 200, "scan": 100}
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(counts)), list(counts.values())))
    return pd.DataFrame(
        {
            "size": np.exp(rng.normal(4 + 1.5 * y)).round(3),
            "rate": rng.normal(2.0 * (y % 2)).round(4),
            "noise": rng.normal(size=len(y)).round(4),
            "proto": np.where(rng.random(len(y)) < 0.2 + 0.25 * y, "udp", "tcp"),
            "attack": np.array(list(counts))[y],
        }
    )


def doc_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (Path(__file__).parents[1] / "docs" / page).read_text(), re.DOTALL)


def doc_files(page):
    """The examples whose first line names a file."""
    blocks = doc_blocks(page, "(?:python|yaml)")
    return {block.split()[1]: block for block in blocks if re.match(r"# [\w/]+\.(py|yaml)\n", block)}


def dataset(frame, **settings):
    return load_dataset(frame, Data(**{"label": "attack", **settings}), Path())


def prepared(frame=None, seed=0, **settings):
    frame = flows() if frame is None else frame
    return prepare(dataset(frame, **settings), Data(**settings), seed)


def run(study="compare", overrides=None, **options):
    """`fedbench.run`, small and in this process."""
    defaults = {"data": flows(), "label": "attack", "jobs": 1, "out": "out", "track": False}
    changes = {key: value for key, value in (QUICK | (overrides or {})).items() if value is not None}
    return fedbench.run(study, changes, **defaults | options)


def predictions(results, variant, seed=0):
    return pd.read_parquet(results.folder / "runs" / variant / str(seed) / "predictions.parquet")


def shard(x, y, classes):
    return Shard(x, y, np.ones(classes, np.float32), np.zeros(classes, np.float32))


def exports(folder, rows=3000, drift=False):
    """Three sites' files. Floods raise `rate` and scans raise `fan`; `quiet` has neither.

    `north` meets its first scans in its last fifth. With `drift`, `south`'s last fifth of normal rows looks flooded.
    """
    rng, files = np.random.default_rng(0), {}
    late = np.arange(rows) >= 0.8 * rows
    for k, name in enumerate(["north", "south", "quiet"]):
        attack = rng.choice(["normal", "flood", "scan"], rows, p=[0.7, 0.15, 0.15])
        attack[(name == "quiet") | ((name == "north") & ~late & (attack == "scan"))] = "normal"
        busier = drift and name == "south" and late & (attack == "normal")
        columns = {
            "time": pd.date_range("2024-03-01", periods=rows, freq="10min").astype(str),
            "rate": rng.normal(6 * ((attack == "flood") | busier)).round(4),
            "fan": rng.normal(6 * (attack == "scan")).round(4),
            "size": rng.normal(6 * busier, size=rows).round(4),
            "attack": attack,
        }
        frame = pd.DataFrame(columns).sample(frac=1, random_state=k)
        files[name] = frame[np.roll(frame.columns, k)]
        folder.mkdir(exist_ok=True)
        files[name].to_csv(folder / f"{name}.csv", index=False)
    return files


def careless_sites(careless="careless"):
    """Four sites in one table. One labels its floods normal, and only `lone` has worms."""
    rng, tables = np.random.default_rng(0), []
    for site in (careless, "lone", "north", "south"):
        attack = np.repeat(["normal", "flood", "worm"], [200, 100, 50 if site == "lone" else 0])
        columns = {"rate": rng.normal(6 * (attack == "flood")), "fan": rng.normal(6 * (attack == "worm"))}
        tables.append(pd.DataFrame(columns).assign(site=site, attack="normal" if site == careless else attack))
    return pd.concat(tables, ignore_index=True)
