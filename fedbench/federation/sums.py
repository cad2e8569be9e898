"""Replies that can be added up, and their sum. Sums do not depend on which site holds which row."""

import zlib
from collections.abc import Iterable, Sequence

import numpy as np

from fedbench.core import varints
from fedbench.core.arrays import Array, Ints
from fedbench.federation.messages import (
    MOST_BYTES,
    MalformedError,
    NotFiniteError,
    Reply,
    Request,
    check_names,
    is_count,
    vector_of,
)
from fedbench.federation.set_aside import SetAside

RAW_DEFLATE = -15  # zlib's name for a stream without its header and checksum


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


def packed(cells: Ints, columns: Sequence[Ints]) -> Reply:
    """`sparse`, deflated, for a sum of known size. It pays where most numbers are far too small to fill their byte."""
    reply = sparse(cells, columns)
    deflater = zlib.compressobj(wbits=RAW_DEFLATE, strategy=zlib.Z_RLE)  # longer matches are slower, and gain nothing
    message = deflater.compress(reply.arrays["sparse"].data) + deflater.flush()
    return Reply(values=reply.values, arrays={"packed": np.frombuffer(message, np.uint8)})


def add_up(replies: Iterable[Reply], size: int | None) -> Array:
    """The sum of replies that must all be well formed."""
    total = RunningSum(size)
    for reply in replies:
        total.add(reply)
    return total.result()


def add_checked(request: Request, replies: Iterable[tuple[int, Reply]], set_aside: SetAside) -> tuple[Array, set[int]]:
    """What a link's `total` does with each site's reply: the sum of the good ones, and the sites of the others."""
    total, bad, any_good = RunningSum(request.size, request.columns), set(), False
    for site, reply in replies:
        try:
            total.add(reply)
            any_good = True
        except MalformedError as fault:
            set_aside.add(request.task, site, fault)
            bad.add(site)
    set_aside.end_round(request.task, request.round, any_good)
    return total.result(), bad


class RunningSum:
    """A vector of that size. Replies are added one at a time, so that they never pile up.

    Without a size they must be sparse, with the bits of finite float64 values for cells, and the sum stays so:
    a row for each occupied cell, with the cell's number and then its columns.
    """

    def __init__(self, size: int | None, columns: int | None = None) -> None:
        self.size, self.columns = size, columns
        self.total: Array = np.zeros(size or 0, np.int64)
        self.rows: list[Ints] = []

    def add(self, reply: Reply) -> None:
        """Raises `MalformedError`, and then leaves the sum as it was."""
        if self.size is None:
            self.rows.append(_as_rows(*self._unpack(reply, MOST_BYTES)))
        elif self.columns is None and "dense" in reply.arrays:
            self.total = self.total + _read_dense(reply, self.size)
        else:
            # At worst every entry has a gap beside it, and a length in the header.
            _add_sparse(self.total, *self._unpack(reply, 3 * varints.LONGEST_VARINT * (self.size + 2)))

    def result(self) -> Array:
        return self.total if self.size is not None else _merge(self.rows)

    def _unpack(self, reply: Reply, most_bytes: int) -> tuple[Ints, Ints, list[Ints]]:
        name = "packed" if "packed" in reply.arrays and self.size is not None else "sparse"
        check_names(reply.arrays, {name}, "arrays")
        check_names(reply.values, {"columns"}, "values")
        message, count = vector_of(reply.arrays, name, np.uint8), reply.values["columns"]
        if not is_count(count) or self.columns not in (None, count):
            raise MalformedError("has the wrong number of columns.")
        if len(message) > most_bytes:
            raise MalformedError(f"has {len(message):,} bytes, and the limit is {most_bytes:,}.")
        return _read_sparse(_inflate(message, most_bytes) if name == "packed" else message, int(count))


def _inflate(message: Array, most_bytes: int) -> Array:
    inflater = zlib.decompressobj(RAW_DEFLATE)
    try:
        inflated = inflater.decompress(message.tobytes(), most_bytes + 1)
    except zlib.error:
        raise MalformedError("cannot be unpacked.") from None
    if len(inflated) > most_bytes:
        raise MalformedError(f"unpacks to more than the limit of {most_bytes:,} bytes.")
    if not inflater.eof or inflater.unused_data:
        raise MalformedError("cannot be unpacked.")
    return np.frombuffer(inflated, np.uint8)


def _read_dense(reply: Reply, size: int) -> Array:
    check_names(reply.arrays, {"dense"}, "arrays")
    check_names(reply.values, set(), "values")
    values = reply.arrays["dense"]
    if not isinstance(values, np.ndarray) or values.shape != (size,) or not np.can_cast(values.dtype, np.float64):
        raise MalformedError(f"is no vector of {size:,} numbers.")
    if values.dtype.kind == "f":
        # Values whose squares are finite are also too small for their sum over the sites to overflow.
        values = values.astype(np.float64, copy=False)
        if not np.vdot(values, values) < np.inf:
            raise NotFiniteError("has numbers that are not finite, or too large to add.")
    return values


def _read_sparse(message: Array, count: int) -> tuple[Ints, Ints, list[Ints]]:
    """The head, the cells and the columns."""
    if not len(message) or message[-1] >= 128:  # the last byte of a varint is below that
        raise MalformedError("is cut short.")
    arrays = varints.decode(message.tobytes())
    numbers = 1 + len(arrays) + sum(map(len, arrays))
    if len(arrays) - count not in (1, 2) or numbers != np.count_nonzero(message < 128):
        raise MalformedError("is no sparse table.")
    *head, gaps = arrays[:-count]
    cells, columns = gaps.cumsum(), arrays[-count:]
    if any(len(column) != len(cells) for column in columns):
        raise MalformedError("has columns of unequal lengths.")
    if (cells[1:] <= cells[:-1]).any():
        raise MalformedError("has cells that do not ascend.")
    return head[0] if head else gaps[:0], cells, columns


def _add_sparse(total: Array, head: Ints, cells: Ints, columns: list[Ints]) -> None:
    rows, rest = divmod(len(total) - len(head), len(columns))
    if rows < 0 or rest or (len(cells) and not 0 <= cells[0] <= cells[-1] < rows):
        raise MalformedError("has cells outside the table.")
    total[: len(head)] += head
    table = total[len(head) :].reshape(-1, len(columns))
    for c, column in enumerate(columns):
        np.add.at(table[:, c], cells, column)


def _as_rows(head: Ints, cells: Ints, columns: list[Ints]) -> Ints:
    if len(head):
        raise MalformedError("has a head, for which the sum has no place.")
    if not np.isfinite(cells.view(np.float64)).all():
        raise NotFiniteError("has cells that are not finite.")
    return np.column_stack([cells, *columns])


def _merge(parts: list[Ints]) -> Ints:
    rows = np.concatenate(parts)
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    cells, firsts = np.unique(rows[:, 0], return_index=True)
    return np.column_stack([cells, np.add.reduceat(rows[:, 1:], firsts)])
