"""Which columns are dropped when each site can judge only its own rows."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from fedbench.core.arrays import Ints
from fedbench.core.settings import Section
from fedbench.data.columns import is_named_as_label, is_text, numbers_of, restates
from fedbench.data.dropping import OF_THE_LABEL, flag
from fedbench.data.reading import fold
from fedbench.data.wording import listed

UNCHECKED = "is named like a label, and no site's rows show that it is none"
AT_A_SITE = "give any site's `fedbench join`"


class Vote(Section):
    dropped: dict[str, str]  # column to reason, by the site's own rows
    cleared: tuple[str, ...]  # the columns that vary there, as do the classes, and still are no form of the label
    unchecked: tuple[str, ...]  # those named like a label, which its rows neither drop nor clear
    flags: tuple[str, ...]  # those that could be part of a one-hot label, since each is set in only one class

    @classmethod
    def of(cls, frame: pd.DataFrame, y: Ints, normal: int, dropped: dict[str, str], keep: Collection[str]) -> "Vote":
        """`y` numbers the site's own classes, and the first `normal` of them are normal."""
        left = [str(name) for name in frame.columns if name not in dropped]
        flags = _flags_within_a_class(frame, y)
        # A small site, or one without normal rows, cannot rule out that several of them are a one-hot label.
        doubtful = left if y.min() == y.max() else flags if len(flags) > 1 else []
        cleared = [name for name in left if name not in doubtful and _disagrees(frame[name], y, normal)]
        settled = set(map(fold, [*keep, *cleared]))
        named = [name for name in left if is_named_as_label(name) and not _is_measurement(frame[name])]
        unchecked = [name for name in named if fold(name) not in settled]
        return cls(dropped=dropped, cleared=tuple(cleared), unchecked=tuple(unchecked), flags=tuple(flags))

    @property
    def vetoed(self) -> list[str]:
        """The columns that the site keeps to itself, whatever the others say, such as its identifiers."""
        return [name for name, reason in self.dropped.items() if reason not in OF_THE_LABEL]

    def folded(self) -> "Vote":
        return Vote(
            dropped={fold(name): why for name, why in self.dropped.items()},
            cleared=tuple(map(fold, self.cleared)),
            unchecked=tuple(map(fold, self.unchecked)),
            flags=tuple(map(fold, self.flags)),
        )


def _disagrees(column: pd.Series, y: Ints, normal: int) -> bool:
    """A site with too few rows to call a match a label has not thereby shown that it is none."""
    return column.nunique(dropna=False) > 1 and not restates(column, y, normal, rows_a_value=1)


def _flags_within_a_class(frame: pd.DataFrame, y: Ints) -> list[str]:
    flags = {str(name): flag(column) for name, column in frame.items()}
    return [name for name, on in flags.items() if on is not None and y[on].min() == y[on].max()]


def _is_measurement(column: pd.Series) -> bool:
    """Mostly distinct numbers with fractions are no label, whatever their name."""
    if is_text(column) or 2 * column.nunique() <= column.count():
        return False
    return bool((np.abs(np.modf(numbers_of(column))[0]) > 0).any())


def count_votes(votes: Sequence[Vote]) -> dict[str, str]:
    """Column to reason. At a site with few classes an honest column can match the label, so another may clear it."""
    cleared = {name for vote in votes for name in vote.cleared}
    dropped = {name: UNCHECKED for name in votes[0].unchecked if all(name in vote.unchecked for vote in votes)}
    for vote in reversed(votes):
        dropped |= {name: why for name, why in vote.dropped.items() if why not in OF_THE_LABEL or name not in cleared}
    return dropped


def against(column: str, votes: Mapping[str, Vote]) -> list[str]:
    """The sites that would drop the column by their own rows."""
    return [site for site, vote in votes.items() if fold(column) in map(fold, vote.dropped)]


def one_hot_leftovers(used: Iterable[str], votes: Iterable[Vote], how: str = AT_A_SITE) -> Iterator[str]:
    """A warning for flags that may be left of a dropped one-hot label, as when only a honeypot sets them."""
    folded, columns = [vote.folded() for vote in votes], {fold(name): name for name in used}
    flags = {name for vote in folded for name in vote.flags}
    of_the_label = {name for vote in folded for name in vote.flags if vote.dropped.get(name) in OF_THE_LABEL}
    cleared = {name for vote in folded for name in vote.cleared}
    left = [columns[name] for name in columns if name in flags and name not in cleared]
    if left and len(of_the_label - set(columns)) > 1:
        yield (
            "A one-hot label was dropped. These flags are used, but each is set in only one class at a site, and may "
            f"be more of it: {listed(left)}. If so, {how} data.drop=[NAME,...]."
        )


def overruled(column: str, sites: str, how: str = AT_A_SITE) -> str:
    return (
        f"'{column}' gives the label away at {sites}, but is used, since it does not at another site. If it is a form "
        f"of the label, {how} data.drop=[{column}]."
    )
