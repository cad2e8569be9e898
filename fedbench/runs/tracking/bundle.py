"""What a model needs in order to score where fedbench is not installed: fedbench's code, and other libraries."""

import ast
import io
import zipfile
from collections.abc import Iterable
from functools import cache
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import NamedTuple

import numpy as np

PACKAGE = Path(__file__).parents[2]
SCORING_CODE = ("__init__.py", *(f"{name}/**/*.py" for name in ("core", "data", "evaluation", "models", "results")))
SCORING_LIBRARIES = (
    "mlflow",
    "chardet",
    "clevercsv",
    "filelock",
    "numba",
    "numpy",
    "pandas",
    "pyarrow",
    "pydantic",
    "python-calamine",
    "scipy",
    "threadpoolctl",
)


class Bundle(NamedTuple):
    code: bytes  # a zip file, from which Python imports: one small file a model, in place of a hundred
    requirements: list[str]


def bundle_for(model: Path) -> Bundle:
    with np.load(model / "0.npz") as arrays:
        return _with_module(arrays["source"].tobytes()) if "source" in arrays else _plain()


@cache
def _plain() -> Bundle:
    return Bundle(_zipped(SCORING_CODE), _pinned(SCORING_LIBRARIES))


@cache
def _with_module(source: bytes) -> Bundle:
    """Scoring runs the whole file of a user's torch module, which may import any library and any part of fedbench."""
    homes = packages_distributions()
    own = [name for module in _imports(source) - {"fedbench"} for name in homes.get(module, [])]
    return Bundle(_zipped(["**/*.py"]), _pinned([*SCORING_LIBRARIES, "ruamel.yaml", "torch", *sorted(own)]))


def _imports(source: bytes) -> set[str]:
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            names.append(node.module)
    return {name.partition(".")[0] for name in names}


def _zipped(patterns: Iterable[str]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in sorted(path for pattern in patterns for path in PACKAGE.glob(pattern)):
            archive.write(path, path.relative_to(PACKAGE.parent))
    return content.getvalue()


def _pinned(libraries: Iterable[str]) -> list[str]:
    """Without local tags such as `+cpu`, since PyPI has no such builds."""
    return [f"{name}=={version(name).partition('+')[0]}" for name in dict.fromkeys(libraries)]
