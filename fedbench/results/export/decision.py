"""`Decider.decide` in ONNX, for one client: from logits to the outputs."""

from collections.abc import Mapping
from typing import TypeVar

from fedbench.core.classes import Classes
from fedbench.evaluation.calibration import RULED_OUT, Calibrator
from fedbench.evaluation.decision import ALL, Decider
from fedbench.results.export import formulas
from fedbench.results.export.graph import DOUBLE, INT, TEXT, Graph, Value

T = TypeVar("T")


def calibrator_of(decider: Decider, client: str | None) -> Calibrator | None:
    return _last(decider.calibrators, client)


def thresholds_of(decider: Decider, classes: Classes, client: str | None) -> dict[str, float]:
    """For each attack, the threshold of the rows whose likeliest attack it is. Empty if the likeliest class wins."""
    found = {name: _last(decider.thresholds, client, f"class:{name}") for name in classes.names[classes.normal :]}
    return {name: threshold for name, threshold in found.items() if threshold is not None}


def _last(by_scope: Mapping[str, T], client: str | None, *others: str) -> T | None:
    """As in `decide`, a later scope overwrites an earlier one. Domains are only in models of traces."""
    scopes = [ALL, *others] if client is None else [ALL, f"client:{client}", *others]
    return next((by_scope[scope] for scope in reversed(list(by_scope)) if scope in scopes), None)


def add_outputs(g: Graph, logits: Value, decider: Decider, classes: Classes, client: str | None) -> None:
    if calibrator := calibrator_of(decider, client):
        logits = _calibrated(g, logits, calibrator, len(classes))
    p, attacks = g.op("Softmax", logits, axis=1), range(classes.normal, len(classes))
    score = g.op("Min", g.op("ReduceSum", formulas.columns(g, p, attacks), [1], keepdims=0), 1.0)
    if thresholds := thresholds_of(decider, classes, client):
        suspect = formulas.argmax(g, formulas.columns(g, logits, attacks))
        otherwise = formulas.argmax(g, formulas.columns(g, logits, range(classes.normal)))
        alarm = g.op("GreaterOrEqual", score, g.op("Gather", list(thresholds.values()), suspect))
        predicted = g.op("Where", alarm, g.op("Add", suspect, classes.normal), otherwise)
    else:
        predicted = formulas.argmax(g, logits)
    g.output("probabilities", p, DOUBLE, len(classes))
    g.output("predicted", g.op("Gather", g.text(classes.names), predicted), TEXT)
    if classes.normal:
        g.output("score", score, DOUBLE)
        g.output("alarm", g.op("Cast", g.op("GreaterOrEqual", predicted, classes.normal), to=INT), INT)


def _calibrated(g: Graph, logits: Value, calibrator: Calibrator, classes: int) -> Value:
    """`Calibrator.apply`."""
    logits = g.op("Where", g.op("IsInf", logits, detect_positive=0), RULED_OUT, logits)
    if calibrator.method == "temperature":
        return g.op("Div", logits, calibrator.temperature)
    odds = [_log_odds(g, logits, c, classes) for c in range(classes == 2, classes)]
    if calibrator.method == "platt":
        lines = zip(odds, calibrator.lines, strict=True)
        mapped = [g.op("Add", g.op("Mul", z, slope), intercept) for z, (slope, intercept) in lines]
    else:
        steps = zip(odds, calibrator.steps, strict=True)
        mapped = [formulas.logit(g, formulas.interp(g, z, *knots)) for z, knots in steps]
    if len(mapped) == 1:
        return formulas.after_zeros(g, mapped[0])
    return formulas.log_expit(g, g.op("Concat", *mapped, axis=1))


def _log_odds(g: Graph, logits: Value, c: int, classes: int) -> Value:
    others = formulas.columns(g, logits, [other for other in range(classes) if other != c])
    return g.op("Sub", formulas.columns(g, logits, [c]), g.op("ReduceLogSumExp", others, [1]))
