"""What one cell means: a number, a word or nothing, however it is spelled."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fedbench.core.arrays import Array, Floats, Mask

# U+0096 and U+FFFD are what a Windows en dash becomes under a wrong encoding.
_DASHES = "\x96\x97\u2010\u2011\u2012\u2013\u2014\u2015\u2212\ufe58\ufe63\uff0d\ufffd"
_INVISIBLE = "\u200b\u200e\u200f\u2060\ufeff"
_PLAIN = str.maketrans(dict.fromkeys(_DASHES, "-") | dict.fromkeys(_INVISIBLE, ""))
_PLAIN |= {0xFEE0 + code: chr(code) for code in range(0x21, 0x7F)}  # full-width letters and digits

# "none" is absent on purpose: it is a usual name for the normal class.
BLANKS = ["", "-", "--", "---", "?", "nan", "-nan", "n/a", "<na>", "\\n", "(empty)"]
BLANKS += ["#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"]
BLANK_WORDS = ["na", "nat", "null"]  # missing too, except where they can be names, as of a site or a scan
_MISSING = BLANKS + BLANK_WORDS
_NAMED = {"true": 1.0, "false": 0.0, "∞": np.inf, "-∞": -np.inf} | dict.fromkeys(_MISSING, np.nan)

_FEW = 16

_NUMBER = r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)"
_LEAD = r"[+-]?[1-9]\d{0,2}"
_COMMA_GROUPS = _LEAD + r"(,\d{3})+(\.\d+)?"
_POINT_GROUPS = _LEAD + r"(\.\d{3})+(,\d+)?"
_SPACES = "[ '\u2019]"
_SPACE_GROUPS = _LEAD + "(" + _SPACES + r"\d{3})+([.,]\d+)?"
_DECORATED = "[(+-]?([0-9.]+[, '\u2019)%-]|,)[0-9., '\u2019)%-]*"
_UNITS = {"K": "e3", "M": "e6", "G": "e9", "T": "e12"}  # nfdump's, always after a space: 5G is a word
_ADDRESS = r"\d{1,3}(\.([01]\d\d|2[0-4]\d|25[0-5])){3}"

EITHER_WAY = {mark: _LEAD + re.escape(mark) + r"\d{3}" for mark in ".,"}  # 1.234 and 1,234
DECIMAL_SIGNS = {
    ".": rf"[+-]?\d*\.\d+([eE][+-]?\d+)?|{_COMMA_GROUPS}",
    ",": rf"[+-]?\d*,\d+([eE][+-]?\d+)?|{_LEAD}(\.\d{{3}})+,\d+|{_LEAD}(\.\d{{3}}){{2}}",
}


def tidy(text: str) -> str:
    """The text with plain dashes, single spaces and no invisible marks."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_PLAIN)
    return " ".join(text.split())


def fold(text: str) -> str:
    """The key under which names and values are compared."""
    return tidy(text).casefold()


def spell(number: float) -> str:
    """A number's one spelling as text."""
    return str(int(number)) if number.is_integer() and abs(number) < 1e16 else repr(number)


def matches(cells: pa.Array, pattern: str) -> Mask:
    found = pc.match_substring_regex(cells, f"^(?:{pattern})$").fill_null(False)
    return np.asarray(found, dtype=np.bool_)


def keys(cells: pa.Array) -> pa.Array:
    """Cells in lower case and trimmed: as much of `fold` as numbers and markers need, in bulk."""
    if not pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        cells = pa.array([cell and tidy(cell) for cell in cells.to_pylist()], pa.string())
    return pc.utf8_lower(pc.utf8_trim_whitespace(cells)).fill_null("")


def parse(cells: pa.Array, decimal: str = ".") -> tuple[Floats, Mask]:
    """Each cell's number (NaN if it has none), and which cells are words."""
    if len(cells) <= _FEW:
        numbers, words = _parse_few(tuple(cells.to_pylist()), decimal)
        return numbers.copy(), words.copy()
    return _parse(cells, decimal)


@lru_cache(maxsize=256)
def _parse_few(cells: tuple[str, ...], decimal: str) -> tuple[Floats, Mask]:
    """Most text columns have the same few values in every batch, and compiling the patterns is then the whole cost."""
    return _parse(pa.array(cells, pa.string()), decimal)


def _parse(cells: pa.Array, decimal: str) -> tuple[Floats, Mask]:
    cells = _with_points(keys(_without_units(cells)), decimal)
    named = np.asarray(pc.index_in(cells, pa.array(list(_NAMED))).fill_null(-1))
    numbers = np.array([*_NAMED.values(), np.nan])[named]
    plain = matches(cells, _NUMBER)
    numbers[plain] = np.asarray(cells.filter(plain).cast(pa.float64()))
    hexadecimal = matches(cells, "0x[0-9a-f]{1,16}")
    numbers[hexadecimal] = [float(int(cell, 16)) for cell in cells.filter(hexadecimal).to_pylist()]
    return numbers, (named < 0) & ~plain & ~hexadecimal


def _without_units(cells: pa.Array) -> pa.Array:
    if matches(cells, r" *[\d.,]+ [KMGT] *").any():
        for unit, exponent in _UNITS.items():
            cells = pc.replace_substring_regex(cells, rf"^( *\d+(?:[.,]\d+)?) {unit} *$", rf"\1{exponent}")
    return cells


def _with_points(cells: pa.Array, decimal: str) -> pa.Array:
    """Rewrite numbers with a leading sign and a decimal point, and without thousands separators."""
    if decimal == "." and not matches(cells, _DECORATED).any():
        return cells
    cells = pc.replace_substring_regex(cells, r"^(?:\((\d[\d.,]*)\)|(\d[\d.,]*)-)$", r"-\1\2")  # (5) and 5-
    cells = pc.replace_substring_regex(cells, r"^([+-]?[\d.,]+) ?%$", r"\1e-2")
    cells = _without(cells, matches(cells, _SPACE_GROUPS), _SPACES)
    if decimal == ",":
        cells = _without(cells, matches(cells, _POINT_GROUPS) & ~matches(cells, _ADDRESS), r"\.")
    else:
        cells = _without(cells, matches(cells, _COMMA_GROUPS), ",")
    return pc.replace_substring(cells, ",", ".") if decimal == "," else cells


def _without(cells: pa.Array, where: Mask, pattern: str) -> pa.Array:
    return pc.if_else(where, pc.replace_substring_regex(cells, pattern, ""), cells) if where.any() else cells


def canonical(words: list[str]) -> list[str]:
    """Each word as a column of no declared type has it: numbers in their one spelling, and "" for missing."""
    cells = pa.array(words, pa.string())
    numbers, wordy = parse(cells)
    spelled = ["" if np.isnan(number) else spell(number) for number in numbers.tolist()]
    if (commas := wordy & matches(cells, DECIMAL_SIGNS[","])).any():
        for place, number in zip(np.flatnonzero(commas), parse(cells.filter(commas), ",")[0].tolist(), strict=True):
            spelled[place], wordy[place] = spell(number), False
    return [word if is_word else other for word, other, is_word in zip(words, spelled, wordy, strict=True)]


def as_numbers(column: pd.Series) -> Floats:
    """A table's column as numbers. Words become NaN."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return np.asarray(column.to_numpy(), dtype=np.float64)
    numbers, _ = parse(pa.array(column.cat.categories.tolist(), pa.string()))
    return np.asarray(np.append(numbers, np.nan)[column.cat.codes.to_numpy()])


def as_text(column: pd.Series) -> pd.Categorical:
    """A table's column as categories, with numbers spelled as they are in a text column."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.array
    codes, numbers = pd.factorize(np.asarray(column, dtype=np.float64))
    return categorical(codes, [spell(number) for number in numbers.tolist()])


def categorical(codes: Array, names: Sequence[str | None]) -> pd.Categorical:
    """Codes into `names`, with equal names merged and the categories sorted. -1 and None are missing."""
    categories = sorted({name for name in names if name is not None})
    place: dict[str | None, int] = {name: code for code, name in enumerate(categories)}
    recode = np.array([*(place.get(name, -1) for name in names), -1], dtype=np.int32)
    return pd.Categorical.from_codes(recode.take(codes), pd.Index(categories, dtype=str), validate=False)
