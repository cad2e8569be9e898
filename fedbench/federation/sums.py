"""Replies that can be added up, and their sum. Sums do not depend on which site holds which row."""

from collections.abc import Iterable, Sequence

import numpy as np

from fedbench.core import varints
from fedbench.core.arrays import Array, Ints
from fedbench.federation.messages import Reply


def dense(values: Array) -> Reply:
    """A vector, added entry by entry."""
    return Reply(arrays={"dense": values})


def sparse(cells: Ints, columns: Sequence[Ints], head: Ints | None = None) -> Reply:
    """The occupied `cells`, ascending, of a table of integers, with each column's values in them.

    The sum is the table row by row. A short dense `head` can travel in the same message, and comes first.
    """
    gaps = cells.copy()
    gaps[1:] -= cells[:-1]
    message = varints.encode(*([] if head is None else [head]), gaps, *columns)
    return Reply(values={"columns": len(columns)}, arrays={"sparse": np.frombuffer(message, np.uint8)})


def add_up(replies: Iterable[Reply], size: int | None) -> Array:
    """A vector of that size. Replies are taken one at a time, so that they never pile up.

    Without a size they must be sparse, and the sum stays so: a row for each occupied cell, with the
    cell's number and then its columns.
    """
    if size is None:
        return _merge(replies)
    total: Array = np.zeros(size, np.int64)
    for reply in replies:
        if "dense" in reply.arrays:
            total = total + reply.arrays["dense"]
        else:
            _add_sparse(total, *_unpack(reply))
    return total


def _unpack(reply: Reply) -> tuple[Ints, Ints, list[Ints]]:
    arrays, count = varints.decode(reply.arrays["sparse"].tobytes()), int(reply.values["columns"])
    *head, gaps = arrays[:-count]
    return head[0] if head else gaps[:0], gaps.cumsum(), arrays[-count:]


def _add_sparse(total: Array, head: Ints, cells: Ints, columns: list[Ints]) -> None:
    total[: len(head)] += head
    table = total[len(head) :].reshape(-1, len(columns))
    for c, column in enumerate(columns):
        np.add.at(table[:, c], cells, column)


def _merge(replies: Iterable[Reply]) -> Ints:
    rows = np.concatenate([np.column_stack([cells, *columns]) for _, cells, columns in map(_unpack, replies)])
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    cells, firsts = np.unique(rows[:, 0], return_index=True)
    return np.column_stack([cells, np.add.reduceat(rows[:, 1:], firsts)])
