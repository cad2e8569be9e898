"""Which columns are no features: identifiers, free text, and other forms of the label."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from fedbench.core.arrays import Floats, Ints
from fedbench.core.errors import InputError, suggest
from fedbench.data.reading import as_numbers, fold

# Matched against a name's words, joined by spaces: "SrcAddr" and "src_addr" are both "src addr".
# Spaces are optional, since "SRCADDR" cannot be split and letter case must not matter.
_SIDE = "(s|d|src|dst|source|dest|destination)"
NAMES = {
    "address": rf"(.* )?{_SIDE}?(ip|ipv4|ipv6|addr|address|mac|oui)|id (orig|resp) h",
    "port": rf"(.* )?({_SIDE}|ds)?port( ?num(ber)?| no)?|id (orig|resp) p|(.* )?(src|dst|source|dest) ?pr?t",
    "time": r"ts|[sl]time|((frame|event|start|end|last|flow|log) ?)?(date ?)?(time|date)|(.* )?time ?stamp"
    r"|(first|last) ?switched",
    "row number": r"unnamed \d+|index|idx|no|seq|row|(row|record|packet|pkt|frame|patient) ?(num|number|no)|pcap ?cnt",
    "identifier": r"id|p?pid|u?uid|guid|(flow|session|record|row|event|pk ?seq|patient|device|user|dns ?query) ?id"
    r"|data ?set|(community|parent|tx) id|pcap ?file ?name",
    "derived from the label": r"difficulty( ?(level|score))?",  # NSL-KDD: how many classifiers got a row right
}
# A measurement that is named after what it is counted by, as BoT-IoT's TnP_PSrcIP or Pkts_Per_Dport.
PER = r"(.* )?(per|p|tn|psrc|pdst) .*"
VALUES = {
    "address": r"(\d{1,3}\.){3}\d{1,3}([:/-].*)?|([0-9a-f]{2}[:-]){5}[0-9a-f]{2}|[0-9a-f:]*::[0-9a-f:]*"
    r"|([0-9a-f]{1,4}:){7}[0-9a-f]{1,4}",
    "time": r"(.*[ t])?\d{1,2}:\d\d(:\d\d)?([.,]\d+)?\D{0,6}([+-]\d\d:?\d\d)?"
    r"|\d{1,4}[/-](\d\d?|[a-z]{3})[/-]\d{1,4}|\d\d?\.\d\d?\.\d{4}",
}
LABEL_WORDS = {"label", "labels", "class", "attack", "category", "cat", "subcategory", "target", "malicious"}


def find_column(columns: Iterable[str], name: str, key: str) -> str:
    """The column that the setting `key` means by `name`, whatever its case and spacing."""
    known = {fold(column): column for column in columns}
    if fold(name) not in known:
        raise InputError(f"{key} names the column '{name}', which the data lacks. {suggest(name, known.values())}")
    return known[fold(name)]


def words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def is_text(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def numbers_of(column: pd.Series) -> Floats:
    """A column that was numeric in training. Stray words count as missing, but a column of them is a mistake."""
    values = as_numbers(column)
    if not is_text(column):
        return values
    unread = column[column.notna().to_numpy() & np.isnan(values)]
    if len(unread) > 0.5 * column.count():
        raise InputError(
            f"'{column.name}' held numbers in training, but here it holds text such as '{next(iter(unread))}'."
        )
    return values


def identifier_kind(column: pd.Series) -> str | None:
    """What kind of identifier a column is, by its name or its values. Labels play no part."""
    name = " ".join(words(str(column.name)))
    counted = not is_text(column) and re.fullmatch(PER, name)
    for kind, pattern in NAMES.items():
        if re.fullmatch(pattern, name) and not counted:
            return kind
    return _kind_of_text(column) if is_text(column) else _kind_of_numbers(column, name)


def short_ports(frame: pd.DataFrame) -> list[str]:
    """nfdump's `sp` and `dp`, their translated forms, and iptables' `spt` and `dpt`.

    Elsewhere, these may be a set point or a pressure.
    """
    found = [name for name in frame.columns if re.fullmatch("[nx]?[sd]p|[sd]pt", fold(name))]
    if {"sa", "da", "ipkt", "ibyt"}.intersection(map(fold, frame.columns)):
        return found
    values = pd.Series(np.ravel([as_numbers(frame[name]) for name in found])).dropna()
    whole = len(found) > 1 and values.between(0, 65_535).all() and (values % 1 == 0).mean() > 0.9
    return found if whole and values.max() > 10_000 else []  # clients' ports go that high


def _kind_of_text(column: pd.Series) -> str | None:
    values = column.cat.categories
    sample = [value.casefold() for value in values[:: max(1, len(values) // 200)] if value != "0"]
    for kind, pattern in VALUES.items():
        if sum(bool(re.fullmatch(pattern, value[:80])) for value in sample) > 0.8 * len(sample):
            return kind
    return "free text" if len(values) > max(30, 0.5 * column.count()) else None


def _kind_of_numbers(column: pd.Series, name: str) -> str | None:
    values = column.to_numpy()[:100_000]
    values = values[np.isfinite(values)]
    if len(values) < 20:
        return None
    if np.mean(np.diff(values) == 1) > 0.9:
        return "row number"
    if not re.search(r"time|date|seen|start|end|epoch|first|last|\bts\b|^\d+$", name):
        return None
    filled = column[np.isfinite(column)]
    if _epoch_share(filled) == 1:
        return "time"
    # 0 or -1 stands for an event that never came. With such gaps the name and the values must be clearer.
    times, named = filled[filled > 0], re.search(r"time|seen|epoch|\b(date|start|end|first|last|ts\b)|^\d+$", name)
    return "time" if named and times.iloc[:100_000].nunique() >= 10 and _epoch_share(times) > 0.99 else None


def _epoch_share(values: pd.Series) -> float:
    """How many are seconds, milliseconds, microseconds or nanoseconds since 1970, within the years 2001 to 2036."""
    return max(float(values.between(unit, 2.1 * unit, "neither").mean()) for unit in (1e9, 1e12, 1e15, 1e18))


def is_named_as_label(column: str) -> bool:
    name = [word.rstrip("0123456789") for word in words(column)]
    return bool(LABEL_WORDS.intersection(name)) or name in (["type"], ["family"], ["traffic"], ["traffic", "type"])


def restates(column: pd.Series, y: Ints, normal: int, rows_a_value: int = 10) -> bool:
    """Whether a column is the label again: in other words, coarser (attack or not) or finer (subtypes)."""
    named, classes = is_named_as_label(str(column.name)), int(y.max()) + 1
    # A measurement may separate the classes honestly, so only a few distinct values count as a code.
    most = min(1000, max(classes, len(y) // rows_a_value)) if named or is_text(column) else classes
    if len(pd.unique(column.values[:5000])) > most:
        return False
    codes, values = pd.factorize(column, use_na_sentinel=False)
    if not 1 < len(values) <= most:
        return False
    table = np.bincount(codes * classes + y, minlength=len(values) * classes).reshape(-1, classes)
    tables = [table]
    if normal:
        tables.append(np.column_stack([table[:, :normal].sum(1), table[:, normal:].sum(1)]))
    if named:
        tables.append(table.T)
    return any(_errors_left(t) <= (0.02 if named else 0) for t in tables)


def _errors_left(table: Ints) -> float:
    """Errors in guessing a table's column from its row, as a share of those made without knowing it."""
    blind = table.sum() - table.sum(0).max()
    return float((table.sum() - table.max(1).sum()) / blind) if blind else 1.0
