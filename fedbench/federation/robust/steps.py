"""What is done to a round's updates before they are combined. Each takes and gives clients by weights."""

import numpy as np

from fedbench.core.arrays import Floats


def norms(deltas: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.einsum("ij,ij->i", deltas, deltas))
    return lengths


def squared_distances(deltas: Floats) -> Floats:
    """Between each two updates, from ‖a − b‖² = ‖a‖² + ‖b‖² − 2a·b."""
    products = deltas @ deltas.T
    squares = products.diagonal()
    distances: Floats = np.maximum(squares[:, None] + squares - 2 * products, 0)
    return distances


def clipped(deltas: Floats, radius: float) -> Floats:
    """Δ · min(1, radius / ‖Δ‖) (Sun et al., 2019)."""
    lengths = norms(deltas)
    factors = np.divide(radius, lengths, out=np.ones(len(deltas)), where=lengths > radius)
    shortened: Floats = deltas * factors[:, None]
    return shortened


def adaptive_radius(deltas: Floats, hostile: int) -> float:
    """The longest norm that is left without the ⌊2f(n − f) / n⌋ longest (Allouah et al., 2025)."""
    n = len(deltas)
    return float(np.sort(norms(deltas))[n - 1 - 2 * hostile * (n - hostile) // n])


def mixed(deltas: Floats, hostile: int) -> Floats:
    """Each update becomes the mean of its n − f nearest, itself among them (Allouah et al., 2023)."""
    n = len(deltas)
    nearest = np.argsort(squared_distances(deltas), axis=1, kind="stable")[:, : n - hostile]
    shares = np.zeros((n, n))
    np.put_along_axis(shares, nearest, 1 / (n - hostile), axis=1)
    return shares @ deltas
