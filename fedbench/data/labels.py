"""A label column as class numbers, with the normal classes first."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fedbench.core.arrays import Ints
from fedbench.core.classes import Classes
from fedbench.core.errors import InputError, suggest
from fedbench.data.reading import fold

NORMAL_NAMES = ("normal", "benign", "benigntraffic", "benign traffic", "benign_final", "normal.", "0", "no",
                "none", "legitimate", "legit", "clean", "natural", "non-attack", "no attack")  # fmt: skip
BLANK = "(missing)"
MAX_CLASSES = 200


def number_classes(labels: pd.Categorical, column: str, normal: Sequence[str], least: int = 2) -> tuple[Ints, Classes]:
    """`normal` names the normal classes; without it they are found by their usual names."""
    labels = labels.remove_unused_categories()
    found = {fold(name): name for name in labels.categories}
    if len(found) < least:
        raise InputError(
            f"The label column '{column}' holds {'only ' + repr(*found.values()) if found else 'no values'}. "
            "A detector needs at least two classes: check --label, or add files with the other classes."
        )
    if len(found) > MAX_CLASSES:
        raise InputError(
            f"The label column '{column}' has {len(found):,} different values, and the limit is "
            f"{MAX_CLASSES} classes. Give --label the column that holds each row's class."
        )
    first = _normal_keys(found, column, normal)
    names = [found[key] for key in sorted(found, key=lambda key: (key not in first, key))]
    return labels.reorder_categories(names).codes.astype(np.int64), Classes(tuple(names), len(first))


def _normal_keys(found: dict[str, str], column: str, normal: Sequence[str]) -> set[str]:
    # The reader spells true and false as 1 and 0.
    keys = {{"false": "0", "true": "1"}.get(fold(name), fold(name)): name for name in normal}
    for key, name in keys.items():
        if key not in found:
            raise InputError(
                f"The normal class '{name}' is not in the column '{column}'. {suggest(name, found.values())}"
            )
    normal_keys = set(keys) or set(found).intersection(NORMAL_NAMES)
    if len(normal_keys) == len(found) > 1:
        raise InputError(f"Every class of the column '{column}' counts as normal. Give --normal just those that are.")
    return normal_keys


def with_blanks(labels: pd.Categorical, column: str, normal: Sequence[str]) -> pd.Categorical:
    """Some data sets leave the class of normal rows empty, and dropping those would leave only attacks."""
    if BLANK in map(fold, normal):
        return labels.set_categories(sorted({*labels.categories, BLANK})).fillna(BLANK)
    if not normal and labels.isna().mean() > 0.05 and not set(NORMAL_NAMES).intersection(map(fold, labels.categories)):
        raise InputError(
            f"{labels.isna().sum():,} rows have no value in '{column}', and no class has a usual name for normal. "
            f"If those rows are the normal ones, give --normal '{BLANK}'. Otherwise name the normal class."
        )
    return labels
