"""The 70/10/20 split into training, validation and test rows."""

import numpy as np

from fedbench.core.arrays import Ints

PARTS = ("train", "validation", "test")
TRAIN, VALIDATION, TEST = range(3)


def sizes(count: int) -> tuple[int, int, int]:
    """How many of `count` go to each part. Training is served first, then test, then validation."""
    test = max(round(0.2 * count), int(count >= 2))
    validation = max(round(0.1 * count), int(count >= 3))
    return count - validation - test, validation, test


def stratified_split(strata: Ints, twin: Ints, rng: np.random.Generator) -> Ints:
    """Each row's part. Twins move together, counted in the rarest stratum among them."""
    rarest_first = np.argsort(np.bincount(strata)[strata], kind="stable")
    _, first, group = np.unique(twin[rarest_first], return_index=True, return_inverse=True)
    stratum = strata[rarest_first][first]
    part_of_group = np.empty(len(first), np.int64)
    # One shuffle, visited class by class, so that renaming or renumbering classes moves no row.
    shuffled = rng.permutation(len(first))
    for value in np.unique(stratum):
        members = shuffled[stratum[shuffled] == value]
        part_of_group[members] = np.repeat([TRAIN, VALIDATION, TEST], sizes(len(members)))
    part = np.empty(len(strata), np.int64)
    part[rarest_first] = part_of_group[group]
    return part
