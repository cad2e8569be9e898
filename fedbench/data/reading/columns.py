"""Collect a column batch by batch, then decide whether it is numbers or text."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from fedbench.core.arrays import Array, Floats
from fedbench.data.reading.cells import categorical, parse, spell, tidy

STRAY_SHARE = 0.1  # of a numeric column's filled cells, the most that may be words


class Column:
    """Every row has a number (NaN if none) and a code into `words` (-1 if none).

    Both live in byte arrays, which grow in place: joining a list of batches would double the peak memory.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.numbers = bytearray()
        self.codes = bytearray()
        self.words: dict[str, int] = {}

    def add(self, start: int, cells: pa.Array, decimal: str) -> None:
        """Store cells from row `start` on. Earlier rows that this column lacks are missing."""
        numbers = None if self.words else _plain_numbers(cells, decimal)
        if numbers is not None:
            _append(self.numbers, start, numbers, np.nan)
            return
        distinct, index = _distinct(cells)
        values, wordy = parse(distinct, decimal)
        if not np.isnan(values).all():
            _append(self.numbers, start, values.take(index), np.nan)
        if wordy.any():
            codes = np.full(len(distinct), -1, dtype=np.int32)
            codes[wordy] = self._codes_of(distinct.filter(wordy))
            _append(self.codes, start, codes.take(index), -1)

    def add_raw(self, start: int, cells: pa.Array) -> None:
        distinct, index = _distinct(cells)
        _append(self.codes, start, self._codes_of(distinct)[index], -1)

    def finish(self, rows: int, notes: list[str]) -> Floats | pd.Categorical:
        if not self.words:
            return _padded(self.numbers, rows, np.float64, np.nan)
        codes = _padded(self.codes, rows, np.int32, -1)
        counts = np.bincount(codes + 1, minlength=len(self.words) + 1)[1:]
        names = _commonest_spellings(list(self.words), counts)
        if not self.numbers:
            return categorical(codes, names)
        numbers = _padded(self.numbers, rows, np.float64, np.nan)
        numeric = ~np.isnan(numbers)
        number_codes, distinct = pd.factorize(numbers[numeric])
        strays = int(counts.sum())
        # Few distinct numbers are codes or placeholders, and then the words are the information.
        if strays <= STRAY_SHARE * (strays + len(number_codes)) and len(distinct) > max(2, len(set(names))):
            notes.append(
                f"Column '{self.name}' is numeric, so text in {strays:,} of its cells, "
                f"such as '{names[counts.argmax()][:40]}', was read as missing."
            )
            return numbers
        codes[numeric] = number_codes + len(names)
        return categorical(codes, names + [spell(number) for number in distinct.tolist()])

    def finish_raw(self, rows: int) -> pd.Categorical:
        return categorical(_padded(self.codes, rows, np.int32, -1), list(self.words))

    def _codes_of(self, words: pa.Array) -> Array:
        known = self.words
        return np.array([known.setdefault(word, len(known)) for word in words.to_pylist()], dtype=np.int32)


def _plain_numbers(cells: pa.Array, decimal: str) -> Floats | None:
    """The fast path: cells that Arrow can convert as they stand."""
    if decimal == "." or not pa.types.is_string(cells.type):
        with suppress(pa.ArrowInvalid):
            cells[:16].cast(pa.float64(), safe=False)  # Arrow is slow to fail on a long run of words
            return np.asarray(cells.cast(pa.float64(), safe=False), dtype=np.float64)
    return None


def _distinct(cells: pa.Array) -> tuple[pa.Array, Array]:
    encoded = cells.cast(pa.string()).dictionary_encode(null_encoding="encode")
    return encoded.dictionary.fill_null(""), np.asarray(encoded.indices)


def _append(buffer: bytearray, start: int, values: Array, missing: float) -> None:
    if gap := start - len(buffer) // values.itemsize:
        buffer.extend(np.full(gap, missing, dtype=values.dtype).data)
    buffer.extend(np.ascontiguousarray(values).data)


def _padded(buffer: bytearray, rows: int, dtype: type, missing: float) -> Array:
    _append(buffer, rows, np.empty(0, dtype), missing)
    return np.frombuffer(buffer, dtype)


def _commonest_spellings(words: list[str], counts: Array) -> list[str]:
    """For each word, the commonest spelling among those equal to it under `fold`."""
    spellings = [tidy(word) for word in words]
    totals = dict.fromkeys(sorted(spellings), 0)  # sorted, so that row order cannot break a tie
    for spelling, count in zip(spellings, counts.tolist(), strict=True):
        totals[spelling] += count
    best = {spelling.casefold(): spelling for spelling in sorted(totals, key=totals.__getitem__)}
    return [best[spelling.casefold()] for spelling in spellings]
