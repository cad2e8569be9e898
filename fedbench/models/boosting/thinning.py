"""Fewer bins in each round. Neighbours are merged, in other places each time, so that every edge has its turns."""

from typing import NamedTuple

import numpy as np

from fedbench.core.arrays import Ints, compiled
from fedbench.models.boosting.bins import Bins

GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly over [0, 1), however few are taken


class RoundBins(NamedTuple):
    """The layout of one round's histograms. The server and every site work it out for themselves."""

    starts: Ints  # as in `Bins`
    commonest: Ints
    cells: Ints  # for each cell of the full histogram, the one that it adds to, or -1 if that is not sent
    last_bins: Ints  # for each cell, the last of the feature's full bins that it holds


def thin(bins: Bins, most: int | None, round: int) -> RoundBins:
    return RoundBins(*_thin(bins.starts, bins.commonest, most or 256, round))


@compiled(nogil=True)
def _thin(full_starts: Ints, full_commonest: Ints, most: int, round: int) -> tuple[Ints, Ints, Ints, Ints]:
    starts, commonest = np.ones_like(full_starts), np.empty_like(full_commonest)
    cells, last_bins = np.zeros(full_starts[-1], np.int64), np.zeros(full_starts[-1], np.int64)
    for f in range(len(commonest)):
        edges = full_starts[f + 1] - full_starts[f] - 1
        kept = min(edges, most - 1)
        shift = int((round + f) * GOLDEN % 1 * edges)
        merged = (np.arange(edges + 1) * kept + shift) // max(edges, 1)  # rises from 0 to `kept` in even steps
        starts[f + 1], commonest[f] = starts[f] + kept + 1, merged[full_commonest[f]]
        for b in range(edges + 1):
            cells[full_starts[f] + b] = -1 if merged[b] == commonest[f] else starts[f] + merged[b]
            last_bins[starts[f] + merged[b]] = b
    return starts, commonest, cells, last_bins
