"""Which columns are dropped when each site can judge only its own rows."""

from collections.abc import Sequence

import pandas as pd

from fedbench.core.arrays import Ints
from fedbench.core.settings import Section
from fedbench.data.dropping import OF_THE_LABEL


class Vote(Section):
    dropped: dict[str, str]  # column to reason, by the site's own rows
    cleared: tuple[str, ...]  # the columns that vary there, as do the classes, and still are no form of the label

    @classmethod
    def of(cls, frame: pd.DataFrame, y: Ints, dropped: dict[str, str]) -> "Vote":
        varying = [name for name, column in frame.items() if y.min() < y.max() and column.nunique(dropna=False) > 1]
        return cls(dropped=dropped, cleared=tuple(name for name in varying if name not in dropped))

    @property
    def vetoed(self) -> list[str]:
        """The columns that the site keeps to itself, whatever the others say, such as its identifiers."""
        return [name for name, reason in self.dropped.items() if reason not in OF_THE_LABEL]


def count_votes(votes: Sequence[Vote]) -> dict[str, str]:
    """Column to reason. At a site with few classes an honest column can match the label, so another may clear it."""
    cleared = {name for vote in votes for name in vote.cleared}
    dropped: dict[str, str] = {}
    for vote in reversed(votes):
        dropped |= {name: why for name, why in vote.dropped.items() if why not in OF_THE_LABEL or name not in cleared}
    return dropped
