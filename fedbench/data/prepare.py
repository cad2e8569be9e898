"""One seed's view of a data set: split first, then encoded with what the training rows show."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from fedbench.core.arrays import Ints, Matrix
from fedbench.core.classes import Classes
from fedbench.core.errors import InputError
from fedbench.core.seeds import generator
from fedbench.data.dataset import Card, Dataset
from fedbench.data.duplicates import copies_of
from fedbench.data.encoding import Encoder, fit_encoder
from fedbench.data.settings import EACH, Data
from fedbench.data.split import PARTS, TEST, TRAIN, VALIDATION, split_around, stratified_split, time_split
from fedbench.data.unseen import without_unseen
from fedbench.data.wording import once_each

# From a data set and its training rows: the encoder, and why it leaves out what it does.
Fit = Callable[[Dataset, Ints, Data], tuple[Encoder, dict[str, str]]]


@dataclass(frozen=True)
class Prepared:
    """Training rows, then validation rows, then test rows, so that each part is a slice."""

    x: Matrix
    meta: pd.DataFrame  # the data set's, with each row's `part`, and with `data.unseen`, whether it is `unseen`
    classes: Classes
    encoder: Encoder
    card: Card

    @cached_property
    def y(self) -> Ints:
        return np.array(self.meta["y"], np.int64)

    def rows(self, part: int) -> slice:
        start, stop = np.searchsorted(self.meta["part"], [part, part + 1])
        return slice(int(start), int(stop))

    def domains(self, rows: slice) -> dict[str, Ints]:
        """Each domain's scope, with the positions of its rows within `rows`."""
        if "domain" not in self.meta:
            return {}
        domain = self.meta["domain"].array[rows]
        return {f"domain:{name}": np.flatnonzero(domain == name) for name in domain.categories}

    @cached_property
    def train(self) -> slice:
        return self.rows(TRAIN)

    @cached_property
    def validation(self) -> slice:
        return self.rows(VALIDATION)

    @cached_property
    def test(self) -> slice:
        return self.rows(TEST)


def held_out_sites(dataset: Dataset, settings: Data) -> list[str | None]:
    """One entry for each split of a seed."""
    if settings.split != "site":
        return [None]
    sites: list[str | None] = sorted(dataset.meta["site"].unique())
    if len(sites) < 2:
        raise InputError(f"{dataset.card.name} has one site, so data.split=site would leave none to train on.")
    return sites


def split_rows(meta: pd.DataFrame, settings: Data, seed: int, held_out: str | None = None) -> Ints:
    """Each row's part. Under the federated protocol each real site splits its own rows."""
    if settings.protocol != "federated":
        return _parts(meta, settings, seed, held_out)
    part = np.empty(len(meta), np.int64)
    for rows in meta.groupby("site", observed=True).indices.values():
        part[rows] = _parts(meta.iloc[rows], settings, seed, held_out)
    return part


def _parts(meta: pd.DataFrame, settings: Data, seed: int, held_out: str | None) -> Ints:
    strata, duplicate_group, rng = (
        meta["stratum"].to_numpy(),
        meta["duplicate_group"].to_numpy(),
        generator(seed, "split"),
    )
    if settings.split == "time":
        return time_split(meta["site"].cat.codes.to_numpy(np.int64), meta["time"].to_numpy())
    if held_out is not None or "test" in meta:
        return split_around(
            np.asarray(meta["test"] if held_out is None else meta["site"] == held_out), strata, duplicate_group, rng
        )
    return stratified_split(strata, duplicate_group, rng)


def fit_pooled(dataset: Dataset, rows: Ints, settings: Data) -> tuple[Encoder, dict[str, str]]:
    return fit_encoder(dataset.frame, rows, dataset.meta["y"].to_numpy()[rows], settings, copies_of(dataset, rows))


def prepare(
    dataset: Dataset, settings: Data, seed: int, held_out: str | None = None, fit: Fit = fit_pooled
) -> Prepared:
    order, meta, card = arrange(dataset, settings, seed, held_out)
    encoder, dropped = fit(replace(dataset, card=card), order[meta["part"].to_numpy() == TRAIN], settings)
    card.dropped = card.dropped | dropped
    return Prepared(encoder.transform(dataset.frame, order), meta, dataset.classes, encoder, card)


def arrange(
    dataset: Dataset, settings: Data, seed: int, held_out: str | None = None
) -> tuple[Ints, pd.DataFrame, Card]:
    """The positions of the rows in use, part by part, with their `meta` and a card of this split's own."""
    part, y = split_rows(dataset.meta, settings, seed, held_out), dataset.meta["y"].to_numpy()
    if len(np.unique(part)) < len(PARTS):
        raise InputError(
            f"{dataset.card.name}: {len(part)} usable rows are too few to split into training, validation "
            "and test rows. At least one class needs three."
        )
    order = np.argsort(part, kind="stable")
    meta = dataset.meta.assign(part=part).iloc[order]
    card = replace(dataset.card, notes=once_each([*dataset.card.notes, *([] if held_out else _rare_classes(meta))]))
    if settings.unseen and settings.unseen != EACH:
        used, meta, notes = without_unseen(dataset, meta, settings)
        order, card.notes = order[used], card.notes + notes
    if settings.train_on == "normal":
        if not dataset.classes.normal:
            raise InputError("data.train_on=normal needs the normal class. Name it with --normal.")
        used = (part[order] != TRAIN) | (y[order] < dataset.classes.normal)
        card.notes.append(f"Training uses normal rows only, which leaves out {np.sum(~used):,} attack rows.")
        order, meta = order[used], meta[used]
    return order, meta, card


def _rare_classes(meta: pd.DataFrame) -> list[str]:
    notes = []
    for name, row in meta.groupby(["label", "part"], observed=False).size().unstack().iterrows():
        lacks = " or ".join(PARTS[part] for part in row.index[row == 0])
        rows = "1 row" if row.sum() == 1 else f"{row.sum():,} rows"
        if lacks:
            cause = "is too rare to split" if row.sum() < len(PARTS) else "is missing from part of the split"
            notes.append(f"The class '{name}' {cause} ({rows}): it has no {lacks} rows.")
    return notes
