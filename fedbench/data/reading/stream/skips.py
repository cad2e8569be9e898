"""The bad lines of a stream: reported, but not so often that they drown the other messages."""

import time

import numpy as np

from fedbench.core.arrays import Ints
from fedbench.data.reading.sheet import Reading

FIRST_REPORTS = 10
QUIET_SECONDS = 60.0  # between reports after those


class BadLines:
    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.count, self.reported_at = 0, 0.0
        self.recent: list[tuple[int, str, str]] = []  # each one's number, text and problem
        self.rows = 0  # numbered so far, good or bad

    def add(self, line: int, text: str, problem: str) -> None:
        self.recent.append((line, text.strip()[:60], problem))

    def row_numbers(self, good: Ints) -> Ints:
        """Of the good lines since the last call. A bad line keeps its number, so no other row's depends on it."""
        self.recent.sort()
        numbers = self.rows + np.arange(len(good)) + np.searchsorted([line for line, _, _ in self.recent], good)
        self.rows += len(good) + len(self.recent)
        for each in self.recent:
            self._report(*each)
        self.recent.clear()
        return numbers

    def _report(self, line: int, text: str, problem: str) -> None:
        self.count += 1
        if self.count <= FIRST_REPORTS or time.monotonic() - self.reported_at >= QUIET_SECONDS:
            tally = f" That makes {self.count:,}. At most one a minute is named from here on."
            self.reading.note(
                f"skipped line {line} ({text!r}), which {problem}{tally if self.count >= FIRST_REPORTS else ''}"
            )
            self.reported_at = time.monotonic()
