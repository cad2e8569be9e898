"""The 70/10/20 split into training, validation and test rows."""

import numpy as np

from fedbench.core.arrays import Floats, Ints, Mask

PARTS = ("train", "validation", "test")
TRAIN, VALIDATION, TEST = range(3)


def sizes(count: int, with_test: bool = True) -> tuple[int, int, int]:
    """How many of `count` go to each part. Training is served first, then test, then validation."""
    test = max(round(0.2 * count), int(count >= 2)) if with_test else 0
    validation = max(round(count / (10 if with_test else 8)), int(count - test >= 2))
    return count - validation - test, validation, test


def time_split(site: Ints, time: Floats) -> Ints:
    """Each site's earliest rows train, and its latest test."""
    part = np.empty(len(site), np.int64)
    counts = np.bincount(site)
    part[np.lexsort((time, site))] = np.repeat(
        np.tile([TRAIN, VALIDATION, TEST], len(counts)), np.ravel([sizes(n) for n in counts])
    )
    return part


def split_around(test: Mask, strata: Ints, duplicate_group: Ints, rng: np.random.Generator) -> Ints:
    """Where the test rows are given, the rest go 7 to 1 to training and validation."""
    part = np.full(len(test), TEST)
    part[~test] = stratified_split(strata[~test], duplicate_group[~test], rng, with_test=False)
    return part


def stratified_split(strata: Ints, duplicate_group: Ints, rng: np.random.Generator, with_test: bool = True) -> Ints:
    """Each row's part. Duplicates move together, counted in the rarest stratum among them."""
    rarest_first = np.argsort(np.bincount(strata)[strata], kind="stable")
    _, first, group = np.unique(duplicate_group[rarest_first], return_index=True, return_inverse=True)
    stratum = strata[rarest_first][first]
    part_of_group = np.empty(len(first), np.int64)
    # One shuffle, visited class by class, so that renaming or renumbering classes moves no row.
    shuffled = rng.permutation(len(first))
    for value in np.unique(stratum):
        members = shuffled[stratum[shuffled] == value]
        part_of_group[members] = np.repeat([TRAIN, VALIDATION, TEST], sizes(len(members), with_test))
    part = np.empty(len(strata), np.int64)
    part[rarest_first] = part_of_group[group]
    return part
