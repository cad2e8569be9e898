"""`Encoder.transform` in ONNX: an input for each raw column, to rows by features."""

from collections.abc import Sequence

import numpy as np

from fedbench.data.encoding import LIMIT, Encoder, Feature
from fedbench.results.export import formulas
from fedbench.results.export.graph import DOUBLE, FLOAT, TEXT, Graph, Value
from fedbench.results.export.text import text_features


def is_number(feature: Feature) -> bool:
    return feature.kind in ("number", "log")


def by_column(encoder: Encoder) -> dict[str, list[Feature]]:
    found: dict[str, list[Feature]] = {name: [] for name in encoder.columns}
    for feature in encoder.features:
        found[feature.column].append(feature)
    return found


def prepared(g: Graph, encoder: Encoder) -> Value:
    """The float32 features, held in float64."""
    x = _features(g, encoder, scale_numbers=True)
    if not encoder.components:
        return x
    return _rounded(g, g.op("MatMul", g.op("Sub", x, encoder.centre), np.transpose(encoder.components)))


def with_raw_numbers(g: Graph, encoder: Encoder) -> Value:
    """The features before PCA, but with each number as it came, or NaN if it is missing or infinite."""
    return _features(g, encoder, scale_numbers=False)


def _features(g: Graph, encoder: Encoder, scale_numbers: bool) -> Value:
    inputs = {name: g.input(name, DOUBLE if kind == "number" else TEXT) for name, kind in encoder.kinds.items()}
    blocks, order = [], list(filter(is_number, encoder.features))
    if order:  # all in one matrix, so that a wide table takes few operators
        raw = g.op("Concat", *(g.op("Unsqueeze", inputs[feature.column], [1]) for feature in order), axis=1)
        raw = g.op("Where", g.op("IsInf", raw), np.nan, raw)
        blocks.append(_numbers(g, raw, order) if scale_numbers else raw)
    for name, features in by_column(encoder).items():
        if not is_number(features[0]):
            blocks.append(g.op("Cast", text_features(g, inputs[name], features), to=DOUBLE))
            order += features
    place = {id(feature): i for i, feature in enumerate(order)}  # names can repeat: `a` with `b=c`, `a=b` with `c`
    return formulas.columns(g, g.op("Concat", *blocks, axis=1), [place[id(feature)] for feature in encoder.features])


def _numbers(g: Graph, raw: Value, features: Sequence[Feature]) -> Value:
    """`Feature.values`."""
    missing = g.op("IsNaN", raw)
    x = g.op("Where", missing, 0.0, raw)
    logs = g.op("Mul", g.op("Sign", x), formulas.log1p(g, g.op("Abs", x)))
    x = g.op("Where", [feature.kind == "log" for feature in features], logs, x)
    x = g.op("Where", missing, [feature.fill for feature in features], x)
    x = g.op("Div", g.op("Sub", x, [feature.shift for feature in features]), [feature.scale for feature in features])
    return _rounded(g, g.op("Clip", x, -LIMIT, LIMIT))


def _rounded(g: Graph, x: Value) -> Value:
    return g.op("Cast", g.op("Cast", x, to=FLOAT), to=DOUBLE)
