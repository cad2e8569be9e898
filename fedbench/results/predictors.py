"""A trained predictor as one `.npz` file."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from fedbench.core.errors import InputError
from fedbench.models.base import Predictor
from fedbench.models.storage import from_arrays, to_arrays


def save_predictor(predictor: Predictor, path: Path) -> None:
    # np.savez_compressed takes several times as long on a forest.
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for key, array in to_arrays(predictor).items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as file:
                np.lib.format.write_array(file, array, allow_pickle=False)


def load_predictor(path: Path) -> Predictor:
    try:
        with np.load(path) as archive:
            arrays = dict(archive)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        raise InputError(f"'{path}' is missing or damaged. Run the study again to write it anew.") from None
    return from_arrays(arrays)
