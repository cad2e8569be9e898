"""Which columns are dropped when each site can judge only its own rows."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from fedbench.core.arrays import Ints
from fedbench.core.settings import Section
from fedbench.data.columns import is_named_as_label, restates
from fedbench.data.dropping import OF_THE_LABEL
from fedbench.data.reading import fold

UNCHECKED = "is named like a label, and no site's rows show that it is none"


class Vote(Section):
    dropped: dict[str, str]  # column to reason, by the site's own rows
    cleared: tuple[str, ...]  # the columns that vary there, as do the classes, and still are no form of the label
    unchecked: tuple[str, ...]  # those named like a label, which its rows neither drop nor clear

    @classmethod
    def of(cls, frame: pd.DataFrame, y: Ints, normal: int, dropped: dict[str, str], keep: Collection[str]) -> "Vote":
        """`y` numbers the site's own classes, and the first `normal` of them are normal."""
        left = [str(name) for name in frame.columns if name not in dropped]
        cleared = [name for name in left if y.min() < y.max() and _disagrees(frame[name], y, normal)]
        settled = set(map(fold, [*keep, *cleared]))
        unchecked = [name for name in left if is_named_as_label(name) and fold(name) not in settled]
        return cls(dropped=dropped, cleared=tuple(cleared), unchecked=tuple(unchecked))

    @property
    def vetoed(self) -> list[str]:
        """The columns that the site keeps to itself, whatever the others say, such as its identifiers."""
        return [name for name, reason in self.dropped.items() if reason not in OF_THE_LABEL]

    def folded(self) -> "Vote":
        return Vote(
            dropped={fold(name): why for name, why in self.dropped.items()},
            cleared=tuple(map(fold, self.cleared)),
            unchecked=tuple(map(fold, self.unchecked)),
        )


def _disagrees(column: pd.Series, y: Ints, normal: int) -> bool:
    """A site with too few rows to call a match a label has not thereby shown that it is none."""
    codes, values = pd.factorize(column, use_na_sentinel=False)
    if len(values) == 2 and any(np.array_equal(codes == k, y == y[codes == k][0]) for k in (0, 1)):
        return False  # a flag of one class, which may be part of a one-hot label
    return len(values) > 1 and not restates(column, y, normal, rows_a_value=1)


def count_votes(votes: Sequence[Vote]) -> dict[str, str]:
    """Column to reason. At a site with few classes an honest column can match the label, so another may clear it."""
    cleared = {name for vote in votes for name in vote.cleared}
    dropped = {name: UNCHECKED for name in votes[0].unchecked if all(name in vote.unchecked for vote in votes)}
    for vote in reversed(votes):
        dropped |= {name: why for name, why in vote.dropped.items() if why not in OF_THE_LABEL or name not in cleared}
    return dropped
