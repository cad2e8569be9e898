"""Synthetic data for the known data sets, written in their layouts and read by the real reader.

They show that the software runs. Their classes are arbitrary overlapping clouds, so their
scores say nothing about the real data.
"""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from fedbench.core.seeds import generator
from fedbench.data.synthetic import flows, others, ton_iot

MARKER = ".synthetic"
Files = Mapping[str, pd.DataFrame | str]  # a table to write as CSV, or a file's text

GENERATORS: dict[str, Callable[[np.random.Generator], Files]] = {
    "ton_iot_network": ton_iot.network,
    "ton_iot_telemetry": ton_iot.telemetry,
    "ton_iot_linux": ton_iot.linux,
    "ton_iot_windows": ton_iot.windows,
    "edge_iiotset": others.edge,
    "iomt_alerts": others.alerts,
    "cicids2017": others.cicids,
    "nf_bot_iot": flows.netflow,
    "kdd99": flows.kdd,
    "iot23": flows.iot23,
}


def write_synthetic(data_set: str, root: Path) -> Path:
    folder = root / data_set
    if not is_synthetic(folder):
        folder.mkdir(parents=True, exist_ok=True)
        rng = generator(0, f"stand-in {data_set}")  # this text seeds the rows, so rewording it would change them
        for name, rows in GENERATORS[data_set](rng).items():
            text = rows if isinstance(rows, str) else rows.to_csv(index=False, lineterminator="\n")
            (folder / name).write_bytes(text.encode())
        (folder / MARKER).write_text("These rows are generated. fedbench marks every result from them.\n")
    return folder


def is_synthetic(path: Path) -> bool:
    return ((path if path.is_dir() else path.parent) / MARKER).exists()
