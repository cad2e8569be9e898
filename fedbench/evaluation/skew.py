"""How unlike the clients are: the Jensen-Shannon divergence of each from the whole, in bits."""

import numpy as np
from scipy.special import rel_entr

from fedbench.core.arrays import Array, Floats, Ints, Matrix, compiled

BINS = 50


def jsd(counts: Array) -> Floats:
    """Clients' histograms, along the last axis, against their sum. NaN for a client with no rows."""
    with np.errstate(invalid="ignore"):
        p = counts / counts.sum(-1, keepdims=True)
    whole = counts.sum(0) / counts.sum(0).sum(-1, keepdims=True)
    middle = (p + whole) / 2
    bits: Floats = (rel_entr(p, middle) + rel_entr(whole, middle)).sum(-1) / (2 * np.log(2))
    return np.maximum(bits, 0)


def feature_jsd(x: Matrix, client: Ints, clients: int) -> Floats:
    """Clients by features, on equal-width bins that span each feature's range."""
    low, span = x.min(0).astype(np.float64), np.ptp(x, axis=0).astype(np.float64)
    return jsd(_histograms(x, client, clients, low, BINS / np.where(span > 0, span, 1)))


def label_jsd(y: Ints, client: Ints, clients: int) -> Floats:
    classes = y.max() + 1
    return jsd(np.bincount(client * classes + y, minlength=clients * classes).reshape(clients, classes))


@compiled()
def _histograms(x: Matrix, client: Ints, clients: int, low: Floats, per_unit: Floats) -> Ints:
    counts = np.zeros((clients, x.shape[1], BINS), np.int64)
    for i in range(len(x)):
        for j in range(x.shape[1]):
            counts[client[i], j, min(int((x[i, j] - low[j]) * per_unit[j]), BINS - 1)] += 1
    return counts
