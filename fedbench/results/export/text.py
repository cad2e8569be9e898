"""A text column's features, with its values matched as `Encoder.categories` and `Feature.key` match them."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fedbench.core.arrays import Matrix
from fedbench.data.encoding import LIMIT, MISSING, Feature, as_list
from fedbench.data.hashing import CODES, code_name
from fedbench.data.reading import canonical
from fedbench.data.reading.cells import BLANK_WORDS, BLANKS
from fedbench.results.export.graph import DOUBLE, INT, MICROSOFT, ML, TEXT, Graph, Value, tensor

MOST_WORDS = 64  # splitting pads every value to the longest, so one long value must not set the memory
# Bounded, since onnxruntime fails a whole batch on a number beyond float64's range.
NUMBER = r"[+-]?(\d{1,40}(\.\d{0,40})?|\.\d{1,40})(e[+-]?\d{1,2})?|0x[0-9a-f]{1,16}"
NAMED = ["true", "false", "+inf", "infinity", "+infinity", "-infinity", "inf", "-inf"]


def text_features(g: Graph, column: Value, features: Sequence[Feature]) -> Value:
    """Rows by features, in float32. As in fedbench, they are worked out once for each distinct value."""
    first, known = features[0], known_categories(features)
    distinct, _, of_row = g.ops(3, "Unique", column)
    # One more value, since onnxruntime's text operators fail without a word, as in a batch of no rows.
    cells = g.op("Concat", distinct, g.text(["."]), axis=0)
    listed = _keys(g, _rejoined(g, cells, ",", as_list(",")), first)
    key, lower = listed if first.hashed else _keys(g, cells, first)
    spelled = _spelled(g, key, lower, first.literal)
    if first.kind == "code":
        place, table = _code(g, spelled), _scaled(first, np.arange(CODES))[:, None]
    else:
        place = _place(g, spelled, first, known)
        for better, forms in [(key, known)] if first.hashed else [(listed[0], first.as_lists(known)), (key, known)]:
            found = _place(g, better, first, forms)
            place = g.op("Where", g.op("Less", found, len(known)), found, place)
        table = np.column_stack([_by_category(feature, known) for feature in features])
    return g.op("Gather", table, g.op("Gather", place, of_row))


def known_categories(features: Sequence[Feature]) -> list[str]:
    return list(dict.fromkeys(category for feature in features for category in feature.categories))


def _keys(g: Graph, text: Value, feature: Feature) -> tuple[Value, Value]:
    """The values as the feature compares them, and in lower case."""
    written = _rejoined(g, text, "", " ")
    # The default locale is en_US.UTF-8, which few containers have. "C" is always there, and knows ASCII's cases.
    lower = g.op("StringNormalizer", written, case_change_action="LOWER", is_case_sensitive=1, locale="C")
    return written if feature.cased else lower, lower


def _rejoined(g: Graph, text: Value, delimiter: str, joiner: str) -> Value:
    """`joiner.join(text.split(delimiter))`. The empty delimiter is any run of spaces."""
    words, counts = g.ops(2, "StringSplit", text, delimiter=delimiter, maxsplit=MOST_WORDS - 1)

    def add_word(turn: Value, joined: Value) -> Value:
        word = g.op("Add", turn, 1)
        space = g.op("Where", g.op("Less", word, counts), g.text(joiner), g.text(""))
        return g.op("StringConcat", g.op("StringConcat", joined, space), g.op("Gather", words, word, axis=1))

    further = g.op("Sub", g.op("ReduceMax", counts, keepdims=0), 1)
    return g.loop(further, g.op("Gather", words, 0, axis=1), TEXT, add_word)


def _spelled(g: Graph, key: Value, lower: Value, literal: bool) -> Value:
    """`canonical`, or for a literal column, only its blanks."""
    named = dict.fromkeys(BLANKS, MISSING)
    if not literal:
        named |= dict(zip(BLANK_WORDS + NAMED, canonical(BLANK_WORDS + NAMED), strict=True))
        key = _respelled_numbers(g, key, lower)
    place = _look_up(g, lower, {word: i for i, word in enumerate(named)}, -1)
    return g.op("Where", g.op("Less", place, 0), key, g.op("Gather", g.text(list(named.values())), place))


def _respelled_numbers(g: Graph, key: Value, lower: Value) -> Value:
    """`spell`. onnxruntime writes 8 digits of a fraction, so one that needs more stays as it is."""
    is_number = g.op("RegexFullMatch", lower, pattern=NUMBER)
    number = g.op("Cast", g.op("Where", is_number, lower, g.text("0")), to=DOUBLE)
    whole = g.op("And", g.op("Equal", g.op("Floor", number), number), g.op("Less", g.op("Abs", number), 1e16))
    integer = g.op("Cast", g.op("Cast", g.op("Where", whole, number, 0.0), to=INT), to=TEXT)
    short = g.op("Cast", number, to=TEXT)
    fraction = g.op("Where", g.op("Equal", g.op("Cast", short, to=DOUBLE), number), short, key)
    return g.op("Where", is_number, g.op("Where", whole, integer, fraction), key)


def _code(g: Graph, key: Value) -> Value:
    """`code_of`."""
    hashed = g.op("Cast", g.op("MurmurHash3", key, domain=MICROSOFT, seed=0, positive=1), to=INT)
    code = g.op("Add", g.op("Mod", hashed, CODES - 1), 1)
    return g.op("Where", g.op("Equal", key, g.text(MISSING)), 0, code)


def _place(g: Graph, key: Value, feature: Feature, known: list[str]) -> Value:
    """Each value's position in `known`, or its length for an unseen one."""
    places = {category: i for i, category in enumerate(known)}
    if feature.hashed:
        by_code = {code: places[code_name(code)] for code in range(CODES) if code_name(code) in places}
        return _look_up(g, _code(g, key), by_code, len(known))
    others = {form: i for category, i in places.items() for form in _other_forms(category, feature)}
    return _look_up(g, key, others | places, len(known))


def _other_forms(category: str, feature: Feature) -> list[str]:
    """How the usual spellings of a category arrive, since the graph lowers only ASCII's capitals."""
    if category.isascii():
        return []
    cases = [category, category.upper(), category.title(), category.capitalize()]
    forms = [unicodedata.normalize(form, case) for case in cases for form in ("NFC", "NFD")]
    forms = [form for form in forms if feature.key(form) == category]
    return forms if feature.cased else [form.encode().lower().decode() for form in forms]


def _look_up(g: Graph, keys: Value, table: Mapping[Any, int], default: int) -> Value:
    if not table:  # no category was common enough, and ONNX has no empty table
        return g.op("Expand", default, g.op("Shape", keys))
    listed = np.array(list(table), object if isinstance(next(iter(table)), str) else np.int64)
    lists = {"keys_tensor": tensor(listed), "values_tensor": tensor(list(table.values()))}
    return g.op("LabelEncoder", keys, domain=ML, default_tensor=tensor([default]), **lists)


def _by_category(feature: Feature, known: list[str]) -> Matrix:
    """The feature's value for each known category, then for an unseen one."""
    position = {category: i for i, category in enumerate(feature.categories)}
    found = np.array([*(position.get(category, -1) for category in known), -1])
    return _scaled(feature, found if feature.kind == "ordinal" else (found >= 0) == (feature.kind == "one_of"))


def _scaled(feature: Feature, values: np.ndarray) -> Matrix:
    return ((values.astype(np.float64) - feature.shift) / feature.scale).clip(-LIMIT, LIMIT).astype(np.float32)
