"""The one table reader: files as people save them, in; numbers and tidy categories, out."""

from fedbench.data.reading.cells import as_numbers, as_text, fold
from fedbench.data.reading.files import table_files
from fedbench.data.reading.table import InputTable, read_table

__all__ = ["InputTable", "as_numbers", "as_text", "fold", "read_table", "table_files"]
