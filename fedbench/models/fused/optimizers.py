"""Weight updates. Each is one pass over the padded vector, which also adds the penalties' gradients."""

from typing import NamedTuple

import numpy as np

from fedbench.core.arrays import Vector
from fedbench.models.fused.compiler import kernel, use_widest_vectors

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8  # torch.optim.Adam's defaults


class Optimizer(NamedTuple):
    adam: bool
    lr: float
    mu: float
    decay: Vector  # 2λ for a weight with L2, else 0
    anchor: Vector  # the weights that the proximal term pulls toward
    correction: Vector
    first: Vector  # Adam's moments
    second: Vector


@kernel
def _penalty(optimizer: Optimizer, weight: np.float32, index: int) -> np.float32:
    """What L2, the proximal term and the correction add to one weight's gradient."""
    proximal = np.float32(optimizer.mu) * (weight - optimizer.anchor[index])
    return np.float32(optimizer.decay[index] * weight + proximal + optimizer.correction[index])


@kernel
def _sgd(optimizer: Optimizer, weights: Vector, gradient: Vector) -> None:
    use_widest_vectors()
    lr = np.float32(optimizer.lr)
    for index in range(len(weights)):
        weights[index] -= lr * (gradient[index] + _penalty(optimizer, weights[index], index))


@kernel
def _adam(optimizer: Optimizer, weights: Vector, gradient: Vector, step: int) -> None:
    """Kingma and Ba (2015), with the bias corrections folded into the step size and ε."""
    use_widest_vectors()
    root = np.sqrt(1 - BETA2**step)
    lr, epsilon = np.float32(optimizer.lr * root / (1 - BETA1**step)), np.float32(EPSILON * root)
    for index in range(len(weights)):
        weight = weights[index]
        slope = gradient[index] + _penalty(optimizer, weight, index)
        first = np.float32(BETA1) * optimizer.first[index] + np.float32(1 - BETA1) * slope
        second = np.float32(BETA2) * optimizer.second[index] + np.float32(1 - BETA2) * slope * slope
        optimizer.first[index], optimizer.second[index] = first, second
        weights[index] = weight - lr * first / (np.sqrt(second) + epsilon)


@kernel
def update(optimizer: Optimizer, weights: Vector, gradient: Vector, step: int) -> None:
    """Take the optimiser's `step`-th step, counted from 1."""
    if optimizer.adam:
        _adam(optimizer, weights, gradient, step)
    else:
        _sgd(optimizer, weights, gradient)
