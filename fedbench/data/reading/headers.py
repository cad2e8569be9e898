"""The search for a header among rows typed by people, and for rows below it that are no data."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import median_high

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fedbench.core.arrays import Floats, Ints
from fedbench.core.errors import InputError
from fedbench.data.reading.cells import fold, keys, parse
from fedbench.data.reading.sheet import Batch, Reading

Row = Sequence[str]


def filled(row: Row) -> int:
    return sum(map(bool, map(str.strip, row)))


def extent(row: Row) -> int:
    """The row's width without its trailing empty cells."""
    return next((place for place in range(len(row), 0, -1) if row[place - 1].strip()), 0)


def find_header(
    rows: Sequence[Row], reading: Reading, worded: Callable[[Row], Iterable[tuple[str, Row]]]
) -> tuple[list[str], int]:
    """The column names, and how many of the file's first rows come before the data.

    `worded` gives the place and cells of each row of words below a first row, in the whole file.
    """
    used = [place for place, row in enumerate(rows) if filled(row)]
    if not used:
        raise reading.error("it is empty. Give a file with a header and at least one row.")
    reading.check_width(max(map(extent, rows)))
    titles = _count_titles([rows[place] for place in used], reading.header)
    first = rows[used[titles]]
    reading.skipped(titles, "title row", " above the table")
    if reading.header and not _looks_like_data(first, rows[used[titles] + 1 :]):
        return list(first), used[titles] + 1
    # A shuffled or sorted file has its header among the rows, where it would become a class.
    for where, row in worded(first) if _numbers_in(first) else ():
        if _is_late_header(row, first):
            shown = ", ".join(row[:4])[:60]
            raise reading.error(
                f"{where} ({shown}, ...) looks like the header, but data comes before it. Move it to the top."
            )
    if reading.header:
        raise _unnamed_error(first, reading)
    return [""] * len(first), used[titles]


def _unnamed_error(first: Row, reading: Reading) -> InputError:
    worded = [place for place, cell in enumerate(first) if any(map(str.isalpha, cell))]
    label = worded[-1] if worded and worded[-1] >= extent(first) - 2 else extent(first) - 1
    return reading.error(
        f"its first row ({', '.join(first[:4])[:60]}, ...) looks like data, not column names. "
        "If it has no header, set data.header=false and give the label as a column number "
        f"counted from 0, such as --label {label}. Otherwise, give its columns names."
    )


def _count_titles(rows: Sequence[Row], header: bool) -> int:
    usual = median_high(map(filled, rows))
    least = max(usual // 2 + 1, 2) if header else 2
    titles = next((place for place, row in enumerate(rows) if filled(row) >= least), 0) if usual > 1 else 0
    # A title of several cells, such as "Exported by, Ann", gives way to a wider row of names.
    for place in range(titles + 1, min(titles + 10, len(rows) - 1) if header else 0):
        if extent(rows[place]) > max(map(extent, rows[:place])):
            is_names = np.isnan(_numbers(rows[place])).all() and filled(rows[place]) >= usual - 1
            below = rows[place + 1]
            is_data = len(below) >= extent(rows[place]) and not np.isnan(_numbers(below)).all()
            return place if is_names and is_data else titles
    return titles


def _numbers(row: Row) -> Floats:
    return parse(pa.array([cell.replace(",", "") for cell in row], pa.string()))[0]


def _numbers_in(row: Row) -> int:
    return int(np.count_nonzero(~np.isnan(_numbers(row))))


def _is_late_header(row: Row, first: Row) -> bool:
    """Whether a row is the header of a shuffled or sorted file, whose first row is data."""
    names = [cell.strip(' "') for cell in row if cell.strip(' "')]
    if len(names) < max(extent(first) - 1, 2) or len(set(names)) <= 0.9 * len(names):
        return False
    # A row with a stray word where its only number should be is still a row.
    is_new = _numbers_in(first) > 1 or set(names).isdisjoint(first)
    return is_new and bool(parse(pa.array(names, pa.string()))[1].all())


def _looks_like_data(first: Row, below: Sequence[Row]) -> bool:
    """Whether the first row has numbers, as data does, other than columns numbered 0, 1, 2."""
    below = [row for row in below if filled(row)]
    if not below:
        return False
    values = _numbers(first)
    numbers = values[~np.isnan(values)].tolist()
    if 2 * len(numbers) <= np.count_nonzero(~np.isnan(_numbers(below[0]))) or not numbers:
        return False
    words = [place for place in np.flatnonzero(np.isnan(values)).tolist() if first[place].strip()]
    recurs = any(place < len(row) and row[place] == first[place] for place in words for row in below)
    steps = {b - a for a, b in pairwise(numbers)}
    ascending = min(steps, default=0) > 0 and all(number.is_integer() for number in numbers)
    numbered = numbers == [0] or (ascending and (steps == {1} or len(words) == 1))
    return recurs or not numbered


def data_rows(batches: Iterable[Batch], reading: Reading, skipped: Counter[str]) -> Iterator[Batch]:
    """The batches without blank rows and repeated headers. At the end, notes what was skipped."""
    for batch in batches:
        blank = blank_rows(batch)
        headers = _repeated_headers(batch, blank, reading) if reading.header else []
        skipped.update({"blank row": len(blank), "repeated header": len(headers)})
        if len(blank) or headers:
            keep = np.ones(len(batch), dtype=np.bool_)
            keep[blank] = keep[headers] = False
            batch = replace(batch, cells=[cells.filter(keep) for cells in batch.cells])
        yield batch
    for what, count in skipped.items():
        reading.skipped(count, what)


def blank_rows(batch: Batch) -> Ints:
    return _rows_within(batch, [""])


def _rows_within(batch: Batch, allowed: Sequence[str]) -> Ints:
    """The rows whose every cell is among `allowed`. One column usually rules them all out."""
    rows = np.arange(len(batch), dtype=np.int64)
    wanted = keys(pa.array(allowed, pa.string()))
    for cells in batch.cells:
        if len(rows):
            left = cells if len(rows) == len(cells) else cells.take(rows)
            rows = rows[np.asarray(pc.is_in(keys(batch.meaning(left)), wanted))]
    return rows


def _repeated_headers(batch: Batch, blank: Ints, reading: Reading) -> list[int]:
    names = [fold(name) for name in batch.names]
    headers = []
    for place in np.setdiff1d(_rows_within(batch, batch.names), blank).tolist():
        row = [fold(cells[place].as_py() or "") for cells in batch.cells]
        if row == names:
            headers.append(place)
        elif sorted(row) == sorted(names):
            raise reading.error(
                f"a second header ({', '.join(row[:4])}, ...) has the columns in another order. "
                "Save each table as its own file, and give their folder."
            )
    return headers
