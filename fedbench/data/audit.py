"""Is this data fit to benchmark on? Balance, duplicates, conflicting labels and leaks."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from fedbench.core.errors import InputError, blaming
from fedbench.core.seeds import generator
from fedbench.data.dataset import NAMED, UNUSED, Dataset, duplicate_groups, label_table, name_columns
from fedbench.data.leaks import coded, leak_score
from fedbench.data.reading import InputTable, fold, read_table
from fedbench.data.settings import Data
from fedbench.data.sources import Located
from fedbench.data.split import TEST, TRAIN, stratified_split

LEAK = 0.95  # the balanced accuracy from which one column gives the label away
SUSPECT = 0.75  # enough for an identifier or a spelling, which should say nothing at all
SPELLING_GAIN = 0.1
SAMPLE = 50_000


def audit(found: Located, settings: Data) -> dict[str, Any]:
    if settings.max_rows or settings.test or settings.sites:
        raise InputError("The audit reads one whole table, so data.max_rows, data.test and data.sites do not apply.")
    table = read_table(found.table, kinds=name_columns(settings.label), **settings.reading)
    raw = read_table(found.table, raw=True, **settings.reading)
    with blaming(str(found)):
        dataset = label_table(table, settings, found)
    card, repeats = dataset.card, repetition(dataset)
    leaks, spellings = _leaks(table, raw, dataset)
    warnings = [*_balance(card.classes_before), *_of_repetition(repeats)]
    warnings += [_of_leak(name, score, name in card.dropped) for name, score in leaks.items() if name not in spellings]
    warnings += [
        f"How values are spelled in '{name}' gives the label away ({score:.1%}). fedbench merges the spellings, "
        "but other tools may not."
        for name, score in spellings.items()
    ]
    return {
        "data": card.name,
        "sha256": card.digest,
        "label": card.label,
        "rows": card.rows_read,
        "classes": card.classes_before,
        "normal": list(card.classes_before)[: dataset.classes.normal],
        "duplicate_rows": len(table.frame) - int(duplicate_groups(table.frame).max()) - 1,
        **repeats,
        "dropped": card.dropped,
        "leaks": dict(sorted((leaks | spellings).items(), key=lambda item: -item[1])),
        "spelling_leaks": list(spellings),
        "notes": card.notes,
        "warnings": warnings,
    }


def quick_warnings(dataset: Dataset) -> list[str]:
    """The audit's warnings about what a run goes on to use."""
    rows = _sampled(len(dataset.meta))
    y, frame = dataset.meta["y"].to_numpy()[rows], dataset.frame.iloc[rows]
    scores = {name: leak_score(coded(column), y, dataset.classes.normal) for name, column in frame.items()}
    leaks = [_of_leak(name, score, dropped=False) for name, score in scores.items() if score >= LEAK]
    return [*_balance(dataset.card.classes_before), *_of_repetition(repetition(dataset)), *leaks]


def repetition(dataset: Dataset) -> dict[str, float]:
    """Among the columns that are kept: repeated rows, their effect on a random split, and labels that disagree."""
    duplicate_group, y = duplicate_groups(dataset.frame), dataset.meta["y"].to_numpy()
    part = stratified_split(y, np.arange(len(y)), generator(0, "split"))
    by_group = (
        pd.DataFrame({"duplicate_group": duplicate_group, "y": y})
        .value_counts(sort=False)
        .groupby("duplicate_group")
        .agg(["max", "sum", "size"])
    )
    test = duplicate_group[part == TEST]
    return {
        "repeated_rows": len(y) - int(by_group["size"].sum()),
        "test_rows_with_twin": float(np.isin(test, duplicate_group[part == TRAIN]).sum() / max(1, len(test))),
        "conflicting_rows": int(by_group["sum"][by_group["size"] > 1].sum()),
        "accuracy_ceiling": float(by_group["max"].sum() / len(y)),
    }


def _leaks(table: InputTable, raw: InputTable, dataset: Dataset) -> tuple[dict[str, float], dict[str, float]]:
    """Each column is judged on the rows of the files that have it."""
    leaks, spellings, card = {}, {}, dataset.card
    for name in table.frame.columns.drop(card.label, errors="ignore"):
        files = [k for k, names in enumerate(table.file_columns) if fold(name) in map(fold, names)]
        meta = dataset.meta[np.isin(table.file[dataset.meta.index], files)]
        meta = meta.iloc[_sampled(len(meta), 4 * SAMPLE)]
        if meta.empty:
            continue
        y, normal, column = meta["y"].to_numpy(), dataset.classes.normal, table.frame[name].loc[meta.index]
        groupings = coded(column)
        score = leak_score(groupings, y, normal)
        if score >= (LEAK if card.dropped.get(name, UNUSED) in (UNUSED, NAMED) else SUSPECT):
            leaks[name] = round(score, 4)
        written = raw.frame[name].loc[meta.index].cat.codes.to_numpy(np.int64)
        if len(np.unique(written)) > len(np.unique(groupings[0])):
            spelled = leak_score([written], y, normal)
            if spelled >= max(SUSPECT, score + SPELLING_GAIN):
                spellings[name] = round(spelled, 4)
    return leaks, spellings


def _sampled(rows: int, most: int = SAMPLE) -> np.ndarray:
    return np.sort(generator(0, "audit").permutation(rows)[:most])


def _balance(counts: dict[str, int]) -> Iterator[str]:
    commonest = max(counts, key=lambda name: counts[name])
    if (share := counts[commonest] / sum(counts.values())) > 0.8:
        yield f"Calling every row '{commonest}' is {share:.1%} accurate, so judge by macro-F1 and recall."
    if rare := [name for name, count in counts.items() if count < 50]:
        yield f"With under 50 rows, scores are mostly chance for: {', '.join(rare[:10])}{'...' * (len(rare) > 10)}."


def _of_repetition(repeats: dict[str, float]) -> Iterator[str]:
    if repeats["test_rows_with_twin"] > 0.05:
        yield (
            f"A random split gives {repeats['test_rows_with_twin']:.1%} of test rows a duplicate in training, which "
            "flatters any model unless duplicates are collapsed."
        )
    if repeats["accuracy_ceiling"] < 0.999:
        yield (
            f"{repeats['conflicting_rows']:,} rows share their features with a row of another class, so no model "
            f"gets more than {repeats['accuracy_ceiling']:.1%} of all rows right."
        )


def _of_leak(name: str, score: float, dropped: bool) -> str:
    fate = "It is dropped." if dropped else "If it would not be known at detection time, name it in data.drop."
    return f"'{name}' alone gives the label away, with a balanced accuracy of {score:.1%}. {fate}"
