"""A trained dense network as plain arrays, scored with NumPy in float64."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fedbench.core.arrays import Array, Floats, Ints, Matrix, Vector
from fedbench.models.network import Network

CHUNK = 8192  # rows at a time, which bounds the memory that activations take
Product = Callable[[Floats, Floats], Floats]


@dataclass(frozen=True)
class Dense:
    sizes: Ints
    weights: Vector

    def layers(self) -> list[tuple[Floats, Floats]]:
        none = (0.0,) * (len(self.sizes) - 2)
        network = Network(tuple(self.sizes.tolist()), dropout=none, l2=none)
        return [(w.astype(np.float64), b.astype(np.float64)) for w, b in network.layers(self.weights)]

    def outputs(self, x: Matrix, product: Product = np.matmul) -> Floats:
        *hidden, (last, bias) = self.layers()
        out = np.empty((len(x), len(bias)))
        for start in range(0, len(x), CHUNK):
            values = x[start : start + CHUNK].astype(np.float64)
            for w, b in hidden:
                values = product(values, w)
                values += b
                np.maximum(values, 0, out=values)
            out[start : start + CHUNK] = product(values, last) + bias
        return out

    def logits(self, x: Matrix, product: Product = np.matmul) -> Floats:
        return self.outputs(x, product)


class Reconstruction(Dense):
    """An autoencoder: the worse a row is rebuilt, the likelier it is an attack."""

    def logits(self, x: Matrix, product: Product = np.matmul) -> Floats:
        return error_logits(self.outputs(x, product), x)


def row_by_row(rows: Floats, matrix: Floats) -> Floats:
    """`rows @ matrix` as a product for each row, since BLAS adds in an order that depends on the number of rows."""
    return (rows[:, None] @ matrix)[:, 0]


def error_logits(rebuilt: Array, x: Matrix) -> Floats:
    """The log of the mean squared error as the attack's logit. It ranks rows, but is no probability."""
    error = np.square(rebuilt - x, dtype=np.float64).mean(1)
    return np.column_stack([np.zeros(len(x)), np.log(np.maximum(error, 1e-300))])
