"""What `--data` points to: a file, a folder of files, a root of data sets, a DataFrame, or nothing."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from fedbench.core.errors import InputError
from fedbench.data.layouts import LAYOUTS, layout_named
from fedbench.data.reading import table_files
from fedbench.data.reading.folders import stem
from fedbench.data.synthetic import is_synthetic, write_synthetic

__all__ = ["Located", "Origin", "Source", "is_root", "locate", "stem"]

Source: TypeAlias = Path | pd.DataFrame | None


@dataclass(frozen=True)
class Origin:
    """How a study tells its real sites apart: by `column`, or else by file."""

    column: str | None = None


@dataclass(frozen=True)
class Located:
    table: Path | pd.DataFrame
    name: str
    synthetic: bool = False

    def __str__(self) -> str:
        return str(self.table) if isinstance(self.table, Path) else self.name


def is_root(source: Source) -> bool:
    if not isinstance(source, Path) or not source.is_dir():
        return False
    return any((source / name).is_dir() for name in LAYOUTS) and not table_files(source)


def locate(source: Source, data_set: str, scratch: Path) -> Located:
    """`data_set` is taken from a root, and its synthetic data is written to `scratch` if there is no source."""
    if isinstance(source, pd.DataFrame):
        return Located(source, "dataframe")
    if source is None:
        source = write_synthetic(layout_named(data_set).name, scratch)
    elif not source.exists():
        raise InputError(f"There is no file or folder '{source}'. Check the path given as --data.")
    elif is_root(source):
        source = source / data_set
        if not source.is_dir():
            raise InputError(
                f"The data root has no folder '{source}'. Put the data set there, "
                "or choose another with data.source=NAME."
            )
    name = source.resolve().name
    return Located(source, stem(name) if source.is_file() else name, is_synthetic(source))
