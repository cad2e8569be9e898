"""The trees' survey under masks, where every cell of a sum is sent, occupied or not.

The whole grid would cost half a megabyte a feature. So a first sum finds the blocks of places that hold any row,
and a second counts only their places. The result is the same, and tells the server no more.
"""

import numpy as np

from fedbench.core.arrays import Ints
from fedbench.federation import sums
from fedbench.federation.link import Link
from fedbench.federation.messages import Reply, Request
from fedbench.models.boosting.bins import GRID
from fedbench.models.boosting.messages import Survey

BLOCKS, PLACES = BLOCK_TASKS = "survey of blocks", "survey of places"
BLOCK = 128  # places: the values that share a sign and an exponent


def survey_by_blocks(link: Link, features: int, classes: int) -> tuple[Ints, Ints]:
    """The rows of each class, and at each place of the grid, features by `GRID`."""
    total = link.total(Request(BLOCKS, size=classes + features * GRID // BLOCK, columns=1))
    occupied = np.flatnonzero(total[classes:]).astype(np.uint32)
    counts = link.total(Request(PLACES, size=len(occupied) * BLOCK, columns=1, arrays={"blocks": occupied}))
    grid = np.zeros((features * GRID // BLOCK, BLOCK), np.int64)
    grid[occupied] = counts.reshape(-1, BLOCK)
    return total[:classes].copy(), grid.reshape(features, GRID)


def answer_by_blocks(survey: Survey, request: Request) -> Reply:
    """A site's answer to one of `BLOCK_TASKS`."""
    block, within = np.divmod(survey.places, BLOCK)
    if request.task == BLOCKS:
        own, firsts = np.unique(block, return_index=True)
        return sums.sparse(own, [np.add.reduceat(survey.counts, firsts)], head=survey.class_counts)
    return sums.sparse(np.searchsorted(request.arrays["blocks"], block) * BLOCK + within, [survey.counts])
