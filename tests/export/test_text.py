"""Text is matched as `predict` matches it, but for the differences that the docs list."""

import numpy as np
import pandas as pd
import pytest

from fedbench.data.encoding import Feature
from fedbench.data.hashing import code_name, code_of
from fedbench.data.reading.cells import BLANK_WORDS, BLANKS
from fedbench.models.kinds import linear
from tests.export.runtime import assert_as_predict, exported, saved

pytestmark = pytest.mark.usefixtures("workspace")
KNOWN = ("", "---", "0", "02", "1", "1.5", "1000", "1e-05", "1e+20", "31", "inf", "d", "D", "get /a b", "échec", "na")
SPELLINGS = [*KNOWN, *BLANKS, *BLANK_WORDS, "N/A", " - ", "  ", "0.0", "-0", "00", "2", "+1", "1.", "1.50", "15E-1"]
SPELLINGS += ["1e3", "0.00001", "1e20", "0X1f", "TRUE", "False", "Infinity", " GET  /a   b ", "get/a b", "new", "日本"]
SPELLINGS += ["0.1234567891", "9007199254740993", "1.2.3", "1e", "0x", "a " * 100 + "b", "a,b", ",a,, b ,"]


def by_position(**keys):
    """A model whose probability differs for each category."""
    feature = Feature(name="t", column="t", **{"kind": "ordinal", "categories": KNOWN, "scale": 16} | keys)
    return saved([feature], linear(np.array([[0, 1.0]]), np.zeros(2)))


@pytest.mark.parametrize("flag", [{}, {"cased": True}, {"literal": True}], ids=str)
@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"hashed": True, "categories": tuple(code_name(code_of(text)) for text in KNOWN)},
        {"hashed": True, "kind": "code", "categories": (), "scale": 4096},
    ],
    ids=["named", "hashed", "code"],
)
def test_spellings_match_as_in_predict(keys, flag):
    assert_as_predict(by_position(**keys, **flag), {"t": SPELLINGS})


@pytest.mark.parametrize("hashed", [False, True])
def test_a_list_is_the_same_with_zeeks_commas(hashed):
    known = [code_name(code_of(text)) if hashed else text for text in ("irc | ssl", "80 | 443", "x")]
    cells = ["irc | ssl", "irc,ssl", "IRC, ssl", "80 | 443", "80,443", "ssl,irc", ",", "", "irc,"]
    score = assert_as_predict(by_position(hashed=hashed, categories=tuple(known)), {"t": cells})["score"]
    assert pd.factorize(np.asarray(score))[0].tolist() == [0, 0, 0, 1, 1, 2, 2, 2, 2]


def test_a_list_that_training_had_with_commas_stays_itself():
    score = assert_as_predict(by_position(categories=("a,b", "a | b")), {"t": ["a,b", "a | b", "c"]})["score"]
    assert len(set(score)) == 3


def test_a_list_that_training_had_with_commas_is_known_in_a_zeek_log():
    score = assert_as_predict(by_position(categories=("a,b",)), {"t": ["a,b", "a | b", "A, b", "c"]})["score"]
    assert pd.factorize(np.asarray(score))[0].tolist() == [0, 0, 0, 1]


def test_known_values_outside_ascii_match_in_their_usual_cases():
    found = assert_as_predict(by_position(), {"t": ["échec", "Échec", "ÉCHEC", "e\u0301chec"]})
    assert len(set(found["score"])) == 1


def test_the_listed_differences_count_as_unseen_and_fail_nothing():
    listed = ["unseen", "\uff44", "\u2013", "\td", "1,000", "1,5", "1e999", "1e-999", "9" * 400]
    assert len(set(exported(by_position(), {"t": listed})["score"])) == 1


def test_a_column_may_keep_no_category():
    assert_as_predict(by_position(kind="none_of", categories=()), {"t": ["a", ""]})
