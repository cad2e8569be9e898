"""Clients that the data itself names."""

from dataclasses import dataclass

import numpy as np

from fedbench.core.errors import InputError
from fedbench.data.prepare import Prepared
from fedbench.partition.base import Partition, Partitioner


class Natural(Partitioner):
    """Every row, of any part, stays with the site that it came from."""

    real_sites = True

    def partition(self, data: Prepared, seed: int) -> Partition:
        site = data.meta["site"].cat.remove_unused_categories()
        if len(site.cat.categories) < 2:
            raise InputError(
                f"The data has one site ('{site.cat.categories[0]}'), so there is no one to federate with. Give "
                "--data a folder with a file for each site, or set partition.column to the column that names them."
            )
        return Partition(site.cat.codes.to_numpy(np.int64), tuple(site.cat.categories))


@dataclass
class ByFile(Natural):
    """One client for each file."""


@dataclass
class ByColumn(Natural):
    """One client for each value of a column, which is then no feature."""

    column: str


@dataclass
class BySite(Natural):
    """The clients of `data.sites`, or else the values of `column`, or else the files."""

    column: str | None = None
