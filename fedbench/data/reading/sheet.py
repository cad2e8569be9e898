"""What every format is turned into, and what it is told while it is read."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Literal, TypedDict

import pyarrow as pa

from fedbench.core.errors import InputError

MAX_COLUMNS = 10_000
MAX_UNPACKED = 64 << 30  # bytes
HEAD_ROWS = 200  # the header is looked for among these

Opener = Callable[[], IO[bytes]]
# `number`: words are missing. `text`: as written, but for spacing. `name`: a label or site, whose spellings merge.
# `code`: text, but its numbers go by the column's decimal mark, as in training. A hash has no list to find them in.
ColumnKind = Literal["number", "text", "name", "code"]


class ReadOptions(TypedDict, total=False):
    """The `data` keys that say how to read. One that is absent or None is found from each file."""

    header: bool
    charset: str | None
    delimiter: str | None
    decimal: str | None
    path: str | None
    likely_decimal: str | None  # a mark for the columns that do not settle it, such as the training data's
    likely_charset: str | None  # for a file that is not Unicode, which cannot show its charset
    likely_delimiter: str | None  # one more to choose from, and the choice if none fits


def as_written(cells: pa.Array) -> pa.Array:
    return cells


@dataclass(frozen=True)
class Batch:
    """Some rows of a file, as one array of strings or numbers for each name."""

    names: Sequence[str]
    cells: Sequence[pa.Array]
    text: frozenset[int] = frozenset()  # the places of the columns that the format declares as text
    markers: bool = True  # whether a cell such as `-` may be missing; if not, only the format's own are
    meaning: Callable[[pa.Array], pa.Array] = as_written  # a column without what only its format understands

    def __len__(self) -> int:
        return len(self.cells[0]) if self.cells else 0


@dataclass(frozen=True)
class Sheet:
    """One table of any format."""

    batches: Callable[["Reading"], Iterator[Batch]]  # from the start, each time
    delimiter: str = ""
    survey: bool = True  # whether any column's decimal mark could be a comma
    points: bool = False  # whether the format itself lays down the decimal point, outside its declared text
    empty_part: bool = False  # a Parquet file without rows, which Spark writes for an idle task
    is_json: bool = False


@dataclass(frozen=True)
class Reading:
    """One file being read: its name in messages, the options, and the notes for the user."""

    name: str
    options: ReadOptions
    notes: list[str]

    @property
    def header(self) -> bool:
        return self.options.get("header", True)

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.name}: {problem}")

    def note(self, text: str) -> None:
        self.notes.append(f"{self.name}: {text}")

    def not_read(self, names: Sequence[str], advice: str = "") -> None:
        if names:
            more = f" and {len(names) - 20:,} more" if len(names) > 20 else ""
            self.note(f"did not read {', '.join(names[:20])}{more}. {advice}".strip())

    def skipped(self, count: int, what: str, where: str = "") -> None:
        if count:
            self.note(f"skipped {count:,} {what}{'s' if count > 1 else ''}{where}.")

    def check_width(self, columns: int) -> None:
        if columns > MAX_COLUMNS:
            raise self.error(
                f"it has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
                "Keep one record on each row, and remove the columns that you do not need."
            )

    def check_size(self, size: int, limit: int = MAX_UNPACKED) -> None:
        if size > limit:
            raise self.error(
                f"it unpacks to more than {limit / 2**30:.3g} GB, the limit for this file. "
                "If it is sound, unpack or export it as CSV, and give that."
            )
