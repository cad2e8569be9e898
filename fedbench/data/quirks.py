"""What a known layout needs before it is a labelled table."""

import re

import numpy as np
import pandas as pd

from fedbench.data.columns import find_column
from fedbench.data.labels import BLANK
from fedbench.data.layouts import Layout
from fedbench.data.reading import as_text, fold
from fedbench.data.settings import Data


def with_layout_label(frame: pd.DataFrame, layout: Layout | None, settings: Data) -> pd.DataFrame:
    """The table with its layout's label complete, unless the user has said what the label or its blanks are."""
    if layout and layout.alerts and settings.label is None:
        return _with_alert_label(frame, layout)
    if layout and layout.blank_is_normal and fold(settings.label or layout.label) == fold(layout.label):
        return frame if BLANK in map(fold, [*settings.normal, *settings.classes]) else _with_benign(frame, layout)
    return frame


def _with_benign(frame: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """A row without a label is benign only if the coarser label says so."""
    label, coarse = (find_column(frame.columns, name, layout.title) for name in (layout.label, layout.restating[0]))
    labels, verdicts = as_text(frame[label]), as_text(frame[coarse])
    benign = verdicts.isin([value for value in verdicts.categories if fold(value) == "benign"])
    name = next((value for value in labels.categories if fold(value) == "benign"), "Benign")
    labels = labels.set_categories(sorted({*labels.categories, name}))
    labels[labels.isna() & benign] = name
    return frame.assign(**{label: labels})


def _with_alert_label(frame: pd.DataFrame, layout: Layout) -> pd.DataFrame:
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
