"""No cell's value depends on the rows or columns beside it, or on the size of a batch."""

import csv
import json
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, seed, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from fedbench import load_model
from fedbench.core.errors import InputError
from fedbench.data.reading import as_numbers, delimited, read_batches, read_table, records
from fedbench.study.files import read_overrides
from fedbench.study.study import load_study
from tests.tables import flows, prepared, run

FAMILIES = [
    ["36.657", "1.234", "0"],
    ["4,238", "80,443"],
    ["1.234", "987", "1.234.567"],
    ["22", "80,443", "1,234.5"],
    ["0,5", "1,17", "4,238", "1.234,5"],
    ["0.25", "36.657", "1e3", "57.3 M"],
    ["17", "6", "-", ""],
    ["tcp", "TCP", "udp", "NA", "12"],
]
ANY_CELL = st.sampled_from(sorted({cell for family in FAMILIES for cell in family}))
DELIMITERS, BLOCKS = st.sampled_from(",;\t|"), st.sampled_from([1, 30, 8 << 20])


@st.composite
def tables(draw):
    families = draw(st.lists(st.sampled_from(FAMILIES), min_size=2, max_size=3))
    return draw(st.lists(st.tuples(*map(st.sampled_from, families)).map(list), min_size=1, max_size=12))


def saved(folder, rows, delimiter):
    with (folder / "t.csv").open("w", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerows([["id", *(f"c{k}" for k in range(len(rows[0])))], *(["r", *row] for row in rows)])
    return folder / "t.csv"


def numbers(folder, rows, delimiter, block):
    """Each cell's number, or None if the file is refused as unclear."""
    with patch.object(delimited, "BLOCK", block):
        try:
            kinds = {f"c{k}": "number" for k in range(len(rows[0]))}
            frame = read_table(saved(folder, rows, delimiter), kinds=kinds, delimiter=delimiter).frame
        except InputError as error:
            assert "data.decimal" in str(error)
            return None
    return frame[list(kinds)].to_numpy()


@seed(1)
@settings(max_examples=60)
@given(tables(), st.data(), DELIMITERS, BLOCKS)
def test_a_new_row_changes_no_other_number(tmp_path_factory, rows, data, delimiter, block):
    folder, at = tmp_path_factory.getbasetemp(), data.draw(st.integers(0, len(rows)))
    longer = [*rows[:at], [data.draw(ANY_CELL) for _ in rows[0]], *rows[at:]]
    before, after = numbers(folder, rows, delimiter, 8 << 20), numbers(folder, longer, delimiter, block)
    if before is not None and after is not None:
        assert_array_equal(np.delete(after, at, 0), before)


@seed(2)
@settings(max_examples=60)
@example(rows=[["1.234", "1,234.5"], ["1.234.567", "22"], ["1.234.567", "22"]], delimiter=",", block=1)
@given(rows=tables(), delimiter=DELIMITERS, block=BLOCKS)
def test_a_new_column_changes_no_other_cell(tmp_path_factory, rows, delimiter, block):
    folder = tmp_path_factory.getbasetemp()
    try:
        before = read_table(saved(folder, [row[:-1] for row in rows], delimiter)).frame
        with patch.object(delimited, "BLOCK", block):
            after = read_table(saved(folder, rows, delimiter)).frame
    except InputError as error:
        assert "data.decimal" in str(error) or "data.delimiter" in str(error)
    else:
        pd.testing.assert_frame_equal(after[before.columns], before)


@seed(3)
@given(tables(), DELIMITERS, BLOCKS, st.integers(1, 5), st.sampled_from(".,"))
def test_batches_give_each_row_what_it_gets_alone(tmp_path_factory, rows, delimiter, block, size, decimal):
    def cells(rows, size):
        path = saved(tmp_path_factory.getbasetemp(), rows, delimiter)
        batches = list(read_batches(path, {"c0": "number", "c1": "text"}, size=size, decimal=decimal))
        assert all(len(batch.frame) <= size for batch in batches)
        return pd.concat([batch.frame.astype({"c1": object}) for batch in batches])

    alone = pd.concat([cells([row], 1) for row in rows], ignore_index=True)
    with patch.object(delimited, "BLOCK", block):
        together = cells(rows, size)
    assert_array_equal(together["c0"], alone["c0"])
    assert together["c1"].fillna("").tolist() == [row[1] for row in rows]
    assert together.index.tolist() == list(range(len(rows)))


@pytest.mark.parametrize("block", [1, 100])
def test_json_blocks_change_nothing(tmp_path, monkeypatch, block):
    rows = [
        {"n": "-" if k % 7 == 0 else k, "flags": f"{k % 3:02}", **({"late": k} if k > 9 else {})} for k in range(20)
    ]
    (tmp_path / "t.json").write_text("\n".join(map(json.dumps, rows)))
    whole = read_table(tmp_path).frame
    assert_array_equal(as_numbers(whole["n"]), [np.nan if k % 7 == 0 else k for k in range(20)])
    monkeypatch.setattr(records, "JSON_BLOCK", block)
    pd.testing.assert_frame_equal(read_table(tmp_path).frame, whole)


def test_batches_count_unreadable_cells_and_name_their_file(tmp_path):
    (tmp_path / "a.csv").write_text("Bytes,proto,other\n42K,6,x\n-,17,x\n5,tcp,x\n\n")
    (tmp_path / "b.csv").write_text("bytes,other\n7,x\n")
    notes = []
    first, second = read_batches(tmp_path, {"bytes": "number", "proto": "text"}, notes=notes)
    assert (first.file, first.unreadable, first.examples) == ("a.csv", {"bytes": 1}, {"bytes": "42K"})
    assert_array_equal(first.frame["bytes"], [np.nan, np.nan, 5])
    assert (second.file_columns, second.unreadable) == (("bytes", "other"), {})
    assert second.frame["proto"].isna().to_dict() == {3: True}
    assert "1 blank row" in notes[0]


def test_batches_encode_as_the_training_table_did(tmp_path):
    frame = flows().assign(code=np.resize(["0.0", "0", "GET", "get", "-", "NA", "true"], 700))
    frame.to_csv(tmp_path / "t.csv", index=False)
    data = prepared(tmp_path / "t.csv")
    x = np.concatenate([data.encoder.transform(b.frame) for b in read_batches(tmp_path, data.encoder.kinds, size=99)])
    assert_array_equal(x[data.meta.index], data.x)


@pytest.mark.parametrize(
    ("typed", "key", "value"),
    [
        (",", "decimal", ","),
        ('","', "decimal", ","),
        (".", "decimal", "."),
        ("null", "decimal", None),
        *[(mark, "delimiter", mark) for mark in ";|,:\t "],
        ("\\t", "delimiter", "\t"),
        ('"\\t"', "delimiter", "\t"),
        ("1251", "charset", "1251"),
        ("{device}/{label}.csv", "path", "{device}/{label}.csv"),
        ("*/{label}.csv", "path", "*/{label}.csv"),
    ],
)
def test_reading_keys_work_as_typed(typed, key, value):
    study = load_study("compare", [f"data.{key}={typed}"], None, None, ())
    assert getattr(study.variants["rf"].data, key) == value
    own = read_overrides([f"variants.rf.data.{key}={typed}"])["variants"]["rf"]
    assert own == read_overrides([f"data.{key}={typed}"])


@pytest.mark.parametrize("change", ["data.charset=klingon", "data.delimiter=;;", "data.path={a"])
def test_a_bad_reading_key_is_named(change):
    with pytest.raises(InputError, match=change.split("=")[0]):
        load_study("compare", [change], None, None, ())


def test_predict_reads_each_file_with_its_own_decimal_mark(cli):
    frame = flows()[["rate", "attack"]].assign(rate=lambda rows: rows["rate"].abs().round(3) + 1)
    for name, delimiter, mark in [("comma.csv", ";", ","), ("point.csv", ",", "."), ("unclear.csv", ";", ".")]:
        frame.to_csv(name, index=False, sep=delimiter, decimal=mark, float_format="%.3f")
    run(overrides={"data.decimal": ","}, data="comma.csv", only=["rf"])
    folder = next(Path("out/runs").glob("*/0"))
    expected = load_model(folder).predict(frame)["p_normal"].tolist()
    for words in (["comma.csv"], ["point.csv"], ["comma.csv", "data.decimal=,"], ["unclear.csv", "data.decimal=."]):
        assert cli("predict", folder, *words, "--out", "scored.csv").status == 0
        assert pd.read_csv("scored.csv")["p_normal"].tolist() == pytest.approx(expected)
    assert "data.decimal" in cli("predict", folder, "unclear.csv", "--out", "scored.csv").err
    for key in ("rounds=3", "data.log=false"):
        assert key.split("=")[0] in cli("predict", folder, "point.csv", key, "--out", "scored.csv").err
