"""A user's delay matrix. Every cell counts, so unlike a table of rows, nothing in it is skipped or filled."""

import math
from pathlib import Path

import numpy as np

from fedbench.core.arrays import Floats
from fedbench.core.errors import InputError
from fedbench.data.reading.sheet import Reading
from fedbench.data.reading.text import TextFile, split_lines

Line = tuple[int, list[str]]


def read_delays(path: Path, brokers: int | None, clients: int | None) -> Floats:
    """Milliseconds, one row a broker and one column a client. Rows and columns may carry names."""
    lines = _lines(path)
    heading: list[str] = []
    while lines and not any(_is_number(cell) for cell in lines[0][1]):  # a title, or the clients' names
        heading = lines.pop(0)[1]
    if not lines:
        raise InputError(f"{path} holds no delays. Give one row of milliseconds for each broker.")
    if lines[0][1] == ["", *map(str, range(len(lines[0][1]) - 1))] and len(lines) > 1:  # as pandas numbers them
        lines, skip = lines[1:], 1
    else:
        skip = int(not any(_is_number(cells[0]) for _, cells in lines) and all(cells[0] for _, cells in lines))
    if skip and lines[-1][1][0].casefold() in ("total", "sum", "mean", "average"):
        raise InputError(f"{path}: line {lines[-1][0]} is a summary, not a broker. Delete it.")
    shape = brokers or len(lines), clients or max(len(heading), *(len(cells) for _, cells in lines)) - skip
    rows = [cells[skip:] for _, cells in lines]
    delays = np.empty(shape)
    for b, c in np.ndindex(max(shape[0], len(rows)), max(shape[1], *map(len, rows))):
        text = rows[b][c] if b < len(rows) and c < len(rows[b]) else ""
        place = f" (line {lines[b][0]})" if b < len(rows) else ""
        cell = f"{path}: the delay in row {b + 1}, column {c + 1}{place}"
        if b < shape[0] and c < shape[1]:
            delays[b, c] = _delay(text, cell, shape)
        elif text:
            raise InputError(
                f"{cell} lies outside the {shape[0]} × {shape[1]} that partition.brokers and partition.clients set."
            )
    return delays


def _delay(text: str, cell: str, shape: tuple[int, int]) -> float:
    if not text:
        raise InputError(f"{cell} is missing. {shape[0]} brokers by {shape[1]} clients need one in every cell.")
    if not _is_number(text) or not 0 <= (value := float(text.replace(",", "."))) < math.inf:
        raise InputError(f"{cell} is '{text}', but it should be a number of milliseconds, 0 or more.")
    return value


def _is_number(text: str) -> bool:
    try:
        float(text.replace(",", "."))
    except ValueError:
        return False
    return True


def _lines(path: Path) -> list[Line]:
    """The lines that hold anything, without empty cells at their ends."""
    reading = Reading(f"partition.delays, {path}", {}, [])
    try:
        with TextFile(lambda: path.open("rb"), reading).open() as stream:
            text = stream.read()
    except OSError as error:
        raise InputError(f"partition.delays: cannot read '{path}': {error.strerror}.") from None
    lines = []
    for row, number in split_lines(text.split("\n"), reading)[1]:
        cells = [cell.strip() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            lines.append((number, cells))
    return lines
