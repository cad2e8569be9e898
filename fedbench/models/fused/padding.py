"""Between a network's flat vectors and their padded form. With many small sites, NumPy's indexing costs too much."""

import numpy as np

from fedbench.core.arrays import Ints, Vector
from fedbench.models.fused.compiler import entry


@entry
def pad(places: Ints, vector: Vector, padded: Vector) -> None:
    for index in range(len(padded)):  # a run that diverged leaves NaNs in the padding too
        padded[index] = 0
    for index in range(len(places)):
        padded[np.uintp(places[index])] = vector[index]


@entry
def unpad(places: Ints, padded: Vector, vector: Vector) -> None:
    for index in range(len(places)):
        vector[index] = padded[np.uintp(places[index])]
