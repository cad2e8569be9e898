"""Each row's time, for splits by time and for alarms a day."""

import re
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from fedbench.core.arrays import Floats, Mask
from fedbench.core.errors import InputError
from fedbench.data.columns import is_text
from fedbench.data.reading import as_text

NUMERIC_DATE = re.compile(r"(?<![\d/.:-])(\d{1,2})[/.-](\d{1,2})[/.-](?:\d{4}|\d\d)(?!\d)")
HAS_DATE = re.compile(r"\d[/.-]\d+[/.-]\d|[A-Za-z]{3}.*\d{4}|\d[ -][A-Za-z]{3}|\d{8}")
HAS_ZONE = re.compile(r"\d(:\d\d|T\d{4}).*(\d ?Z\b|UTC|GMT|[\d ][+-]\d\d(:?\d\d)?$|[+-]\d{4} )")
EPOCH = pd.Timestamp(0, tz="UTC")


def read_times(frame: pd.DataFrame, columns: Sequence[str], form: str | None) -> tuple[Floats, bool]:
    """Times that sort rightly, and whether they are seconds. Several columns, such as date and time, are joined."""
    if len(columns) == 1 and not is_text(frame[columns[0]]) and form is None:
        return _from_numbers(frame[columns[0]].to_numpy())
    codes, values = pd.factorize(_written(frame, columns))
    stamps = _parse(pd.Index(values, dtype="str"), form, " and ".join(f"'{name}'" for name in columns))
    return np.append((stamps - EPOCH).total_seconds(), np.nan)[codes], True


def _written(frame: pd.DataFrame, columns: Sequence[str]) -> pd.Series:
    text = pd.Series(as_text(frame[columns[0]])).astype("str")
    for column in columns[1:]:
        text = text + " " + pd.Series(as_text(frame[column])).astype("str")
    return text


def without_zone(frame: pd.DataFrame, columns: Sequence[str], form: str | None) -> Mask:
    """The rows whose time is a wall clock's, which `read_times` takes for UTC."""
    if "%z" in (form or "").lower() or (len(columns) == 1 and not is_text(frame[columns[0]]) and form is None):
        return np.zeros(len(frame), bool)
    codes, values = pd.factorize(_written(frame, columns))
    return np.array([*(not HAS_ZONE.search(value) for value in values), False])[codes]  # type: ignore[no-any-return]


def in_zone(seconds: Floats, zone: str, notes: list[str]) -> Floats:
    """Wall-clock times in `zone` as seconds since 1970."""
    clock = pd.to_datetime(np.floor(seconds), unit="s")
    early, late = (clock.tz_localize(zone, np.full(len(clock), dst), nonexistent="NaT") for dst in (True, False))
    if early.hasnans:
        raise InputError(
            f"The time {clock[early.isna()][0]} does not exist in {zone}, whose clocks went forward then. "
            "Check data.timezone: a clock that never changes has a zone such as Etc/GMT+5."
        )
    if twice := int((early != late).sum()):
        notes.append(f"{twice:,} times came twice in {zone}, when its clocks went back. Each counts as the earlier.")
    return np.asarray((early - EPOCH).total_seconds() + seconds % 1)


def _from_numbers(values: Floats) -> tuple[Floats, bool]:
    """Seconds, or thousandths and so on, since 1970. Other numbers only give an order."""
    values = np.where(np.isfinite(values), values, np.nan)
    for unit in (1, 1e3, 1e6, 1e9):
        if (values > 5e8 * unit).any() and not ((values < 5e8 * unit) | (values > 5e9 * unit)).any():
            return values / unit, True
    return values, False


def _parse(values: pd.Index, form: str | None, where: str) -> pd.DatetimeIndex:
    if form is None:
        if dateless := [value for value in values[:1000] if not HAS_DATE.search(value)]:
            raise InputError(
                f"The time '{dateless[0]}' in {where} has no date. Give data.time both columns, as in "
                "data.time=[date,time], or set data.time_format."
            )
        stamps = _guess(values, _day_first(values, where))
    else:
        try:
            stamps = pd.to_datetime(values, format=form, utc=True, errors="coerce")
        except ValueError as error:
            raise InputError(f"data.time_format is '{form}', which is no date format: {error}.") from None
    if stamps.hasnans:
        raise InputError(
            f"'{values[stamps.isna()][0]}' in {where} is no time{f' of the form {form}' if form else ''}. "
            "Mend it, or set data.time_format, such as data.time_format='%d/%m/%Y %H:%M'."
        )
    return stamps


def _day_first(values: pd.Index, where: str) -> bool:
    dates = np.array([found.groups() for found in map(NUMERIC_DATE.search, values) if found], int).reshape(-1, 2)
    day_first, month_first = (dates[:, 0] > 12).any(), (dates[:, 1] > 12).any()
    if day_first == month_first and (day_first or (dates[:, 0] != dates[:, 1]).any()):
        example = next(value for value in values if NUMERIC_DATE.search(value))
        raise InputError(
            f"Dates in {where}, such as '{example}', may have the day or the month first. Settle it with "
            "data.time_format, such as data.time_format='%d/%m/%Y %H:%M'."
        )
    return bool(day_first)


def _guess(values: pd.Index, day_first: bool) -> pd.DatetimeIndex:
    """The quick forms first. ISO dates go before the rest, which would read 2024-01-02 by `day_first` too."""
    stamps = pd.Series(pd.to_datetime(values, format="ISO8601", utc=True, errors="coerce").as_unit("us"))
    with warnings.catch_warnings(action="ignore"):
        for form in (None, "mixed"):
            left = stamps.isna().to_numpy()
            parsed = pd.to_datetime(values[left], format=form, dayfirst=day_first, utc=True, errors="coerce")
            stamps[left] = parsed.as_unit("us")
    return pd.DatetimeIndex(stamps)
