"""Cells, columns, folders and selections."""

import hashlib
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from fedbench.core.errors import InputError
from fedbench.data.reading import as_numbers, as_text, delimited, fold, read_table, table_files

NAN = np.nan
REAL = Path(os.environ.get("FEDBENCH_DATA", Path(__file__).parents[3] / "shared/data"))


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        return read_table(tmp_path / "t.csv", **options)

    return read


def column(*cells):
    return read_table(pd.DataFrame({"x": cells})).frame["x"]


def test_fold():
    assert {fold(f" Web  Attack {dash} XSS") for dash in "-\x96\ufffd–"} == {"web attack - xss"}


def test_numbers_however_spelled():
    found = column(" 1.5 ", "0x1F", "Infinity", "-inf", "TRUE", "false ", "+2", "−3", "1e3", "1,234.5", "12 345")
    assert found.tolist() == [1.5, 31, np.inf, -np.inf, 1, 0, 2, -3, 1000, 1234.5, 12345]


def test_numbers_as_spreadsheets_show_them():
    found = column("(2.5)", "3-", "12.5%", "\uff11\uff12", "1\u202f234", "1'234.5")
    assert found.tolist() == [-2.5, -3, 0.125, 12, 1234, 1234.5]


def test_missing_markers():
    assert column("", "-", "NaN", "N/A", "null", "?", "(empty)", None).isna().all()
    assert column("none", "dos").tolist() == ["none", "dos"]


def test_spellings_merge_into_the_commonest():
    found = column("DoS", " dos", "DoS ", "0.0", "0", "a \x96 b")
    assert found.tolist() == ["DoS", "DoS", "DoS", "0", "0", "a - b"]
    assert found.cat.categories.tolist() == ["0", "DoS", "a - b"]


def test_stray_text_among_numbers_is_missing_and_counted():
    table = read_table(pd.DataFrame({"x": [*range(30), "0.0.0.0"], "method": [0] * 30 + ["GET"]}))
    assert_array_equal(table.frame["x"], [*range(30), NAN])
    assert table.frame["method"].cat.categories.tolist() == ["0", "GET"]
    (note,) = table.notes
    assert "'x'" in note and "1 of its cells" in note and "0.0.0.0" in note


def test_conversions_agree_with_reading():
    numeric, text = column("1.0", "0.25", ""), column("1.0", "0.25", "", "tcp")
    assert list(as_text(numeric)[:2]) == text.tolist()[:2] == ["1", "0.25"]
    assert as_text(numeric).codes[2] == -1
    assert_array_equal(as_numbers(text), [1, 0.25, NAN, NAN])
    assert_array_equal(as_numbers(numeric), [1, 0.25, NAN])


def test_names(read):
    table = read(", a,A, b ,\n0,1,2,3,\n")
    assert list(table.frame) == ["Unnamed: 0", "a", "A.1", "b"]
    assert table.file_columns == (tuple(table.frame),)


@pytest.mark.parametrize("text", ["0,tcp,181,normal\n0,udp,239,dos\n", "1,2.5,3,0\n4,5,6,1\n"])
def test_no_header(read, text):
    with pytest.raises(InputError, match=r"data\.header=false.*--label 3"):
        read(text)
    frame = read(text, header=False).frame
    assert (list(frame), len(frame)) == (["0", "1", "2", "3"], 2)


def test_numbered_columns_are_a_header(read):
    assert list(read("0,1,2,label\n5,3,4,dos\n").frame) == ["0", "1", "2", "label"]


def test_decimal_mark(read):
    with pytest.raises(InputError, match=r"'1,234' in column 'a'.*data\.decimal"):
        read("a;b\n1,234;5\n")
    assert read("a;b\n1,234;5\n", decimal=",").frame["a"][0] == 1.234
    assert read("a;b\n1,234;5\n", decimal=".").frame["a"][0] == 1234
    assert read("a;b\n1.234;0,5\n987;0,5\n", columns=["a"]).frame["a"][0] == 1234
    assert read("a;b\n192.168.100.101;0,5\n").frame["a"][0] == "192.168.100.101"


def test_raw_keeps_spelling(read):
    frame = read("a, b\n0.0,x \n\n0,\n", raw=True).frame
    assert frame.to_dict("list") == {"a": ["0.0", "0"], "b": ["x ", ""]}
    assert all(dtype == "category" for dtype in frame.dtypes)


def test_folder_joins_on_the_union_of_columns(tmp_path):
    (tmp_path / "a.csv").write_text("x,Label\n1,dos\n2,ok\n")
    (tmp_path / "b.tsv").write_text("label\ty\tX\nok\ttcp\t3\n")
    for other in ("README.txt", ".hidden.csv", "~$a.xlsx", "a.csv.dvc"):
        (tmp_path / other).write_text("not data")
    table = read_table(tmp_path)
    assert [path.name for path in table_files(tmp_path)] == list(table.files) == ["a.csv", "b.tsv"]
    assert table.file.tolist() == [0, 0, 1]
    assert table.file_columns == (("x", "Label"), ("Label", "y", "x"))
    assert table.frame["x"].tolist() == [1, 2, 3]
    assert table.frame["y"].isna().tolist() == [True, True, False]
    some = read_table(tmp_path, rows=np.array([1, 2]), columns=["LABEL", "unknown"])
    assert some.frame.to_dict() == {"Label": {1: "ok", 2: "ok"}}
    assert (some.file.tolist(), some.digest) == ([0, 1], table.digest)
    (tmp_path / "a.csv").rename(tmp_path / "a2.csv")
    assert read_table(tmp_path).digest != table.digest


def test_digests(read):
    assert read("a,b\n1,2\n").digest == hashlib.sha256(b"a,b\n1,2\n").hexdigest()
    digests = [read_table(pd.DataFrame({"a": [1], "b": [word]})).digest for word in "xxy"]
    assert digests[0] == digests[1] != digests[2]


@pytest.mark.parametrize("block", [17, 40, 101])
def test_block_boundaries_change_nothing(read, monkeypatch, block):
    text = "n,late,note\n" + "".join(f'{n},{n if n < 9 else "tcp"},"a\nb, {n}"\n\n' for n in range(20))
    whole = read(text).frame
    monkeypatch.setattr(delimited, "BLOCK", block)
    assert whole["note"].tolist() == [f"a b, {n}" for n in range(20)]
    pd.testing.assert_frame_equal(read(text).frame, whole)
    assert read(text, rows=np.array([0, 7, 19])).frame["n"].to_dict() == {0: 0, 7: 7, 19: 19}
    with pytest.raises(InputError, match="line 62 "):
        read(text + "1,2\n")


@seed(0)
@settings(max_examples=60, deadline=None, database=None)
@given(
    rows=st.lists(
        st.tuples(st.floats(), st.integers(-(10**9), 10**9), st.text('xé,;"|', max_size=5).map("w{}".format)),
        min_size=1,
        max_size=8,
    ),
    marks=st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("|", ",")]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_round_trip(tmp_path_factory, rows, marks, encoding):
    frame, path = pd.DataFrame(rows, columns=["a", "b", "c"]), tmp_path_factory.getbasetemp() / "trip.csv"
    frame.to_csv(path, index=False, sep=marks[0], decimal=marks[1], encoding=encoding)
    found = read_table(path, decimal=marks[1]).frame
    assert_array_equal(found[["a", "b"]], frame[["a", "b"]])
    assert found["c"].tolist() == frame["c"].tolist()


@pytest.mark.parametrize(
    ("name", "shape", "text", "categories"),
    [
        ("ton_iot_network", (211_043, 44), "type", 10),
        ("cicids2017", (12_001, 79), "Label", 12),
        ("ton_iot_telemetry/Train_Test_IoT_Fridge.csv", (39_944, 6), "temp_condition", 2),
        ("wustl_ehms", (16_318, 45), "Attack Category", 3),
    ],
)
def test_real_files(name, shape, text, categories):
    if not (REAL / name).exists():
        pytest.skip(f"{name} may not be redistributed: set FEDBENCH_DATA to a folder that holds it")
    frame = read_table(REAL / name).frame
    assert (frame.shape, len(frame[text].cat.categories)) == (shape, categories)
