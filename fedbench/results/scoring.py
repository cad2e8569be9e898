"""New rows to the tables that `predict` gives: kept columns, then the scores, then the reasons."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd
from threadpoolctl import threadpool_limits

from fedbench.core.errors import InputError
from fedbench.data.reading import fold
from fedbench.evaluation.thresholds import Alarms
from fedbench.results.detector import Detector
from fedbench.results.new_rows import NewRows
from fedbench.results.reasons import Reasons


@dataclass(frozen=True)
class RowScoring:
    detector: Detector
    rows: NewRows
    client: str | None
    reasons: Reasons | None

    def tables(self) -> Iterator[pd.DataFrame]:
        """A batch at a time. A file's warnings, and some of its errors, come after the last."""
        with threadpool_limits(1):  # threads only spin on products this small
            for frame, written in self.rows.frames(self.reasons.columns if self.reasons else []):
                yield self._table(frame, written.reset_index(drop=True))
        for warning in self.rows.warnings():
            logging.getLogger("fedbench").warning(warning)

    def _table(self, frame: pd.DataFrame, written: pd.DataFrame) -> pd.DataFrame:
        detector, site = self.detector, self.rows.site
        scores = detector.score_new(frame, self.client, site.domain if site else None)
        table = detector.table(scores)
        if detector.classes.normal and (self.client or detector.deciders[0].thresholds):
            table["score"] = Alarms.of(scores, detector.classes).score
            table["alarm"] = (scores.predicted >= detector.classes.normal).astype(int)
        if self.reasons:
            table = table.join(self.reasons.table(frame, written, scores))
        if self.rows.keep:
            table = _apart_from(written[self.rows.keep], ["row", *table.columns]).join(table)
        return table.set_axis(frame.index).reset_index(names="row")


def _apart_from(kept: pd.DataFrame, own: list[str]) -> pd.DataFrame:
    """A kept column that has the name of one of predict's own gets `input_` before it."""
    taken = set(map(fold, own))
    kept = kept.rename(columns=lambda name: f"input_{name}" if fold(name) in taken else name)
    if kept.columns.has_duplicates:
        name = kept.columns[kept.columns.duplicated()][0]
        raise InputError(f"--keep would give two columns the name '{name}'. Leave one of them out.")
    return kept
