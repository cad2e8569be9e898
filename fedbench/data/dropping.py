"""Why each column that is no feature is left out."""

import numpy as np
import pandas as pd

from fedbench.core.arrays import Ints, Mask
from fedbench.core.classes import Classes
from fedbench.data.columns import LABEL_WORDS, find_column, identifier_kind, is_text, restates, short_ports, words
from fedbench.data.labels import BLANK
from fedbench.data.layouts import Layout
from fedbench.data.reading import fold
from fedbench.data.reading.folders import path_pattern
from fedbench.data.renaming import renamed_columns
from fedbench.data.settings import Data

NAMED, UNUSED = "named in data.drop", "not used with this data set"  # dropped by choice, not for a fault
RESTATES, COMES_WITH = "restates the label", "comes with the label"
OF_THE_LABEL = (RESTATES, COMES_WITH)
LEAST_MARKED = 10  # rows; a rarer flag can match a class by chance


def unusable(
    frame: pd.DataFrame,
    label: str,
    y: Ints,
    classes: Classes,
    settings: Data,
    layout: Layout | None,
    reserved: dict[str, str],
) -> dict[str, str]:
    """Column to reason. `frame` has all columns but the label."""
    kept = {find_column(frame.columns, name, "data.keep") for name in settings.keep}
    named = {find_column(frame.columns, name, "data.drop") for name in settings.drop}
    label_forms = {fold(name) for name in (layout.label, *layout.restating, *layout.alerts)} if layout else set()
    label_forms |= set(map(fold, one_hot_labels(frame, y, classes)))
    unused = {fold(name) for name in layout.unused} if layout else set()
    kinds = dict.fromkeys(map(fold, short_ports(frame)), "port")
    in_path = renamed_columns(path_pattern(settings.path or "")[1], settings.rename, "data.path")
    kinds |= dict.fromkeys(map(fold, in_path), "part of the file's path")

    def reason(name: str, column: pd.Series) -> str | None:
        if name in reserved:
            return reserved[name]
        if name in named:
            return NAMED
        if name in kept:
            return None
        kind = None if settings.identifiers == "keep" else kinds.get(fold(name)) or identifier_kind(column)
        if kind and not (kind == "port" and settings.identifiers == "keep_ports"):
            return kind
        if fold(name) in unused:
            return UNUSED
        if fold(name) in label_forms or restates(column, y, classes.normal):
            return RESTATES
        if comes_with_label(column, label, y, classes):
            return COMES_WITH
        return None

    reasons = {name: reason(name, column) for name, column in frame.items()}
    return {name: why for name, why in reasons.items() if why}


def comes_with_label(column: pd.Series, label: str, y: Ints, classes: Classes) -> bool:
    """Whether what wrote the label wrote this too, as Suricata's `alert.signature_id` beside `alert.category`."""
    name, parent = str(column.name), label.rpartition(".")[0]
    if len(words(label)) > 1 and words(label)[:1] == words(name)[:1] == ["alert"]:
        return True
    sibling = bool(parent) and name.startswith(f"{parent}.")
    if sibling and {*LABEL_WORDS, "alert", "threat", "rule"}.intersection(words(parent)):
        return True
    if BLANK in classes.names:
        return _same(column.isna().to_numpy(), y == classes.names.index(BLANK))
    return sibling and _same(column.isna().to_numpy(), y < classes.normal)


def _same(ours: Mask, theirs: Mask) -> bool:
    return bool(ours.any() and not ours.all() and np.array_equal(ours, theirs))


def one_hot_labels(frame: pd.DataFrame, y: Ints, classes: Classes) -> list[str]:
    """Flags that spell out the label: named after the class that they mark, or each marking one class exactly.

    Or, where they are finer than the label, such that every attack row has just one of them and no normal row any.
    """
    sizes, attack = np.bincount(y), y >= classes.normal
    named, exact, of_attacks = [], {}, {}
    for name, column in frame.items():
        on = flag(column)
        if on is None:
            continue
        hits = np.bincount(y[on], minlength=len(sizes))
        errors = sizes + hits.sum() - 2 * hits  # if it is taken to mark each class
        best = int(errors.argmin())
        if errors[best] <= 0.02 * sizes[best] and _mentions(name, classes.names[best]):
            named.append(name)
        if errors[best] == 0 and sizes[best] >= LEAST_MARKED:
            exact[name] = best
        if attack[on].all():
            of_attacks[name] = np.flatnonzero(on)
    several = list(exact) if len(set(exact.values())) > 1 else []
    return [*named, *several, *(_one_for_each(attack, of_attacks) if classes.normal else [])]


def _one_for_each(attack: Mask, flags: dict[str, Ints]) -> list[str]:
    """Those of `flags`, given by their rows, that mark each attack once. A rare honest flag may mark some again."""
    marks = np.zeros(len(attack), np.int16)
    for rows in flags.values():
        marks[rows] += 1
    if 2 * np.sum(marks == 1) <= attack.sum():
        return []
    needed = [name for name, rows in flags.items() if (marks[rows] == 1).any()]
    stems = [words(name)[:1] for name in needed]  # only its name tells KDD's `land` from the dummy `is_land`
    others = sorted(set(flags) - set(needed), key=lambda name: (words(name)[:1] not in stems, name))
    chosen, marked = [], np.zeros(len(attack), bool)
    for name in [*needed, *others]:
        if not marked[flags[name]].any():
            chosen.append(name)
            marked[flags[name]] = True
    return chosen if np.array_equal(marked, attack) else []


def flag(column: pd.Series) -> Mask | None:
    """Where a column of 0 and 1, or of no and yes, is set."""
    if is_text(column):
        answers = {fold(value) for value in column.cat.categories[:3]}
        if not (answers <= {"0", "1"} or answers <= {"no", "yes"} or answers <= {"f", "t"} or answers <= {"n", "y"}):
            return None
        on = column.isin([value for value in column.cat.categories if fold(value) in ("1", "yes", "t", "y")])
    elif (column.to_numpy()[:1000] > 1).any() or column.max() != 1 or ((column != 1) & (column.abs() > 0)).any():
        return None
    else:
        on = column == 1
    return on.to_numpy() if on.any() else None


def _mentions(column: str, name: str) -> bool:
    letters = "".join(words(name))
    return any(map(str.isalpha, letters)) and letters in "".join(words(column))
