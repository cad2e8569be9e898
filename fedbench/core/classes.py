"""The classes that a detector tells apart."""

from dataclasses import dataclass

import numpy as np

from fedbench.core.arrays import Ints


@dataclass(frozen=True)
class Classes:
    names: tuple[str, ...]
    normal: int  # how many of the first names are normal traffic; 0 where that is unknown

    def __len__(self) -> int:
        return len(self.names)

    def counts(self, y: Ints) -> dict[str, int]:
        return dict(zip(self.names, np.bincount(y, minlength=len(self)).tolist(), strict=True))


BINARY = Classes(("normal", "attack"), normal=1)
