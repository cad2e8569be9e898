"""Collect a column batch by batch, then decide whether it is numbers or text."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fedbench.core.arrays import Array, Floats, Ints
from fedbench.data.reading.cells import BLANK_WORDS, BLANKS, categorical, fold, parse, spell, tidy
from fedbench.data.reading.sheet import ColumnKind

STRAY_SHARE = 0.1  # of a numeric column's filled cells, the most that may be words
MOST_CODES = 30  # declared text with more distinct numbers than this is a measurement in quotes

_CASED_NAME = re.compile(r"(.*[\W_])?(history|flgs)")  # Zeek's and Argus's, whose case gives the direction
_ANSWERS = set("yntfm")  # yes, no, true, false, male and female, which people type in either case


@dataclass(frozen=True)
class Cells:
    """One column of one batch."""

    name: str
    values: pa.Array  # numbers or strings, or where JSON mixes them, a struct of both
    decimal: str
    declared: bool  # as text, by the file's format
    markers: bool  # whether a cell such as `-` may be missing
    place: int
    written: pa.Array  # `values` with the format's own markers, such as Zeek's `-`

    def take(self, rows: Ints) -> "Cells":
        return replace(self, values=self.values.take(rows), written=self.written.take(rows))

    def part(self, start: int, stop: int) -> "Cells":
        return replace(self, values=self.values[start:stop], written=self.written[start:stop])


class ColumnBuilder:
    """Every row has a number (NaN if none) and a code into `words` (-1 if none).

    Both live in byte arrays, which grow in place: joining a list of batches would double the peak memory.
    """

    def __init__(self, name: str, kind: ColumnKind | Literal["raw"] | None) -> None:
        self.name, self.kind = name, kind
        self.numbers = bytearray()
        self.codes = bytearray()
        self.words: dict[str, int] = {}
        self.declared: str | None = None  # the decimal mark, if some cells were kept as declared text
        self.quoted = False  # whether that text is only in quotes, as in JSON, and has no type such as Zeek's `enum`
        self.undeclared = False  # whether any others were filled
        self.strays, self.stray = 0, ""  # the words that `finish` read as missing, and the commonest

    def add(self, start: int, cells: Cells) -> None:
        """Store cells from row `start` on. Earlier rows that this column lacks are missing."""
        if pa.types.is_struct(cells.values.type):
            cells = self._unmixed(start, cells)
        if self.kind in ("raw", "text", "code", "name") or (cells.declared and self.kind is None):
            self._add_as_written(start, cells)
            return
        self.undeclared |= cells.values.null_count < len(cells.values)
        numbers = None if self.words else _plain_numbers(cells.values, cells.decimal)
        if numbers is not None:
            _append(self.numbers, start, numbers, np.nan)
            return
        distinct, index = _distinct(cells.values)
        values, wordy = parse(distinct, cells.decimal)
        if not np.isnan(values).all():
            _append(self.numbers, start, values.take(index), np.nan)
        if wordy.any():
            codes = np.full(len(distinct), -1, dtype=np.int32)
            codes[wordy] = self._codes_of(distinct.filter(wordy).to_pylist())
            _append(self.codes, start, codes.take(index), -1)

    def _unmixed(self, start: int, cells: Cells) -> Cells:
        """The cells as strings. Where the kind is still open, the numbers are stored apart, so that "02" stays text."""
        numbers, strings = cells.values.flatten()
        if self.kind is None:
            self.add(start, replace(cells, values=numbers, decimal=".", declared=False))
            return replace(cells, values=strings)
        if self.kind == "number":
            numbers = pc.replace_substring(numbers, ".", cells.decimal)
        return replace(cells, values=pc.coalesce(numbers, strings))

    def _add_as_written(self, start: int, cells: Cells) -> None:
        distinct, index = _distinct(cells.values)
        if self.kind == "code" and cells.decimal == "," and not cells.declared:
            distinct = _numbers_respelled(distinct)
        words = distinct.to_pylist()
        # An encoder knows which markers its training data had as categories, so `text` keeps them.
        has_markers = cells.markers and self.kind not in ("text", "code")
        blanks = set() if self.kind == "raw" else set(BLANKS) if has_markers else {""}
        filled = np.array([fold(word) not in blanks for word in words], dtype=np.bool_)
        codes = np.full(len(words), -1, dtype=np.int32)
        codes[filled] = self._codes_of(distinct.filter(filled).to_pylist())
        _append(self.codes, start, codes.take(index), -1)
        if self.kind is None and filled.any():
            self.declared, self.quoted = cells.decimal, cells.markers

    def _codes_of(self, words: list[str]) -> Array:
        known = self.words
        return np.array([known.setdefault(word, len(known)) for word in words], dtype=np.int32)

    def finish(self, rows: int, notes: list[str]) -> Floats | pd.Categorical:
        if not self.words and self.kind in (None, "number"):
            return _padded(self.numbers, rows, np.float64, np.nan)
        codes, words = _padded(self.codes, rows, np.int32, -1), list(self.words)
        if self.kind in ("raw", "text", "code"):
            return categorical(codes, words if self.kind == "raw" else [tidy(word) for word in words])
        if self.kind == "name":
            return self._names(codes, words, notes)
        as_written = bool(self.declared) and self._stays_text(words, notes)
        if self.declared and not as_written:
            words, codes = self._without_numbers(rows, words, codes)
        names = _spellings(words, codes, _case_matters(self.name, words))
        if not self.numbers and self.kind is None:
            return categorical(codes, names)
        numbers = _padded(self.numbers, rows, np.float64, np.nan)
        numeric = ~np.isnan(numbers)
        number_codes, distinct = pd.factorize(numbers[numeric])
        counts = _counts(codes, words)
        strays = int(counts.sum())
        # Few distinct numbers are codes or placeholders, and then the words are the information.
        few = strays <= STRAY_SHARE * (strays + len(number_codes)) and len(distinct) > max(2, len(set(names)))
        if (few and not as_written) or self.kind == "number" or not words:
            if strays:
                self.strays, self.stray = strays, names[counts.argmax()][:40]
                notes.append(
                    f"Column '{self.name}' is numeric, so text in {strays:,} of its cells, "
                    f"such as '{self.stray}', was read as missing."
                )
            return numbers
        codes[numeric] = number_codes + len(names)
        return categorical(codes, names + [spell(number) for number in distinct.tolist()])

    def _stays_text(self, words: list[str], notes: list[str]) -> bool:
        """Whether declared text is kept as written. It is not if it is all numbers, and many or beside real ones."""
        values, wordy = parse(pa.array(words, pa.string()), self.declared or ".")
        if np.isnan(values).all():
            return not self.undeclared  # words among real numbers are judged as in any other column
        if wordy.any():
            return True
        coded = any(re.match(r"0\d", word) or (self.declared == "." and "," in word) for word in words)
        if coded or (len(words) <= MOST_CODES and not self.undeclared):
            if self.quoted:
                notes.append(
                    f"Column '{self.name}' holds numbers, but is stored as text, and was read as categories. "
                    "If it is a measurement, store it as numbers."
                )
            return True
        if not self.undeclared:
            notes.append(f"Column '{self.name}' is stored as text, but holds many numbers, and was read as numbers.")
        return False

    def _without_numbers(self, rows: int, words: list[str], codes: Array) -> tuple[list[str], Array]:
        """Move the numbers among declared text to `numbers`."""
        values, wordy = parse(pa.array(words, pa.string()), self.declared or ".")
        numbers = _padded(self.numbers, rows, np.float64, np.nan)
        numbers[codes >= 0] = values[codes[codes >= 0]]
        renumbered = np.append(np.where(wordy, np.cumsum(wordy) - 1, -1), -1).astype(np.int32)
        return [word for word, is_word in zip(words, wordy, strict=True) if is_word], renumbered[codes]

    def _names(self, codes: Array, words: list[str], notes: list[str]) -> pd.Categorical:
        """Classes or sites. 1.1 and 1.10 are two, but 0, 0.0 and false are one, as tools rewrite them freely."""
        words = [{"false": "0", "true": "1"}.get(fold(word), tidy(word)) for word in words]
        if not any(re.fullmatch(r"[+-]?\d*[.,]\d*[1-9]\d*", word) for word in words):
            words = [re.sub(r"^([+-]?\d+)[.,]0+$", r"\1", word) for word in words]
        names = _spellings(words, codes, cased=False)
        for name in sorted({name for name in names if fold(name) in BLANK_WORDS}):
            notes.append(
                f"'{name}' in column '{self.name}' was read as a name. If it means missing, empty those cells."
            )
        return categorical(codes, names)


def _plain_numbers(cells: pa.Array, decimal: str) -> Floats | None:
    """The fast path: cells that Arrow can convert as they stand."""
    if decimal == "." or not pa.types.is_string(cells.type):
        with suppress(pa.ArrowInvalid):
            cells[:16].cast(pa.float64(), safe=False)  # Arrow is slow to fail on a long run of words
            return np.asarray(cells.cast(pa.float64(), safe=False), dtype=np.float64)
    return None


def _numbers_respelled(cells: pa.Array) -> pa.Array:
    """Cells with decimal commas as training spells them in a column of text."""
    pairs = zip(cells.to_pylist(), parse(cells, ",")[0].tolist(), strict=True)
    return pa.array([cell if np.isnan(number) else spell(number) for cell, number in pairs], pa.string())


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


def _case_matters(name: str, words: list[str]) -> bool:
    """Whether the words are codes, such as Zeek's `D` and `d`, in which case is no matter of spelling."""
    if has_meaningful_case(name):
        return True
    if all(word.strip().lower() in _ANSWERS for word in words):
        return False
    return all(len(word.strip()) == 1 for word in words)


def _counts(codes: Array, words: list[str]) -> Array:
    return np.bincount(codes + 1, minlength=len(words) + 1)[1:]


def _spellings(words: list[str], codes: Array, cased: bool) -> list[str]:
    """For each word, the commonest spelling among those that differ from it only in spacing, dashes or case."""
    spellings = [tidy(word) for word in words]
    if cased or len({spelling.casefold() for spelling in spellings}) == len(spellings):
        return spellings
    totals = dict.fromkeys(sorted(spellings), 0)  # sorted, so that row order cannot break a tie
    for spelling, count in zip(spellings, _counts(codes, words).tolist(), strict=True):
        totals[spelling] += count
    best = {spelling.casefold(): spelling for spelling in sorted(totals, key=totals.__getitem__)}
    return [best[spelling.casefold()] for spelling in spellings]


def has_meaningful_case(name: str) -> bool:
    return bool(_CASED_NAME.fullmatch(fold(name)))
