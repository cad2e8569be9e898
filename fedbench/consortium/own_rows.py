"""A site's own export: read and checked by itself, then shaped as the sites agreed."""

from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from fedbench.consortium.agreement import Agreement, Offer
from fedbench.consortium.wire import RefusalError
from fedbench.core.errors import InputError, blaming
from fedbench.data.audit import quick_warnings
from fedbench.data.columns import identifier_kind, is_text
from fedbench.data.dataset import Dataset, count_labels, label_table
from fedbench.data.duplicates import collapse
from fedbench.data.opening import name_columns, open_table
from fedbench.data.prepare import arrange
from fedbench.data.reading import as_text, fold
from fedbench.data.reading.columns import MOST_CODES
from fedbench.data.schema import Column
from fedbench.data.settings import Data
from fedbench.data.sources import locate
from fedbench.data.timeline import with_times
from fedbench.data.votes import Vote, overruled


class OwnRows:
    """Raises `InputError` for data that no study could use."""

    def __init__(self, name: str, source: Path, settings: Data) -> None:
        found = locate(source, settings.source, Path())
        self.table, settings = open_table(found.table, settings, name_columns(settings.label))
        with blaming(str(found)):
            self.labelled = label_table(self.table, settings, found, whole=False)
            _check_names_are_no_cells(self.table.frame, self.labelled.card.label, settings)
            meta = self.labelled.meta
            meta["site"] = pd.Categorical.from_codes(np.zeros(len(meta), int), [name])
            arrange(self._timed(settings), settings, seed=0)
        self.offer = self._offer(settings)

    def _offer(self, settings: Data) -> Offer:
        card, classes, meta = self.labelled.card, self.labelled.classes, self.labelled.meta
        frame = self.table.frame.drop(columns=card.label, errors="ignore").loc[meta.index]
        return Offer(
            columns=tuple(Column.of(column) for _, column in frame.items()),
            measurements=tuple(name for name, c in frame.items() if not is_text(c) and c.nunique() > MOST_CODES),
            vote=Vote.of(frame, meta["y"].to_numpy(), classes.normal, card.dropped, settings.keep),
            normal=classes.names[: classes.normal],
            attacks=classes.names[classes.normal :],
        )

    def _timed(self, settings: Data) -> Dataset:
        own = replace(self.labelled, card=deepcopy(self.labelled.card))
        return with_times(own, self.table, settings, by_sites=False)

    def as_agreed(self, agreement: Agreement, settings: Data) -> Dataset:
        dataset, labels, classes = self._timed(settings), agreement.labels, agreement.classes(settings.task)
        label = self._numbers_among(agreement)[dataset.meta["y"].to_numpy()]
        y = label if classes == labels else (label >= labels.normal).astype(np.int64)
        meta = dataset.meta.assign(label=pd.Categorical.from_codes(label, labels.names), stratum=label, y=y)
        dataset = Dataset(self._features(agreement).loc[meta.index], meta, classes, dataset.card)
        against = self.offer.vote.folded().dropped
        dataset.card.warnings += [overruled(c.name, "this site") for c in agreement.columns if fold(c.name) in against]
        dataset.card.classes_before = labels.counts(label)
        if settings.duplicates == "collapse":
            dataset = collapse(dataset)
        if len(np.unique(y)) > 1:  # and none about the classes that only other sites have
            own = dataset.meta.assign(label=dataset.meta["label"].cat.remove_unused_categories())
            dataset.card.warnings += quick_warnings(replace(dataset, meta=own), random_split=settings.split == "random")
        dataset.card.classes_after = count_labels(dataset)
        return dataset

    def _numbers_among(self, agreement: Agreement) -> np.ndarray:
        """Each own class's place. Another site's word for normal may have been chosen."""
        place = {fold(name): k for k, name in enumerate(agreement.labels.names)}
        own = [
            *(place.get(fold(name), 0) for name in self.offer.normal),
            *map(place.get, map(fold, self.offer.attacks)),
        ]
        if None in own:
            raise RefusalError("the agreement lacks one of its classes.")
        return np.array(own)

    def _features(self, agreement: Agreement) -> pd.DataFrame:
        vetoed = set(self.offer.vote.vetoed)
        allowed = {fold(column.name): column.name for column in self.offer.columns if column.name not in vetoed}
        features = {}
        for column in agreement.columns:
            if fold(column.name) not in allowed:
                raise RefusalError(f"the agreement has the column '{column.name}', which it does not offer.")
            values = self.table.frame[allowed[fold(column.name)]]
            features[column.name] = as_text(values) if column.text else values
        return pd.DataFrame(features, self.table.frame.index)


def _check_names_are_no_cells(frame: pd.DataFrame, label: str, settings: Data) -> None:
    """The names of columns and classes leave the site, so a slip that makes cells of them must not pass."""
    if label in frame and (kind := identifier_kind(frame[label])):
        raise InputError(
            f"The class column '{label}' looks like an identifier ({kind}), and its values would leave as the "
            "classes' names. Give --label the column that holds each row's class."
        )
    named = {fold(name) for name in (label, *settings.drop, *settings.keep)}
    for name, column in frame.items():
        if settings.header and fold(name) not in named and is_text(column) and name in column.cat.categories:
            raise InputError(
                f"The column '{name}' also has its name as a value, so the first line may be a row, and would leave as "
                "the columns' names. If so, set data.header=false. Otherwise name it in data.keep or data.drop."
            )
