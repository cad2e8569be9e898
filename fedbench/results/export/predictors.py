"""Each stored predictor's `logits` in ONNX, from the raw columns."""

import numpy as np

from fedbench.data.encoding import Encoder
from fedbench.models.dense import Dense, Reconstruction
from fedbench.models.trees import Forest, Trees
from fedbench.results.export import formulas
from fedbench.results.export.features import prepared, with_raw_numbers
from fedbench.results.export.graph import Graph, Value
from fedbench.results.export.splits import Cuts, raw_cuts
from fedbench.results.export.trees import leaf_sums


def logits(g: Graph, predictor: Dense | Trees, encoder: Encoder) -> Value:
    if isinstance(predictor, Trees):
        return _of_trees(g, predictor, encoder)
    x = prepared(g, encoder)
    outputs = _layers(g, x, predictor)
    return _error_logits(g, outputs, x) if isinstance(predictor, Reconstruction) else outputs


def _layers(g: Graph, x: Value, network: Dense) -> Value:
    for k, (kernel, bias) in enumerate(network.layers()):
        x = g.op("Add", g.op("MatMul", g.op("Max", x, 0.0) if k else x, kernel), bias)
    return x


def _error_logits(g: Graph, rebuilt: Value, x: Value) -> Value:
    difference = g.op("Sub", rebuilt, x)
    error = g.op("ReduceMean", g.op("Mul", difference, difference), [1])
    return formulas.after_zeros(g, g.op("Log", g.op("Max", error, 1e-300)))


def _of_trees(g: Graph, trees: Trees, encoder: Encoder) -> Value:
    if encoder.components:  # a component mixes the columns, so its splits have no raw number
        x, cuts = prepared(g, encoder), Cuts(trees.threshold, np.zeros(len(trees.threshold), bool))
    else:
        x, cuts = with_raw_numbers(g, encoder), raw_cuts(trees, encoder)
    sums = leaf_sums(g, x, trees, cuts)
    return g.op("Log", g.op("Div", sums, g.op("ReduceSum", sums, [1]))) if isinstance(trees, Forest) else sums
