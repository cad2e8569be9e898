"""A trained predictor as plain named arrays, for a message or a file. Nothing is pickled."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from fedbench.core.arrays import Array
from fedbench.models.base import Predictor
from fedbench.models.custom import Custom
from fedbench.models.dense import Dense, Reconstruction
from fedbench.models.trees import Forest, Trees

# These names and the classes' fields are a stored format.
TYPES: dict[str, Any] = {
    "dense": Dense,
    "reconstruction": Reconstruction,
    "trees": Trees,
    "forest": Forest,
    "custom": Custom,
}


def to_arrays(predictor: Predictor) -> dict[str, Array]:
    name = next(name for name, cls in TYPES.items() if type(predictor) is cls)
    values = {"type": name} | {field.name: getattr(predictor, field.name) for field in fields(TYPES[name])}
    return {key: np.asarray(value) for key, value in values.items()}


def from_arrays(arrays: Mapping[str, Array]) -> Predictor:
    predictor: Predictor = TYPES[str(arrays["type"])](**{key: array for key, array in arrays.items() if key != "type"})
    return predictor
