"""A softmax head on all of a network's hidden layers, fitted from sums over rows.

The problem is convex, and its loss and gradient are sums, so it does not matter who holds which row. The idea is
CCVR's (Luo et al., 2021), with exact sums in place of sampled features.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from fedbench.core.arrays import Floats, Ints, Matrix
from fedbench.models.dense import Dense

BLOCK = 512  # rows at a time, whose float64 copy then stays in the processor's cache
# Of the mean variance. Without it, whitening blows up a unit that is dead on all but a few rows, so the head overfits
# it and gives other rows wild logits. It was the best of five from 1e-6 to 0.1, on six data sets' validation rows.
RIDGE = 0.1


def head_width(sizes: Sequence[int]) -> int:
    """The head's inputs, given the network's sizes: every hidden unit, or the features if there is none."""
    return sum(sizes[1:-1]) or sizes[0]


class HeadRows:
    """One site's rows as the head sees them. The last column is 1, for the bias."""

    def __init__(self, network: Dense, x: Matrix, y: Ints) -> None:
        self.y, self.inputs = y, np.ones((len(x), head_width(network.sizes.tolist()) + 1), np.float32)
        *hidden, _ = network.layers()
        for start in range(0, len(x), BLOCK):
            values = [x[start : start + BLOCK].astype(np.float64)]
            for kernel, bias in hidden:
                values.append(np.maximum(values[-1] @ kernel + bias, 0))
            self.inputs[start : start + BLOCK, :-1] = np.hstack(values[1:] or values)

    def _blocks(self) -> Iterator[tuple[Floats, Ints]]:
        for start in range(0, len(self.y), BLOCK):
            yield self.inputs[start : start + BLOCK].astype(np.float64), self.y[start : start + BLOCK]

    def moments(self) -> Floats:
        """The upper triangle of Σ hhᵀ, which ends with each input's sum and the number of rows."""
        total = np.zeros((self.inputs.shape[1],) * 2)
        for inputs, _ in self._blocks():
            total += inputs.T @ inputs
        return total[np.triu_indices(len(total))]

    def loss_and_gradient(self, head: Floats) -> Floats:
        """The summed cross-entropy, and then its gradient, flat. `head` is classes by inputs."""
        loss, gradient = 0.0, np.zeros_like(head)
        for inputs, y in self._blocks():
            logits, own = head @ inputs.T, (y, np.arange(len(y)))
            logits -= logits.max(0)
            errors = np.exp(logits)
            totals = errors.sum(0)
            loss += np.log(totals).sum() - logits[own].sum()
            errors /= totals
            errors[own] -= 1
            gradient += errors @ inputs
        return np.append(loss, gradient)


def whitening(moments: Floats, width: int) -> Floats:
    """The matrix that takes a row's inputs, with their 1, to uncorrelated ones of variance up to 1, with theirs."""
    upper = np.zeros((width + 1, width + 1))
    upper[np.triu_indices(width + 1)] = moments / moments[-1]
    second, mean = (upper + np.triu(upper, 1).T)[:-1, :-1], upper[:-1, -1]
    variances, axes = np.linalg.eigh(second - np.outer(mean, mean))
    # Where no input varies at all, the variances are only rounding.
    ridge = max(RIDGE * variances.mean(), 1e-12 * (1 + mean @ mean))
    matrix = np.eye(width + 1)
    matrix[:-1, :-1] = axes / np.sqrt(np.maximum(variances, 0) + ridge) @ axes.T
    matrix[:-1, -1] = -matrix[:-1, :-1] @ mean
    return matrix


def fit_head(
    moments: Floats, summed: Callable[[Floats], Floats], shape: tuple[int, int], penalty: float, steps: int
) -> Floats:
    """Minimise the summed cross-entropy plus (penalty/2)·‖w‖², where w are the weights on the whitened inputs.

    `summed` gives all sites' `loss_and_gradient`. They never see the whitening: it is folded into the head that they
    get, and into the one that is returned, whose `shape` is classes by inputs.
    """
    from scipy.optimize import minimize

    whiten, rows = whitening(moments, shape[1] - 1), moments[-1]

    def objective(flat: Floats) -> tuple[float, Floats]:
        head = flat.reshape(shape)
        total, weights = summed(head @ whiten), head[:, :-1]
        gradient = total[1:].reshape(shape) @ whiten.T
        gradient[:, :-1] += penalty * weights
        return (total[0] + penalty / 2 * np.square(weights).sum()) / rows, gradient.ravel() / rows

    options = {"maxiter": steps, "maxfun": 2 * steps + 20, "gtol": 1e-9, "ftol": 1e-14}
    found: Floats = minimize(objective, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B", options=options).x
    return found.reshape(shape) @ whiten


def with_head(network: Dense, head: Floats) -> Dense:
    """An ordinary dense network, so that whatever stores, scores or explains one takes it as it is.

    Each hidden layer also hands on the earlier ones' values. They are never negative, so a ReLU leaves them alone.
    """
    *hidden, _ = network.layers()
    layers, carried = hidden[:1], 0
    for kernel, bias in hidden[1:]:
        own = np.vstack([np.zeros((carried, len(bias))), kernel])
        carried = len(own)
        layers.append((np.hstack([np.eye(carried), own]), np.concatenate([np.zeros(carried), bias])))
    layers.append((head[:, :-1].T, head[:, -1]))
    sizes = [network.sizes[0], *(len(bias) for _, bias in layers)]
    return Dense(
        np.array(sizes), np.concatenate([part.ravel() for layer in layers for part in layer], dtype=np.float32)
    )
