"""Rows to check an export on. A run's folder holds no raw rows, so they are made up from the model itself."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from fedbench.core.arrays import Array, Floats
from fedbench.data.encoding import Encoder, Feature, as_list
from fedbench.data.hashing import code_name, code_of
from fedbench.models.dense import Dense
from fedbench.models.trees import Trees
from fedbench.results.export.features import by_column, is_number
from fedbench.results.export.splits import raw_cuts
from fedbench.results.export.text import known_categories

ROWS = 2000
ODD_NUMBERS = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, -1.0, 5e-324, 1e-300, 1e-17, -1e-9, 1e18, 1e300, -1e300]
ODD_TEXTS = ["", " ", "-", "?", "N/A", "null", "(empty)", "0", "0.0", "02", "1.50", "0x1F", "True", "never  seen ", "é"]


def made_up_rows(encoder: Encoder, predictor: Dense | Trees) -> dict[str, Array]:
    """The first rows are ordinary. Odd values grow commoner down to the last, so that they hide no other fault."""
    rng, columns, edges = np.random.default_rng(0), {}, _edges(encoder, predictor)
    odd_share = np.linspace(0, 1, ROWS) ** 4
    for name, features in by_column(encoder).items():
        if is_number(features[0]):
            usual, odd = _numbers(features[0], edges.get(name), rng), np.array(ODD_NUMBERS)
        else:
            usual, odd = rng.choice(_texts(features), ROWS), np.array(ODD_TEXTS, object)
        columns[name] = np.where(rng.random(ROWS) < odd_share, rng.choice(odd, ROWS), usual)
    return columns


def _edges(encoder: Encoder, predictor: Dense | Trees) -> dict[str, Floats]:
    """For each column of numbers, those on either side of the trees' splits."""
    if not isinstance(predictor, Trees) or encoder.components:
        return {}
    cuts = raw_cuts(predictor, encoder).threshold
    left = {f.column: cuts[predictor.feature == k] for k, f in enumerate(encoder.features) if is_number(f)}
    with np.errstate(over="ignore"):
        return {name: np.append(each, np.nextafter(each, np.inf)) for name, each in left.items() if len(each)}


def _numbers(feature: Feature, edges: Floats | None, rng: np.random.Generator) -> Floats:
    with np.errstate(over="ignore"):
        values = feature.shift + feature.scale * rng.normal(size=ROWS)
        if feature.kind == "log":
            values = np.sign(values) * np.expm1(np.abs(values))
    return values if edges is None else np.where(rng.random(ROWS) < 0.5, rng.choice(edges, ROWS), values)


def _texts(features: Sequence[Feature]) -> Array:
    known = known_categories(features)
    if features[0].hashed:
        words = _word_by_code()
        known = [words[code] for code in known if code in words] if known else list(words.values())
    respelled = [f" {text.upper()}" for text in known if text.isascii()]
    respelled += [text.replace(as_list(","), ",") for text in known if text.isascii() and as_list(",") in text]
    return np.array([*known, *known, *respelled, "unseen"], object)


@cache
def _word_by_code() -> dict[str, str]:
    """A model of hashed text names no category, but any word with a category's code stands for it. These reach 91%."""
    return {code_name(code_of(word)): word for word in map("word{}".format, range(10_000))}
