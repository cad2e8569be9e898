"""The failures that fedbench expects."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import SequenceMatcher


class InputError(ValueError):
    """A user's mistake. The message names the file, key or row, and the fix."""


class DivergedError(ArithmeticError):
    """Training produced weights that are not finite."""


class ReportError(RuntimeError):
    """Results could not be drawn."""


@contextmanager
def blaming(where: str) -> Iterator[None]:
    """Say in which file or variant a mistake was found."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def suggest(name: str, known: Iterable[str]) -> str:
    """The sentence that follows an unknown name: a close known one, or else the list."""
    names = list(known)
    nearest = max(names, key=lambda other: _closeness(name, other), default=None)
    if nearest is not None and _closeness(name, nearest):
        return f"Did you mean '{nearest}'?"
    more = f" and {len(names) - 20} more" if len(names) > 20 else ""
    return f"Choose from: {', '.join(names[:20])}{more}." if names else "There are none to choose from."


def _closeness(name: str, other: str) -> float:
    """0 unless one could be a slip for the other. A section that both start with, such as `train.`, says nothing."""
    name, other = name.casefold(), other.casefold()
    section = name[: name.rfind(".") + 1]
    if other.startswith(section):
        name, other = name.removeprefix(section), other.removeprefix(section)
    ratio = SequenceMatcher(None, name, other).ratio()
    return ratio if ratio >= (0.6 if name[:3] == other[:3] else 0.75) else 0
