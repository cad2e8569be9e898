"""Time and memory at full size, outside the default test run: `python -m benchmarks.scale [training] [scoring]`.

It writes about 5 GB of temporary files and takes a few minutes.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

ROWS, FEATURES, CHUNK = 2_800_000, 78, 70_000  # CIC-IDS-2017's size, with its label 79 columns
EVENTS = 2_000_000
TRACES = """
from pathlib import Path
from fedbench.data.load import open_data
from fedbench.data.settings import Data

open_data(Path(), Data(label="Label", sites=dict(one=dict(source={path!r}, window=500))), Path())(0)
"""
CLASSES = np.array(["BENIGN", "DoS", "DDoS", "PortScan", "Bot"])
SHARES = np.array([0.8, 0.08, 0.05, 0.05, 0.02])
SCORED = 2_000_000


def write_flows(
    path: Path, rows: int, features: int, classes: np.ndarray = CLASSES, shares: np.ndarray | None = SHARES
) -> None:
    rng = np.random.default_rng(0)
    centres = rng.normal(0, 0.3, (len(classes), features))
    with path.open("wb") as file:
        for start in range(0, rows, CHUNK):
            y = rng.choice(len(classes), min(CHUNK, rows - start), p=shares)
            x = np.exp(4 + centres[y] + rng.normal(size=(len(y), features))).astype(np.int64)
            table = pd.DataFrame(x).add_prefix("f").assign(Label=classes[y])
            csv.write_csv(pa.table(table), file, csv.WriteOptions(include_header=not start, quoting_style="none"))


def measured(folder: str, *command: str) -> tuple[float, float]:
    """CPU seconds and peak gigabytes of one process."""
    environment = os.environ | {"FEDBENCH_CACHE": f"{folder}/cache"}
    process = subprocess.Popen([sys.executable, *command], stdout=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9


def scoring() -> None:
    for count in (10, 100):
        with tempfile.TemporaryDirectory() as folder:
            path, classes = Path(folder, "flows.csv"), np.array(["BENIGN", *(f"attack{k}" for k in range(1, count))])
            run = ["-m", "fedbench", "run", "rounds=2", "seeds=[0]", "--only", "fedavg_iid", "--data", str(path)]
            write_flows(path, 10_000, 20, classes, None)
            measured(folder, *run, "--label", "Label", "--jobs", "1", "--no-track", "--out", f"{folder}/out")
            predict = ["-m", "fedbench", "predict", f"{folder}/out/runs/fedavg_iid/0", str(path)]
            write_flows(path, SCORED, 20, classes, None)
            cost = measured(folder, *predict, "--out", f"{folder}/scored.csv")
            print("{:6.1f} s {:5.2f} GB ".format(*cost), f"{SCORED:,} rows of {count} classes scored", flush=True)


def training() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "flows.csv")
        run = ["-m", "fedbench", "run", "rounds=3", "seeds=[0]", "--only", "fedavg_skewed", "--data", str(path)]
        run += ["--label", "Label", "--jobs", "1", "--no-track", "--out", f"{folder}/out"]
        write_flows(path, CHUNK, FEATURES)
        measured(folder, *run)  # compiles
        for rows in (ROWS // 10, ROWS):
            write_flows(path, rows, FEATURES)
            print("{:6.1f} s {:5.2f} GB ".format(*measured(folder, *run)), f"{rows:,} rows", flush=True)
        sample = f"data.max_rows={ROWS // 10}"
        print("{:6.1f} s {:5.2f} GB ".format(*measured(folder, *run, sample)), sample, flush=True)
        write_flows(path, EVENTS, 20)
        traces = TRACES.format(path=str(path))
        print("{:6.1f} s {:5.2f} GB ".format(*measured(folder, "-c", traces)), f"{EVENTS:,} events to traces")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["training", "scoring"]:
        {"training": training, "scoring": scoring}[part]()
