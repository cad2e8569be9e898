"""Raw columns to a matrix of features. It is fitted on training rows and saved with the model."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import groupby
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from fedbench.core.arrays import Array, Floats, Ints, Mask, Matrix
from fedbench.core.errors import InputError
from fedbench.core.settings import Section
from fedbench.data.columns import is_text, numbers_of
from fedbench.data.hashing import code_name, code_of
from fedbench.data.reading import ColumnKind, as_text, canonical, fold, tidy
from fedbench.data.reading.cells import BLANKS, categorical, spell
from fedbench.data.selection import correlated, principal_components, uninformative
from fedbench.data.settings import Data

MOST_CATEGORIES = 16
MOST_CODES = 100_000
LEAST_CATEGORY_SHARE = 0.001
MISSING = ""  # the category of a missing value; the reader leaves no empty text
LIMIT = 1e9  # a scaled value beyond this is an error in the data, and would overflow in training
_EITHER_MARK = re.compile(r"-?[0-9]{1,3},[0-9]{3}")  # a decimal comma, or one between thousands


def as_list(value: str) -> str:
    """As the reader gives a list from Zeek or JSON, where other files and Zeek's own text have commas."""
    return value.replace(",", " | ")


class Feature(Section):
    name: str
    column: str
    # `one_of` and `none_of` are 1 or 0 by membership of `categories`; `ordinal` is the position in them.
    # `code` is a category's hash, which needs no list.
    kind: Literal["number", "log", "one_of", "none_of", "ordinal", "code"]
    categories: tuple[str, ...] = ()
    fill: float = 0.0
    shift: float = 0.0
    scale: float = 1.0
    cased: bool = False  # whether training told values apart by case, as Zeek's `D` and `d`
    literal: bool = False  # whether training kept values as written, as the hexadecimal `02`
    hashed: bool = False  # whether `categories` holds codes, such as `#417`, in place of text

    @property
    def read_as(self) -> ColumnKind:
        if self.kind in ("number", "log"):
            return "number"
        return "code" if self.kind == "code" and not self.literal else "text"

    def key(self, value: str) -> str:
        return code_name(self.code(value)) if self.hashed else self._spelled(value)

    def code(self, value: str) -> int:
        return code_of(self._spelled(as_list(value)))

    def as_lists(self, categories: Iterable[str]) -> list[str]:
        """Each one's key without commas, under which a list is found however it was written."""
        return [self.key(as_list(category)) if "," in category else category for category in categories]

    def _spelled(self, value: str) -> str:
        return tidy(value) if self.cased else fold(value)

    def unscaled(self, column: pd.Series) -> Floats:
        """The feature's values, with NaN for numbers that are missing or infinite."""
        if self.kind in ("number", "log"):
            values = numbers_of(column)
            values = np.where(np.isfinite(values), values, np.nan)
            return np.sign(values) * np.log1p(np.abs(values)) if self.kind == "log" else values
        text = as_text(column)
        written = [*text.categories.tolist(), MISSING]  # pandas gives a missing value -1, which picks the last entry
        if self.kind == "code":
            return np.array(list(map(self.code, written)), np.float64)[text.codes]  # type: ignore[no-any-return]
        position = {category: i for i, category in enumerate(self.categories)}
        found = np.array([position.get(self.key(value), -1) for value in written], np.float64)
        if self.kind != "ordinal":
            found = ((found >= 0) == (self.kind == "one_of")).astype(np.float64)
        return found[text.codes]  # type: ignore[no-any-return]

    def values(self, column: pd.Series) -> Floats:
        return ((_filled(self.unscaled(column), self.fill) - self.shift) / self.scale).clip(-LIMIT, LIMIT)


class Encoder(Section):
    features: tuple[Feature, ...]
    centre: tuple[float, ...] = ()  # PCA's mean, and its components, each over the features
    components: tuple[tuple[float, ...], ...] = ()
    shares: dict[str, tuple[float, float]] = Field(default_factory=dict)  # of each column's `gaps` in training

    @property
    def names(self) -> list[str]:
        return [f"PC{i + 1}" for i in range(len(self.components))] or [f.name for f in self.features]

    @property
    def columns(self) -> list[str]:
        return list(self._by_column)

    @cached_property
    def _by_column(self) -> dict[str, list[Feature]]:
        found: dict[str, list[Feature]] = {}
        for feature in self.features:
            found.setdefault(feature.column, []).append(feature)
        return found

    @property
    def kinds(self) -> dict[str, ColumnKind]:
        """How to read each column, so that new rows are read as the training rows were."""
        return {feature.column: feature.read_as for feature in self.features}

    def categories(self, column: pd.Series, name: str) -> pd.Series:
        """The text column `name` as training would have spelled it: `0.0` as `0`, and `-` as missing.

        A value that is one of the model's categories stays, since `---` was one before it meant missing. So does a
        list that is one but for its commas. `1,234` is 1.234 if the model knows only that, from decimal commas.
        """
        features = self._by_column[name]
        known = dict.fromkeys(category for feature in features for category in feature.categories)
        text, first = as_text(column), features[0]
        lists = dict(zip(first.as_lists(known), known, strict=True))
        written = text.categories.tolist()
        spelled = canonical(written)
        if first.literal:
            spelled = [MISSING if fold(value) in BLANKS else value for value in written]

        def chosen(old: str, new: str) -> str | None:
            if first.key(old) in known:
                return old
            if ("," in old or "|" in old) and (same := lists.get(first.key(as_list(old)))):
                return same
            if _EITHER_MARK.fullmatch(old) and first.key(new) not in known:
                fraction = spell(float(old.replace(",", ".")))
                return fraction if first.key(fraction) in known else new
            return new or None

        names = list(map(chosen, written, spelled))
        return pd.Series(categorical(text.codes, names), column.index, name=column.name)

    def gaps(self, column: pd.Series, name: str) -> tuple[Mask, Mask]:
        """Which of the column's values are missing, and which are none of the model's categories."""
        features = self._by_column[name]
        if features[0].kind in ("number", "log"):
            return ~np.isfinite(numbers_of(column)), np.zeros(len(column), bool)
        known = {category for feature in features for category in feature.categories}
        text = self.categories(column, name).array
        unseen = [features[0].kind != "code" and features[0].key(value) not in known for value in text.categories]
        return text.codes < 0, np.array([*unseen, False])[text.codes]

    def with_shares(self, frame: pd.DataFrame, rows: Ints, copies: Ints | None) -> "Encoder":
        """`copies` is how often each row came before duplicates were collapsed, as it still does in new rows."""
        shares = {}
        for name in self.columns:
            gaps = self.gaps(_taken(frame[name], rows), name)
            missing, unseen = (float(max(each.mean(), np.average(each, weights=copies))) for each in gaps)
            shares[name] = missing, unseen
        return self.model_copy(update={"shares": shares})

    def transform(
        self,
        frame: pd.DataFrame,
        rows: np.ndarray | slice = slice(None),
        product: Callable[[Array, Array], Array] = np.matmul,
    ) -> Matrix:
        """One column at a time, so that no second copy of the table is ever held."""
        present = {fold(name): name for name in frame.columns}
        if missing := [name for name in self.columns if fold(name) not in present]:
            raise InputError(f"The model needs columns that the data lacks: {', '.join(missing)}.")
        x, kinds = np.empty((len(frame.index[rows]), len(self.features)), np.float32), self.kinds
        start = 0
        for name, group in groupby(self.features, key=lambda feature: feature.column):
            column, features = _taken(frame[present[fold(name)]], rows), list(group)
            if kinds[name] != "number":
                values = _by_category(features, self.categories(column, name).array)
            else:
                values = np.column_stack([feature.values(column) for feature in features])
            x[:, start : start + len(features)] = values
            start += len(features)
        if not self.components:
            return x
        chunks = np.array_split(x, len(x) // 65_536 + 1)
        return np.concatenate(
            [product(c - self.centre, np.transpose(self.components)) for c in chunks], dtype=np.float32
        )


def _taken(column: pd.Series, rows: np.ndarray | slice) -> pd.Series:
    """Without their index, which costs more to take than the values."""
    return pd.Series(column.values[rows], name=column.name, copy=False)


def _filled(values: Floats, fill: float) -> Floats:
    return np.where(np.isnan(values), fill, values)


def _by_category(features: list[Feature], text: pd.Categorical) -> Matrix:
    """Rows by features of one text column, worked out once for each category."""
    each = pd.Series(pd.Categorical.from_codes([*range(len(text.categories)), -1], dtype=text.dtype))
    table = np.column_stack([feature.values(each) for feature in features]).astype(np.float32)
    return np.asarray(table.take(text.codes, axis=0))  # a missing value has code -1, which picks the last entry


def fit_encoder(
    frame: pd.DataFrame, rows: Ints, y: Ints, settings: Data, copies: Ints | None = None
) -> tuple[Encoder, dict[str, str]]:
    """The encoder that the training `rows` and their labels give, and why it leaves out what it does."""
    features: list[Feature] = []
    dropped = {}
    # Sorted, so that the order of a file's columns changes no result. The correlation filter
    # is defined by that order, so it keeps it.
    for name in frame.columns if settings.max_correlation else sorted(frame.columns, key=fold):
        column = _taken(frame[name], rows)
        fitted = (_fitted(draft, column, settings) for draft in _drafts(column, settings))
        varying = [feature for feature in fitted if feature]
        features += varying
        if not varying:
            dropped[name] = "constant in training rows"
    if not features:
        raise InputError("Every column is constant in the training rows, so there is nothing to learn from.")
    encoder = Encoder(features=tuple(features))
    if settings.max_correlation:
        dropped |= correlated(encoder.transform(frame, rows), encoder.names, settings.max_correlation)
        encoder = Encoder(features=tuple(f for f in features if f.name not in dropped))
    if settings.best_features:
        dropped |= uninformative(encoder.transform(frame, rows), y, encoder.names, settings.best_features)
        encoder = Encoder(features=tuple(f for f in features if f.name not in dropped))
    if settings.pca:
        centre, components = principal_components(encoder.transform(frame, rows), settings.pca)
        encoder = Encoder(features=encoder.features, centre=centre.tolist(), components=components.tolist())
    return encoder.with_shares(frame, rows, copies), dropped


def _drafts(column: pd.Series, settings: Data) -> Iterator[Feature]:
    name = str(column.name)
    if not is_text(column):
        yield Feature(name=name, column=name, kind="log" if settings.log else "number")
        return
    found = {MISSING if pd.isna(v) else v: n for v, n in column.value_counts(dropna=False).items() if n}
    # The reader has merged the cases that are only spelling, so any that are left are meant.
    cased = len(set(map(fold, found))) < len(found)
    text = Feature(name=name, column=name, kind="ordinal", cased=cased, literal=is_literal(found))
    counts = {text.key(value): n for value, n in found.items()}
    if settings.encoding == "ordinal":
        if len(counts) > MOST_CODES:
            raise InputError(
                f"'{name}' has {len(counts):,} categories, and the limit for ordinal codes is "
                f"{MOST_CODES:,}. Name it in data.drop."
            )
        yield text.model_copy(update={"categories": tuple(sorted(counts))})
        return
    commonest = sorted(counts, key=lambda value: (-counts[value], value))[:MOST_CATEGORIES]
    common = tuple(value for value in commonest if counts[value] >= LEAST_CATEGORY_SHARE * len(column))
    for value in common:
        yield text.model_copy(
            update={"name": f"{name}={value or '(missing)'}", "kind": "one_of", "categories": (value,)}
        )
    yield text.model_copy(update={"name": f"{name}=(other)", "kind": "none_of", "categories": common})


def is_literal(values: Iterable[str]) -> bool:
    """Whether a column has values that only a format's declared text keeps, such as `02` or `NA`."""
    written = list(values)
    return any(old != new and "," not in old for old, new in zip(written, canonical(written), strict=True))


def _fitted(draft: Feature, column: pd.Series, settings: Data) -> Feature | None:
    """The draft with its fill and scale, or None if it is constant."""
    values = draft.unscaled(column)
    known = values[~np.isnan(values)]
    if not len(known):
        return None
    fill = float(np.median(known) if settings.fill == "median" else known.mean() if settings.fill == "mean" else 0)
    # The mean is filled in after scaling, so that absent values have no say in the scale.
    values = known if settings.fill == "mean" else _filled(values, fill)
    if values.min() == values.max():
        return None
    # Squares of values near 1e-200 or 1e200 leave the range of floats. A power of two changes no digit.
    unit = np.ldexp(1.0, np.frexp(np.abs(values).max())[1] - 1)
    values = values / unit
    shift, scale = (values.min(), np.ptp(values)) if settings.scaling == "min_max" else (values.mean(), values.std())
    shift, scale = float(shift) * float(unit), float(scale) * float(unit)
    if not 0 < scale < np.inf:
        return None
    return draft.model_copy(update={"fill": fill, "shift": shift, "scale": scale})
