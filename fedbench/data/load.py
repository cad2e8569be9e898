"""From `--data` and the `data` section to a data set."""

from collections.abc import Callable
from pathlib import Path

from fedbench.core.errors import blaming
from fedbench.data.dataset import Dataset, collapse, count_labels, label_table
from fedbench.data.reading import read_table
from fedbench.data.settings import Data
from fedbench.data.sites import Sites
from fedbench.data.sources import Source, locate


def open_data(
    source: Source, settings: Data, scratch: Path, site_column: str | None = None
) -> Callable[[int], Dataset]:
    """Read once, and return each seed's data set. They differ only where rows are sampled."""
    if settings.sites:
        return Sites(source, settings, scratch).dataset
    dataset = load_dataset(source, settings, scratch, site_column)
    return lambda seed: dataset


def load_dataset(source: Source, settings: Data, scratch: Path, site_column: str | None = None) -> Dataset:
    found = locate(source, settings.source, scratch)
    table = read_table(found.table, header=settings.header, decimal=settings.decimal)
    with blaming(str(found)):
        dataset = label_table(table, settings, found, site_column)
    if settings.duplicates == "collapse":
        dataset = collapse(dataset)
    dataset.card.classes_after = count_labels(dataset)
    return dataset
