"""The side that holds rows. Nothing but sums leaves it."""

import numpy as np

from fedbench.core.arrays import Array, Floats, Ints, Matrix, Vector, compiled
from fedbench.models.boosting.bins import GRID, grid_places
from fedbench.models.boosting.messages import UNIT, Histograms, Level, Setup, Survey
from fedbench.models.boosting.rounding import coarsen, row_hashes
from fedbench.models.boosting.settings import Boosting
from fedbench.models.boosting.thinning import thin


class BinnedRows:
    def __init__(self, x: Matrix, y: Ints, classes: int, settings: Boosting | None = None) -> None:
        self.x, self.y, self.classes, self.settings = x, y, classes, settings or Boosting()

    def survey(self) -> Survey:
        found = [np.unique(f * GRID + grid_places(column), return_counts=True) for f, column in enumerate(self.x.T)]
        places, counts = map(np.concatenate, zip(*found, strict=True))
        return Survey(np.bincount(self.y, minlength=self.classes), places, counts)

    def set_up(self, setup: Setup) -> None:
        self.bins, self.binned = setup.bins, setup.bins.of(self.x)
        self.weights = setup.weights if len(setup.weights) else np.ones(self.classes, np.float32)
        if self.settings.gradient_bits is not None:
            self.hashes = row_hashes(self.x, self.y)
        self.row_starts, self.row_cells = _cells_by_row(self.binned, setup.bins.starts, setup.bins.commonest)
        # These two are trees by rows.
        self.logits = np.repeat(setup.prior.astype(np.float64)[:, None], len(self.y), axis=1)
        self.node = np.empty(self.logits.shape, np.int32)  # within the current level, or -1 past a leaf
        self._return_to_roots()

    def histograms(self, round: int) -> Histograms:
        if round != self.round:
            self._begin(round)
        rows = self.row_starts, self.row_cells, self.thinned.cells
        exact = None if self.settings.gradient_bits is None else self.exact
        return Histograms(*_histograms(self.node, self.wanted, self.sent, exact, *rows, self.thinned.starts[-1]))

    def totals(self) -> Histograms:
        """The wanted nodes' sums in whole units, a cell each."""
        sums = _totals(self.node, self.wanted, self.exact)
        cells = np.flatnonzero(sums[:, 1])
        return Histograms(cells, sums[cells, 0], sums[cells, 1])

    def _begin(self, round: int) -> None:
        self.round, self.thinned = round, thin(self.bins, self.settings.round_bins, round)
        self.exact = np.empty((*self.logits.shape, 2), np.int32 if self.weights.max() * UNIT < 2**31 else np.int64)
        _fill_derivatives(self.exact, self.logits, self.y, self.weights)
        bits = self.settings.gradient_bits
        self.sent = self.exact if bits is None else coarsen(self.exact, self.hashes, bits, round)

    def descend(self, level: Level) -> None:
        wanted = _descend(self.node, self.logits, self.binned, level.feature, level.last_bin, level.summed, level.value)
        if len(wanted):
            self.wanted = wanted
        else:
            self._return_to_roots()

    def _return_to_roots(self) -> None:
        self.wanted = np.arange(len(self.node))
        self.node[:] = self.wanted[:, None]
        self.round = 0  # whose derivatives are at hand


class OneSite:
    """What `boost` asks for, when all rows are in one place."""

    def __init__(self, rows: BinnedRows) -> None:
        self.rows = rows

    def survey(self) -> tuple[Ints, Ints]:
        survey, grid = self.rows.survey(), np.zeros((self.rows.x.shape[1], GRID), np.int64)
        grid.flat[survey.places] = survey.counts
        return survey.class_counts, grid

    def histograms(self, round: int, cells: int) -> Ints:
        return _filled(self.rows.histograms(round), cells)

    def totals(self, nodes: int) -> Ints:
        return _filled(self.rows.totals(), nodes)

    def set_up(self, setup: Setup) -> None:
        self.rows.set_up(setup)

    def descend(self, level: Level) -> None:
        self.rows.descend(level)


def _filled(own: Histograms, cells: int) -> Ints:
    sums = np.zeros((cells, 2), np.int64)
    sums[own.cells, 0], sums[own.cells, 1] = own.gradients, own.hessians
    return sums


@compiled(nogil=True)
def _cells_by_row(binned: Array, starts: Ints, commonest: Ints) -> tuple[Ints, Array]:
    """The cells that each row adds to. They are few, since most features of a row are in their commonest bin."""
    features, rows = binned.shape
    size = 0
    for f in range(features):
        size += (binned[f] != commonest[f]).sum()
    row_starts, cells, size = np.zeros(rows + 1, np.int64), np.empty(size, np.uint32), 0
    for i in range(rows):
        for f in range(features):
            if binned[f, i] != commonest[f]:
                cells[size] = starts[f] + binned[f, i]
                size += 1
        row_starts[i + 1] = size
    return row_starts, cells


@compiled(nogil=True)
def _fill_derivatives(out: Array, logits: Floats, y: Ints, weights: Vector) -> None:
    """The weighted log loss's gradient and hessian in whole units, trees by rows by two."""
    trees, rows = logits.shape
    binary = trees == 1  # class 0's logit is then fixed at 0
    # One of a softmax's logits is redundant, which Friedman (2001) corrects by this factor.
    factor = 1.0 if binary else trees / (trees - 1)
    odds = np.empty(trees)
    for i in range(rows):
        top = 0.0 if binary else -np.inf
        for t in range(trees):
            top = max(top, logits[t, i])
        total = np.exp(-top) if binary else 0.0
        for t in range(trees):
            odds[t] = np.exp(logits[t, i] - top)
            total += odds[t]
        unit = UNIT * np.float64(weights[y[i]])
        for t in range(trees):
            p = odds[t] / total
            out[t, i, 0] = np.rint(unit * (p - (y[i] == t + binary)))
            # Never 0, so that a cell is empty exactly when its hessian is.
            out[t, i, 1] = max(1.0, np.rint(unit * factor * p * (1 - p)))


@compiled(nogil=True)
def _histograms(
    node: Array,
    wanted: Ints,
    derivatives: Array,
    exact: Array | None,
    row_starts: Ints,
    row_cells: Array,
    merged: Ints,
    width: int,
) -> tuple[Ints, Ints, Ints]:
    """The occupied cells of the `wanted` nodes' histograms, with their sums."""
    trees, rows = node.shape
    slot = _slots(wanted)
    if exact is not None:
        width += 1
        totals = _totals(node, wanted, exact)
    sums = np.zeros((width + 1, 2), np.int64)  # the last, -1, takes what is not sent
    out, size = np.empty((3, min(len(wanted) * width, trees * (len(row_cells) + 2 * rows))), np.int64), 0
    for t in range(trees):
        ends, members = _group_rows(node[t], slot, len(wanted))
        for s in range(len(wanted)):
            if ends[s] == ends[s + 1]:
                continue
            _add_rows(sums, members[ends[s] : ends[s + 1]], derivatives[t], row_starts, row_cells, merged)
            if exact is not None:
                sums[width - 1, 0], sums[width - 1, 1] = totals[s, 0], totals[s, 1]
            for cell in range(width):
                if sums[cell, 1]:
                    out[0, size], out[1, size], out[2, size] = s * width + cell, sums[cell, 0], sums[cell, 1]
                    sums[cell, 0] = sums[cell, 1] = 0
                    size += 1
    return out[0, :size], out[1, :size], out[2, :size]


@compiled(nogil=True)
def _slots(wanted: Ints) -> Ints:
    """Each node's place among the wanted, or -1. It goes by node + 1, since a finished row's node is -1."""
    slot = np.full(wanted[-1] + 3, -1)
    for place in range(len(wanted)):  # numba takes seconds to compile an assignment of arrays
        slot[wanted[place] + 1] = place
    return slot


@compiled(nogil=True)
def _totals(node: Array, wanted: Ints, derivatives: Array) -> Ints:
    slot, sums = _slots(wanted), np.zeros((len(wanted) + 1, 2), np.int64)
    for t in range(node.shape[0]):
        for i in range(node.shape[1]):
            s = slot[node[t, i] + 1] + 1
            sums[s, 0] += derivatives[t, i, 0]
            sums[s, 1] += derivatives[t, i, 1]
    return sums[1:]


@compiled(nogil=True)
def _group_rows(node: Array, slot: Ints, slots: int) -> tuple[Ints, Ints]:
    """A counting sort: slot `s` has the rows `members[ends[s] : ends[s + 1]]`. Rows without a slot come first."""
    counts = np.zeros(slots + 1, np.int64)
    for n in node:
        counts[slot[n + 1] + 1] += 1
    ends, members = np.cumsum(counts) - counts, np.empty(len(node), np.int64)
    for i in range(len(node)):
        group = slot[node[i] + 1] + 1
        members[ends[group]] = i
        ends[group] += 1
    return ends, members


@compiled(nogil=True)
def _add_rows(sums: Ints, rows: Ints, derivatives: Array, row_starts: Ints, row_cells: Array, merged: Ints) -> None:
    for i in rows:
        gradient, hessian = derivatives[i, 0], derivatives[i, 1]
        if not hessian:
            continue
        sums[0, 0] += gradient
        sums[0, 1] += hessian
        for cell in row_cells[row_starts[i] : row_starts[i + 1]]:
            sums[merged[cell], 0] += gradient
            sums[merged[cell], 1] += hessian


@compiled(nogil=True)
def _descend(
    node: Array, logits: Floats, binned: Array, feature: Ints, last_bin: Ints, summed: Ints, value: Vector
) -> Ints:
    """Move each row to its node's child, or add its leaf's value. Returns the children to sum next."""
    left = 2 * (np.cumsum(feature >= 0) - 1)
    for t in range(node.shape[0]):
        for i in range(node.shape[1]):
            n = node[t, i]
            if n < 0:
                continue
            if feature[n] >= 0:
                node[t, i] = left[n] + (binned[feature[n], i] > last_bin[n])
            else:
                logits[t, i] += value[n]
                node[t, i] = -1
    wanted: Ints = (left + summed)[feature >= 0]
    return wanted
