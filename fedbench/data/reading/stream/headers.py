"""The header of a stream. No rows below it can vouch for it, so it is known by the names that the reader wants."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import pyarrow as pa

from fedbench.data.reading.cells import fold, parse
from fedbench.data.reading.dialects import Dialect, unpadded, zeek_dialect
from fedbench.data.reading.sheet import HEAD_ROWS, ColumnKind, Reading
from fedbench.data.reading.text import split_lines

FROM_THE_TOP = "To follow a file from its header, use `tail -n +1 -F FILE`."

_NUMBER = re.compile(r" *[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)? *")
_ADDRESS, _COUNT, _WORD = r"[\d.]{7,15}|[\da-f.]*:[\da-f:.]*", r"\d+|-", r"[^\t ]+"
# Each field's name, type and values, in the order of Zeek's record Conn::Info. Scripts add theirs at the end.
_CONN_LOG = [
    ("ts", "time", r"\d+\.\d+"),
    ("uid", "string", r"C\w+"),
    ("id.orig_h", "addr", _ADDRESS),
    ("id.orig_p", "port", r"\d{1,5}"),
    ("id.resp_h", "addr", _ADDRESS),
    ("id.resp_p", "port", r"\d{1,5}"),
    ("proto", "enum", "tcp|udp|icmp|unknown_transport"),
    ("service", "string", _WORD),
    ("duration", "interval", r"\d+\.\d+(e-\d+)?|-"),
    ("orig_bytes", "count", _COUNT),
    ("resp_bytes", "count", _COUNT),
    ("conn_state", "string", "S[0-3FH]|REJ|RST[OR]|RSTOS0|RSTRH|SHR|OTH|-"),
    ("local_orig", "bool", "[TF-]"),
    ("local_resp", "bool", "[TF-]"),
    ("missed_bytes", "count", _COUNT),
    ("history", "string", r"[A-Za-z^]+|-"),
    *((name, "count", _COUNT) for name in ("orig_pkts", "orig_ip_bytes", "resp_pkts", "resp_ip_bytes")),
    ("tunnel_parents", "set[string]", _WORD),
]


@dataclass(frozen=True)
class Wanted:
    """What a stream is read for."""

    kinds: Mapping[str, ColumnKind]  # the columns to read
    others: Sequence[str]  # those that are wanted only as written
    check: Callable[[Sequence[str], bool], None]  # is given each header's names, and whether more may come, as in JSON

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(map(fold, [*self.kinds, *self.others]))

    def misreads(self, names: Sequence[str], cells: Sequence[str]) -> bool:
        """Whether these names would put a word of the row in a column of numbers."""
        numbers = {fold(name) for name, kind in self.kinds.items() if kind == "number"}
        found = pa.array([cell for name, cell in zip(names, cells, strict=False) if fold(name) in numbers], pa.string())
        return bool((parse(found, ".")[1] & parse(found, ",")[1]).any())


def naming(names: Iterable[str], least: int) -> str:
    """A pattern for every line that has at least so many of the names, and few others."""
    words = sorted((max(name.split() or [""], key=len) for name in names), key=len, reverse=True)
    return "(?i)" + "|".join(map(re.escape, words[: len(words) - least + 1]))


def csv_header(line: str, marks: str, wanted: Wanted, reading: Reading) -> Dialect | None:
    """The line as a header, under the delimiter that gives most of the wanted names. A row can hold one by chance."""
    splits = {mark: split(line, mark, reading) for mark in marks}
    found = {mark: len(wanted.names.intersection(map(fold, cells))) for mark, cells in splits.items()}
    mark = max(marks, key=found.__getitem__)
    if found[mark] < min(2, len(wanted.names)) or (mark == " " and 2 * found[mark] < len(wanted.names)):
        return None
    return _plain(splits[mark], mark, reading)


def is_glued(names: Sequence[str], old: Sequence[str]) -> bool:
    """Whether a would-be header begins with a cut line, as when its writer died and started again."""
    if any(_NUMBER.fullmatch(name) for name in set(names) - set(old)):
        return True
    first, *rest = names[-len(old) :]
    return bool(old[0]) and rest == list(old[1:]) and first != old[0] and first.rstrip('"').endswith(old[0])


def is_cut(names: Sequence[str], old: Sequence[str]) -> bool:
    """Whether a would-be header is only the start or the end of the old one."""
    part, whole = ("\0".join(each).replace('"', "") for each in (names, old))
    return part != whole and (whole.startswith(part) or whole.endswith(part))


def is_extended(names: Sequence[str], old: Sequence[str]) -> bool:
    """Whether a would-be header is the old one with words before it, which may be those of a cut line."""
    return len(names) > len(old) and list(names[-len(old) :]) == list(old)


def may_be_damaged(names: Sequence[str], old: Sequence[str]) -> bool:
    """Whether a cut could have made it of the old header. If that has no first name, a cut line can hide there."""
    differs_in_last = list(names[:-1]) == list(old[: len(names) - 1])
    is_near = is_cut(names, old) or is_extended(names, old) or differs_in_last or not old[0]
    return is_near and list(names) != list(old)


def is_reordered(names: Sequence[str], old: Sequence[str]) -> bool:
    """Whether the end of a glued line has a known column in another place. Its first name is lost in the cut."""
    pairs = zip(map(fold, reversed(names)), map(fold, reversed(old[1:])), strict=False)
    known = set(map(fold, old))
    return any(name != before and name in known for name, before in pairs)


def widest_split(line: str, marks: str, reading: Reading) -> list[str]:
    """The filled cells of a line that is no header. Spaces part the words of a title, so they do not count."""
    splits = [split(line, mark, reading) for mark in marks.replace(" ", "") or marks]
    return max(([cell for cell in cells if cell.strip()] for cells in splits), key=len)


def numbered_columns(lines: Sequence[str], reading: Reading) -> Dialect:
    """For `data.header=false`: as many columns as most of the first lines have."""
    lines = [line for line in lines[:HEAD_ROWS] if line.strip()]
    lines = [line for line in lines if not line.startswith("#")] or lines
    delimiter, rows = split_lines(lines, reading)
    widths = Counter(
        map(len, [split(line, " ", reading) for line in lines] if delimiter == " " else [row for row, _ in rows])
    )
    return _plain([""] * widths.most_common(1)[0][0], delimiter, reading)


def standard_conn_log(line: str, reading: Reading) -> Dialect | None:
    """For a line that `tail` has parted from its header, if every value fits its standard field."""
    cells = line.replace("   ", "\t").split("\t")
    names, types, patterns = zip(*_CONN_LOG, strict=True)
    if len(cells) < len(names) or not all(map(re.fullmatch, patterns, cells)):
        return None
    reading.note(
        "it begins without a #fields line. Its values fit Zeek's standard conn.log, "
        f"so its first {len(names)} fields are named in that order. {FROM_THE_TOP}"
    )
    added = "   " if "   " in line else "\t"  # IoT-23 appends its labels with spaces
    fields = "\t".join(["#fields", *names]) + "".join(f"{added}field{k + 1}" for k in range(len(names), len(cells)))
    return zeek_dialect(fields + "\n" + "\t".join(["#types", *types]), reading)


def split(line: str, mark: str, reading: Reading) -> list[str]:
    _, rows = split_lines([unpadded(mark, line)], replace(reading, options={"delimiter": mark}))
    return rows[0][0]


def _plain(names: list[str], delimiter: str, reading: Reading) -> Dialect:
    reading.check_width(len(names))
    return Dialect(names, delimiter, 0, len(names), partial(unpadded, delimiter))
