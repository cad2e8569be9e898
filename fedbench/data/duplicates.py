"""Rows with equal features."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fedbench.core.arrays import Ints, Mask
from fedbench.data.dataset import Dataset, count_labels
from fedbench.data.wording import listed

LEAST_DISTINCT = 0.05  # below this share of distinct rows, repetition is the signal
THINNED, LEAST_THINNED = 0.2, 50  # a class of at least so many rows that keeps under this share is another class now


def duplicate_groups(frame: pd.DataFrame) -> Ints:
    """A number for each row, shared by the rows with equal values."""
    numbers: Ints = pd.factorize(pd.util.hash_pandas_object(frame, index=False))[0]
    return numbers


def collapse(dataset: Dataset, by_site: bool = False) -> Dataset:
    """Keep the first of each set of equal rows, and tie together those that differ only in label or site.

    `by_site` does what each site would do with its own rows, unaware of the others'.
    """
    meta, keys = dataset.meta.copy(), ["duplicate_group", "label", "site"]
    parts = meta.groupby("site", observed=True).indices if by_site else {"": np.arange(len(meta))}
    equal, group, first = duplicate_groups(dataset.frame), np.empty(len(meta), np.int64), np.empty(len(meta), bool)
    for site, rows in parts.items():
        # Numbered by their first rows, as the groups of single rows are, so that no two sites share a number.
        group[rows] = rows[_first_of_each(equal[rows])]
        first[rows] = _is_first(meta.iloc[rows].assign(duplicate_group=group[rows]), keys)
        if (distinct := int(first[rows].sum())) < LEAST_DISTINCT * len(rows):
            where = f" of {site}" if len(parts) > 1 else ""
            dataset.card.notes.append(
                f"Only {distinct:,} of {len(rows):,} rows{where} are distinct, so repetition is the signal: duplicates "
                "are kept, and test rows have duplicates in training."
            )
            group[rows], first[rows] = rows, True
    meta["duplicate_group"] = group
    if not first.all():
        dataset.card.notes.append(f"Collapsed {np.sum(~first):,} duplicate rows, leaving {first.sum():,}.")
    if _thinned(count_labels(dataset), meta["label"][first].value_counts().to_dict()):
        meta["copies"] = meta.groupby(keys, observed=True, sort=False)["y"].transform("size").astype(np.int64)
    return replace(dataset, meta=meta) if first.all() else replace(dataset, meta=meta).take(first)


def _first_of_each(values: Ints) -> Ints:
    """For each value, where it first occurs."""
    _, firsts, which = np.unique(values, return_index=True, return_inverse=True)
    return firsts[which]


def _is_first(meta: pd.DataFrame, keys: list[str]) -> Mask:
    by_time = meta.sort_values("time", kind="stable") if "time" in meta else meta
    return np.asarray(~by_time.duplicated(keys).reindex(meta.index))


def copies_of(dataset: Dataset, rows: Ints) -> Ints | None:
    """How often each row came, where collapsing thinned a class."""
    return dataset.meta["copies"].to_numpy()[rows] if "copies" in dataset.meta else None


def thinned_classes(dataset: Dataset) -> dict[str, tuple[int, int]]:
    """The classes of a collapsed data set that lost most of their rows, with their counts before and after."""
    if "copies" not in dataset.meta:
        return {}
    return _thinned(dataset.meta.groupby("label", observed=True)["copies"].sum().to_dict(), count_labels(dataset))


def _thinned(before: dict[str, int], after: dict[str, int]) -> dict[str, tuple[int, int]]:
    return {name: (n, after[name]) for name, n in before.items() if n >= LEAST_THINNED and after[name] < THINNED * n}


def collapse_warnings(dataset: Dataset) -> list[str]:
    thinned = sorted(thinned_classes(dataset).items(), key=lambda item: item[1][1] - item[1][0])
    if not thinned:
        return []
    counts = listed(f"'{name}' from {before:,} rows to {after:,}" for name, (before, after) in thinned)
    return [
        f"Collapsing duplicates takes {counts}. Scores count each distinct row once, so one missed row can hide "
        "a flood. Read the miss rate by original rows too, or set data.duplicates=keep."
    ]
