"""What a known layout, or a folder of unlike files, needs before it is a labelled table."""

import re

import numpy as np
import pandas as pd

from fedbench.data.columns import find_column
from fedbench.data.layouts import Layout
from fedbench.data.reading import InputTable, as_text, fold


def with_alert_label(frame: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """A row has an alert if any of the layout's alert columns is not `Normal`."""
    columns = [as_text(frame[find_column(frame.columns, name, layout.title)]) for name in layout.alerts]
    normal = np.array([column.isin([v for v in column.categories if fold(v) == "normal"]) for column in columns])
    missing = np.array([column.isna() for column in columns])
    codes = np.select([(~normal & ~missing).any(0), normal.all(0)], [0, 1], default=-1)
    return frame.assign(**{layout.label: pd.Categorical.from_codes(codes, ["Alert", "Normal"])})


def shifted_rows(frame: pd.DataFrame, label: str, layout: Layout) -> list[str]:
    clock = next((name for name in frame.columns if layout.clock and fold(name) == fold(layout.clock)), None)
    if clock is None:
        return []
    times = as_text(frame[clock])
    shifted = ~times.isin([value for value in times.categories if re.search(r"\d:\d\d", value)])
    if not shifted.any():
        return []
    classes = ", ".join(sorted(as_text(frame[label])[shifted].dropna().unique()))
    return [
        f"{shifted.sum():,} rows (classes: {classes}) have shifted columns: '{clock}' holds no time there. "
        "Their values stand under the wrong names, so a model can spot these classes by the fault alone."
    ]


def partial_columns(table: InputTable) -> list[str]:
    everywhere = set.intersection(*({fold(name) for name in columns} for columns in table.file_columns))
    return [name for name in table.frame.columns if fold(name) not in everywhere]


def unlike_files(partial: list[str]) -> list[str]:
    if not partial:
        return []
    more = f" and {len(partial) - 8} more" if len(partial) > 8 else ""
    return [f"Not every file has these columns, which count as missing elsewhere: {', '.join(partial[:8])}{more}."]
