"""An autoencoder's scores under masks. A masked sum needs a size, so rows are counted on a fixed grid."""

import numpy as np

from fedbench.core.arrays import Floats, Ints
from fedbench.federation.rows import HeldOut

# A score is the log of a mean squared error. So a cell spans 1.6% of the error, from 2e-9 to 160,000.
CELLS, CELLS_A_UNIT, LOWEST = 2048, 64, -20


def count_on_grid(rows: HeldOut, scores: Floats) -> Ints:
    """Groups of rows by normal or attack by cells, flat. The outer cells take whatever lies beyond them."""
    cell = np.clip((scores - LOWEST) * CELLS_A_UNIT, 0, CELLS - 1).astype(np.int64)
    group = np.searchsorted(rows.ends, np.arange(len(rows.y)), "right")
    return np.bincount((2 * group + rows.y) * CELLS + cell, minlength=2 * len(rows.ends) * CELLS)
