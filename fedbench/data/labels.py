"""What each label means: a class, normal traffic, or no label at all. Classes are numbered with the normal first."""

import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from fedbench.core.arrays import Ints
from fedbench.core.classes import Classes
from fedbench.core.errors import InputError, suggest
from fedbench.data.reading import fold, tidy
from fedbench.data.reading.cells import categorical
from fedbench.data.settings import Data
from fedbench.data.unlike import by_site
from fedbench.data.wording import listed

NORMAL_NAMES = ("normal", "benign", "benigntraffic", "benign traffic", "benign_final", "normal.", "0", "no",
                "none", "legitimate", "legit", "clean", "natural", "non-attack", "no attack")  # fmt: skip
# What tools write until someone labels a row, such as CICFlowMeter's `No Label` and `NeedManualLabel`.
PLACEHOLDER = r"(no|needs?(manual)?|missing)label|(un|not(yet)?|tobe)label?led|tbd|todo"
BLANK = "(missing)"
MAX_CLASSES = 200


def _key(name: str) -> str:
    return {"false": "0", "true": "1"}.get(fold(name), fold(name))  # as the reader spells them


def matching(pattern: str, names: Iterable[str]) -> list[str]:
    """The label of exactly this name, or else those that fit it, with `*` for any text and `?` for one character."""
    found = {fold(name): name for name in names}
    if _key(pattern) in found:
        return [found[_key(pattern)]]
    form = re.compile(re.sub(r"(\\\*)+", ".*", re.escape(fold(pattern))).replace(r"\?", "."))
    return [name for key, name in found.items() if form.fullmatch(key) and name != BLANK]


def labelled_rows(
    meta: pd.DataFrame, column: str, settings: Data, notes: list[str], whole: bool = True
) -> pd.DataFrame:
    """The rows that have a class, with it in `label`. `notes` counts the others, by `site`.

    They must have every label of `data.classes` only if they are the `whole` of the data and no test file follows.
    """
    labels = _with_blanks(meta["label"].array, column, settings)
    names = labels.remove_unused_categories().categories.tolist()
    for pattern in settings.classes:
        if not matching(pattern, names):
            problem = f"data.classes names '{pattern}', which fits no label in the column '{column}'."
            if whole and not settings.test:
                raise InputError(f"{problem} {suggest(pattern, names)}")
            notes.append(problem)
    named = set(map(_key, [*settings.normal, *settings.classes]))
    placeholders = [name for name in names if _is_placeholder(name) and fold(name) not in named]
    new = _new_names(names, settings.classes) | dict.fromkeys(placeholders)
    unwanted = [name for name in names if new[name] is None and name not in placeholders]
    reasons = {
        f"with no value in '{column}'": labels.isna(),
        f"as unlabelled, since '{column}' says {listed(placeholders, quoted=True)}": labels.isin(placeholders),
        "that data.classes maps to null": labels.isin(unwanted),
    }
    for why, rows in reasons.items():
        if rows.any():
            notes.append(f"Left out {rows.sum():,} rows {why}{by_site(meta['site'], rows)}.")
    labels = categorical(labels.codes, [new.get(name) for name in labels.categories])
    return meta.assign(label=labels)[labels.notna()]


def _is_placeholder(name: str) -> bool:
    return bool(re.fullmatch(PLACEHOLDER, re.sub(r"[\W_]", "", fold(name))))


def _new_names(names: list[str], classes: Mapping[str, str | None]) -> dict[str, str | None]:
    """Each label's class. An entry with its exact name wins, and then the first pattern that fits."""
    present = set(map(fold, names))
    mapped: dict[str, str | None] = {}
    for pattern in sorted(classes, key=lambda pattern: _key(pattern) not in present):
        mapped = dict.fromkeys(matching(pattern, names), classes[pattern]) | mapped
    spelling = {_key(new): tidy(new) for new in mapped.values() if new}
    spelling |= {fold(name): name for name in names if name not in mapped}
    return {name: name for name in names} | {old: spelling[_key(new)] if new else None for old, new in mapped.items()}


def _with_blanks(labels: pd.Categorical, column: str, settings: Data) -> pd.Categorical:
    """Some data sets leave the class of normal rows empty, and dropping those would leave only attacks."""
    if BLANK in map(fold, [*settings.normal, *settings.classes]):
        return labels.set_categories(sorted({*labels.categories, BLANK})).fillna(BLANK)
    names = [*labels.categories, *filter(None, settings.classes.values())]
    if not settings.normal and labels.isna().mean() > 0.05 and set(NORMAL_NAMES).isdisjoint(map(fold, names)):
        raise InputError(
            f"{labels.isna().sum():,} rows have no value in '{column}', and no class has a usual name for normal. "
            f"If those rows are the normal ones, give --normal '{BLANK}'. Otherwise name the normal class."
        )
    return labels


def normal_names(names: Sequence[str], column: str, settings: Data) -> list[str]:
    """Those that `data.normal` names or fits. Without it, they are found by their usual names."""
    for pattern in settings.normal:
        if not matching(pattern, names):
            after = ", once data.classes is applied" if settings.classes else ""
            raise InputError(
                f"The normal class '{pattern}' is not in the column '{column}'{after}. {suggest(pattern, names)}"
            )
    given = {name for pattern in settings.normal for name in matching(pattern, names)}
    return [name for name in names if name in given or (not given and fold(name) in NORMAL_NAMES)]


def one_word_for_normal(meta: pd.DataFrame, normal: list[str]) -> str | None:
    """The name for all normal rows, if the normal labels are only different sites' words for one class.

    A site that uses two of them means a difference, and so does a file that holds one kind of traffic alone.
    """
    if len(normal) < 2:
        return None
    present = meta.groupby(["site", "label"], observed=False).size().unstack() > 0
    mixed = present[present.sum(axis=1) > 1]
    if present[normal].sum(axis=1).max() > 1 or not all(fold(n) in NORMAL_NAMES or mixed[n].any() for n in normal):
        return None
    return min(normal, key=lambda name: (*NORMAL_NAMES, fold(name)).index(fold(name)))


def check_class_count(names: Sequence[str], column: str, least: int) -> None:
    if len(names) < least:
        raise InputError(
            f"The label column '{column}' holds {'only ' + repr(names[0]) if names else 'no values'}. "
            "A detector needs at least two classes: check --label, or add files with the other classes."
        )
    if len(names) > MAX_CLASSES:
        raise InputError(
            f"The label column '{column}' has {len(names):,} different values, and the limit is {MAX_CLASSES} "
            "classes. Give --label the column that holds each row's class, or group them with data.classes."
        )


def number_classes(labels: pd.Categorical, normal: Sequence[str]) -> tuple[Ints, Classes]:
    labels = labels.remove_unused_categories()
    names = sorted(labels.categories, key=lambda name: (name not in normal, fold(name)))
    return labels.reorder_categories(names).codes.astype(np.int64), Classes(tuple(names), len(normal))
