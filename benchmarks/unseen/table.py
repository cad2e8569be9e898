"""The manual's table of unseen attacks: `python -m benchmarks.unseen.table [RESULTS]`.

Given a results folder of the `unseen` study, it first stores that folder's numbers here.
"""

import shutil
import sys
from pathlib import Path

import pandas as pd

from fedbench.evaluation.unseen import UNSEEN
from fedbench.results.format import write_json
from fedbench.results.results import Results

HERE = Path(__file__).parent
COLUMNS = {
    "trees, unseen": ("trees", "recall"),
    "trees, seen": ("trees", "seen_recall"),
    "FedAvg, unseen": ("fedavg", "recall"),
    "FedAvg, seen": ("fedavg", "seen_recall"),
    "autoencoder": ("autoencoder", "recall"),
}


def store(results: Results) -> None:
    """`summary.json` has only the runs with every attack, so the turns get a file of their own."""
    manifest, metrics = results.manifest, results.metrics
    digest = manifest["variants"]["trees"]["data"]["digest"]
    about = {"command": "fedbench run unseen --data ROOT", "seeds": manifest["seeds"], "data_hash": digest}
    write_json(HERE / "run.json", about)
    shutil.copyfile(results.folder / "summary.json", HERE / "summary.json")
    turns = metrics[metrics["scope"].str.startswith(UNSEEN)]
    turns = turns.assign(attack=turns["scope"].str.removeprefix(UNSEEN))
    wide = turns.pivot(index=["variant", "attack", "seed"], columns="metric", values="value")
    wide.round(6).to_csv(HERE / "attacks.csv", lineterminator="\n")


def markdown() -> str:
    stored = pd.read_csv(HERE / "attacks.csv").set_index(["variant", "attack", "seed"])
    shares = pd.DataFrame({heading: stored.loc[variant][metric] for heading, (variant, metric) in COLUMNS.items()})
    rows = [
        [attack, f"{stored.loc['trees'].loc[attack, 'rows'].mean():,.0f}", *_spread(own)]
        for attack, own in shares.groupby("attack")
    ]
    rows.append(["mean of the attacks", "", *_spread(shares.groupby("seed").mean())])
    false = 100 * stored["false_alarm_rate"].groupby(["variant", "attack"]).mean()
    ranges = [_range(false[variant]) if metric == "recall" else "" for variant, metric in COLUMNS.values()]
    rows.append(["false alarms", "", *ranges])
    lines = [f"| {' | '.join(row)} |" for row in [["attack", "test rows", *COLUMNS], *rows]]
    return "\n".join([lines[0], "|---" * (len(COLUMNS) + 2) + "|", *lines[1:]])


def _spread(by_seed: pd.DataFrame) -> list[str]:
    return [f"{100 * values.mean():.1f} ± {100 * values.std():.1f}" for _, values in by_seed.items()]


def _range(values: pd.Series) -> str:
    return " to ".join(dict.fromkeys(f"{value:.2f}" for value in (values.min(), values.max())))


if __name__ == "__main__":
    if sys.argv[1:]:
        store(Results(Path(sys.argv[1])))
    print(markdown())
