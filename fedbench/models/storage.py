"""A trained predictor as one `.npz` file of plain arrays. Nothing is pickled."""

import zipfile
import zlib
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from fedbench.core.errors import InputError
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


def save_predictor(predictor: Predictor, path: Path) -> None:
    name = next(name for name, cls in TYPES.items() if type(predictor) is cls)
    arrays = {"type": name} | {f.name: getattr(predictor, f.name) for f in fields(TYPES[name])}
    # np.savez_compressed takes several times as long on a forest.
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for key, array in arrays.items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as file:
                np.lib.format.write_array(file, np.asarray(array), allow_pickle=False)


def load_predictor(path: Path) -> Predictor:
    try:
        with np.load(path) as archive:
            arrays = dict(archive)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        raise InputError(f"'{path}' is missing or damaged. Run the study again to write it anew.") from None
    predictor: Predictor = TYPES[str(arrays.pop("type"))](**arrays)
    return predictor
