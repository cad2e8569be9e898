"""`--explain`: for each alarm, the raw columns that did most to raise it."""

from collections.abc import Iterator
from functools import lru_cache, partial

import numpy as np
import pandas as pd
import pyarrow as pa

from fedbench.core.arrays import Floats, Ints, Matrix
from fedbench.core.errors import InputError
from fedbench.data.encoding import Encoder
from fedbench.evaluation.contributions import Contributions, Explainer, deep_shap, sampled_shap, tree_shap
from fedbench.evaluation.metrics import Scores
from fedbench.evaluation.thresholds import Alarms
from fedbench.models.dense import Dense, row_by_row
from fedbench.models.trees import Trees
from fedbench.results.detector import Detector

KEPT_EXPLAINERS = 16  # one serves a pair of classes, and holds a copy of the trees


class Reasons:
    def __init__(self, detector: Detector, client: str | None, count: int) -> None:
        self.encoder, self.classes, self.predictor = detector.encoder, detector.classes, detector.predictor_of(client)
        self._check(detector)
        self.columns = self.encoder.columns
        self.count = min(count, len(self.columns))
        self.groups = np.array([self.columns.index(feature.column) for feature in self.encoder.features])
        self.before_pca = Encoder(features=self.encoder.features)
        self.explainer = lru_cache(KEPT_EXPLAINERS)(self._explainer)
        self.explainer(self.classes.normal, 0)  # shap takes seconds to load, which a stream's first alarm must not wait

    @property
    def names(self) -> list[str]:
        ranked = [f"{part}_{k + 1}" for k in range(self.count) for part in ("reason", "value", "shap")]
        return ["margin", "base", *ranked]

    def table(self, frame: pd.DataFrame, written: pd.DataFrame, scores: Scores) -> pd.DataFrame:
        """The columns `names` for each row of `frame`. They are empty for a row that is no alarm."""
        is_alarm = scores.predicted >= self.classes.normal
        margin, base = np.full((2, len(frame)), np.nan)
        values = np.full((len(frame), len(self.columns)), np.nan)
        for rows, found in self._explained(frame, scores, np.flatnonzero(is_alarm)):
            values[rows], margin[rows], base[rows] = self._by_column(found.values), found.margin, found.base
        cells = pa.concat_arrays([pa.array(written[name], pa.string()) for name in self.columns])
        parts, every = [margin, base], np.arange(len(frame))
        for column in np.argsort(-values, axis=1, kind="stable").T[: self.count]:
            names = pa.array(self.columns).take(pa.array(column, mask=~is_alarm))
            raw = cells.take(pa.array(column * len(frame) + every, mask=~is_alarm))
            parts += [pd.array(names, "str"), pd.array(raw, "str"), values[every, column]]
        return pd.DataFrame(dict(zip(self.names, parts, strict=True)))

    def _explained(self, frame: pd.DataFrame, scores: Scores, alarms: Ints) -> Iterator[tuple[Ints, Contributions]]:
        """The alarms of each pair of classes: the attack that they are called, and the likeliest normal class."""
        if len(alarms):
            x = self.before_pca.transform(frame, alarms)
            pairs = np.column_stack([scores.predicted, Alarms.of(scores, self.classes).otherwise])[alarms]
            for pair in np.unique(pairs, axis=0):
                own = (pairs == pair).all(1)
                yield alarms[own], self.explainer(*pair.tolist())(x[own])

    def _explainer(self, attack: int, normal: int) -> Explainer:
        if isinstance(self.predictor, Trees):
            return tree_shap(self.predictor, attack, normal)
        if isinstance(self.predictor, Dense):
            return partial(self._of_network, self.predictor, attack, normal)
        return sampled_shap(self.predictor, attack, normal, self.groups)

    def _of_network(self, network: Dense, attack: int, normal: int, x: Matrix) -> Contributions:
        if not self.encoder.components:
            slopes, margin, base = deep_shap(network, attack, normal, x)
            return Contributions(slopes * x, margin, base)
        centred, components = x - np.array(self.encoder.centre), np.array(self.encoder.components)
        slopes, margin, base = deep_shap(network, attack, normal, row_by_row(centred, components.T).astype(np.float32))
        return Contributions(row_by_row(slopes, components) * centred, margin, base)  # PCA is one more linear layer

    def _by_column(self, values: Floats) -> Floats:
        summed = np.zeros((len(values), len(self.columns)))
        for feature, column in enumerate(self.groups):
            summed[:, column] += values[:, feature]
        return summed

    def _check(self, detector: Detector) -> None:
        if not self.classes.normal:
            cause = "has no normal class, and so no alarms. Train it with --normal"
        elif detector.sites:
            cause = "scores windows of traces, whose statistics are no one row's values. Leave --explain out"
        elif self.encoder.components and not isinstance(self.predictor, Dense):
            cause = "works on principal components, which only a network's contributions go back through. "
            cause += "Train it without data.pca"
        else:
            return
        raise InputError(f"--explain cannot explain this model: it {cause}.")
