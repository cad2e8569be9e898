"""Lists and notes that stay short, however wide the table."""

import re
from collections.abc import Iterable

MOST_LIKE_NOTES = 3


def listed(names: Iterable[str], most: int = 10, quoted: bool = False) -> str:
    shown = [f"'{name}'" if quoted else name for name in names]
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more


def once_each(notes: Iterable[str]) -> list[str]:
    """Many notes that differ only in their file, quoted names and counts become the first, and the others' subjects."""
    groups: dict[str, list[str]] = {}
    for note in dict.fromkeys(notes):
        cause = note if "did not read" in note else re.sub(r"^[^']*?\.\w+: |'.*?'|\d[\d,]*|s\b", "", note)
        groups.setdefault(cause, []).append(note)
    folded = []
    for first, *others in groups.values():
        subjects = list(dict.fromkeys(map(_subject, others)))
        if len(others) < MOST_LIKE_NOTES:
            folded += [first, *others]
        else:
            folded.append(f"{first} Likewise for {listed(subjects, 20)}.")
    return folded


def _subject(note: str) -> str:
    """A note's file and its first quoted name, as far as it has them."""
    found = re.match(r"([^']*?\.\w+(?=: ))?[^']*('.*?')?", note)
    return " ".join(filter(None, found.groups())) if found else note
