"""The one table reader: files as people save them, in; numbers and tidy categories, out."""

from fedbench.data.reading.cells import as_numbers, as_text, canonical, fold, tidy
from fedbench.data.reading.folders import table_files
from fedbench.data.reading.sheet import ColumnKind, ReadOptions
from fedbench.data.reading.table import InputBatch, InputTable, read_batches, read_table

__all__ = [
    "ColumnKind",
    "InputBatch",
    "InputTable",
    "ReadOptions",
    "as_numbers",
    "as_text",
    "canonical",
    "fold",
    "read_batches",
    "read_table",
    "table_files",
    "tidy",
]
