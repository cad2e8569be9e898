"""What each format makes of a stream's lines."""

from typing import NamedTuple

from fedbench.core.arrays import Ints
from fedbench.data.reading.sheet import Batch


class Arrived(NamedTuple):
    batch: Batch
    rows: Ints  # their numbers
    delimiter: str  # these two are as in `Sheet`
    points: bool
