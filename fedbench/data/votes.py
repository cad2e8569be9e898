"""Which columns are dropped when each site can judge only its own rows."""

from collections.abc import Collection, Mapping, Sequence

import pandas as pd

from fedbench.core.arrays import Ints
from fedbench.core.settings import Section
from fedbench.data.columns import is_named_as_label, is_text, numbers_of, restates
from fedbench.data.dropping import OF_THE_LABEL, flag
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
        doubtful = _may_be_one_hot(frame, y) if y.min() < y.max() else left
        cleared = [name for name in left if name not in doubtful and _disagrees(frame[name], y, normal)]
        settled = set(map(fold, [*keep, *cleared]))
        named = [name for name in left if is_named_as_label(name) and not _is_measurement(frame[name])]
        unchecked = [name for name in named if fold(name) not in settled]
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
    return column.nunique(dropna=False) > 1 and not restates(column, y, normal, rows_a_value=1)


def _may_be_one_hot(frame: pd.DataFrame, y: Ints) -> list[str]:
    """Several flags that each stay within a class. A small site, or one without normal rows, cannot rule them out."""
    flags = {str(name): flag(column) for name, column in frame.items()}
    within = [name for name, on in flags.items() if on is not None and y[on].min() == y[on].max()]
    return within if len(within) > 1 else []


def _is_measurement(column: pd.Series) -> bool:
    """Mostly distinct numbers with fractions are no label, whatever their name."""
    return not is_text(column) and 2 * column.nunique() > column.count() and bool((numbers_of(column) % 1 > 0).any())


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


def overruled(column: str, sites: str, how: str = "give any site's `fedbench join`") -> str:
    return (
        f"'{column}' gives the label away at {sites}, but is used, since it does not at another site. If it is a form "
        f"of the label, {how} data.drop=[{column}]."
    )
