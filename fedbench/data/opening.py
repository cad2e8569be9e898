"""A source read as the `data` section says: labels and sites as written, and columns under their new names."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd

from fedbench.core.arrays import Ints
from fedbench.core.errors import InputError
from fedbench.data.columns import find_column
from fedbench.data.layouts import KNOWN, layout_of
from fedbench.data.reading import ColumnKind, InputTable, read_batches, read_table
from fedbench.data.renaming import renamed, with_old_names
from fedbench.data.settings import Data


def name_columns(label: str | None, site: str | None = None) -> dict[str, ColumnKind]:
    """The columns to read as written. Without a label, any known layout's may turn out to be it."""
    labels = [label] if label else [layout.label for layout in KNOWN]
    return dict.fromkeys([*labels, site] if site else labels, "name")


def open_table(
    source: Path | pd.DataFrame,
    settings: Data,
    kinds: Mapping[str, ColumnKind],
    rows: Ints | None = None,
    columns: Sequence[str] | None = None,
    whole: bool = True,
) -> tuple[InputTable, Data]:
    """The table, and the settings that read it, which have no header for a known layout that lacks one.

    It must have every column of `data.rename` only if it is the `whole` of the data and no test file follows.
    """
    wanted = None if columns is None else list(with_old_names(dict.fromkeys(columns), settings.rename))
    try:
        table = read_table(
            source, rows=rows, columns=wanted, kinds=with_old_names(kinds, settings.rename), **settings.reading
        )
    except InputError:
        headerless = settings.model_copy(update={"header": False})
        if not settings.header or not _is_known(source, headerless):
            raise
        return open_table(source, headerless, kinds, rows, columns, whole)
    for old in settings.rename if whole and not settings.test else ():
        find_column((name for names in table.file_columns for name in names), old, "data.rename")
    return renamed(table, settings.rename), settings


def _is_known(source: Path | pd.DataFrame, settings: Data) -> bool:
    """Whether the first rows are of a layout that is told by its values."""
    kinds: dict[str, ColumnKind] = {name: "text" for layout in KNOWN for name in layout.values}
    with suppress(InputError):  # the first reading's error is the one to show
        batch = next(read_batches(source, kinds, **settings.reading))
        return layout_of(batch.frame.reindex(columns=batch.file_columns)) is not None
    return False
