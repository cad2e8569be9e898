"""NumPy's and SciPy's functions that ONNX lacks, in float64."""

from collections.abc import Sequence

import numpy as np

from fedbench.results.export.graph import INT, Graph, Value

TIE = 1e-12  # onnxruntime's logarithms of equal numbers can differ in the last bit


def log1p(g: Graph, x: Value) -> Value:
    """For x ≥ 0. It adds back what rounding 1 + x lost, which for a tiny x is everything."""
    rounded = g.op("Add", x, 1.0)
    lost = g.op("Sub", x, g.op("Sub", rounded, 1.0))
    return g.op("Add", g.op("Log", rounded), g.op("Div", lost, rounded))


def log_expit(g: Graph, x: Value) -> Value:
    return g.op("Sub", g.op("Min", x, 0.0), log1p(g, g.op("Exp", g.op("Neg", g.op("Abs", x)))))


def logit(g: Graph, p: Value) -> Value:
    return g.op("Log", g.op("Div", p, g.op("Sub", 1.0, p)))


def interp(g: Graph, x: Value, knots: Sequence[float], values: Sequence[float]) -> Value:
    """`np.interp`, with the binary search written out."""
    steps = (len(knots) - 1).bit_length()
    padded = g.constant(np.pad(knots, (0, 2**steps - len(knots)), constant_values=np.inf))
    x = g.op("Clip", x, knots[0], knots[-1])
    below = g.op("Expand", 0, g.op("Shape", x))
    for step in reversed(range(steps)):
        further = g.op("Add", below, 2**step)
        below = g.op("Where", g.op("LessOrEqual", g.op("Gather", padded, further), x), further, below)
    slopes = np.append(np.diff(values) / np.diff(knots), 0)
    rise = g.op("Mul", g.op("Gather", slopes, below), g.op("Sub", x, g.op("Gather", padded, below)))
    return g.op("Add", rise, g.op("Gather", values, below))


def argmax(g: Graph, x: Value) -> Value:
    """Each row's largest column. Of equal ones, as a forest's votes often are, it is the first."""
    largest = g.op("GreaterOrEqual", x, g.op("Sub", g.op("ReduceMax", x, [1]), TIE))
    return g.op("ArgMax", g.op("Cast", largest, to=INT), axis=1, keepdims=0)


def columns(g: Graph, x: Value, which: Sequence[int]) -> Value:
    return g.op("Gather", x, list(which), axis=1)


def after_zeros(g: Graph, column: Value) -> Value:
    """Two classes' logits, from the second's log-odds."""
    return g.op("Pad", column, [0, 1, 0, 0])
