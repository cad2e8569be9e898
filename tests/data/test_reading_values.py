"""A cell is read as it was meant, or the file is refused with the key that settles it."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fedbench.core.errors import InputError
from fedbench.data.encoding import Encoder, Feature
from fedbench.data.load import load_dataset
from fedbench.data.prepare import prepare
from fedbench.data.reading import delimited, read_table, records
from fedbench.data.settings import Data
from fedbench.data.sources import Origin
from tests.tables import flows, prepared

TEMPERATURES = np.random.default_rng(0).integers(36_000, 38_000, 200) / 1000


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / "t.csv", **options)

    return read


def lines(*rows):
    return "".join(f"{row}\n" for row in rows)


def zeek(fields, types, *rows, header=()):
    declared = ["#separator \\x09", *header, f"#fields {fields}", f"#types {types}", *rows]
    return lines(declared[0], *(line.replace(" ", "\t") for line in declared[1:]))


@pytest.mark.parametrize("block", [50, 8 << 20])
@pytest.mark.parametrize(("delimiter", "odd"), [(",", '"1,17"'), ("\t", "1,17"), ("|", "1,17")])
def test_one_comma_leaves_other_columns_alone(read, monkeypatch, block, delimiter, odd):
    monkeypatch.setattr(delimited, "BLOCK", block)
    rows = [f"{value:.3f}{delimiter}{odd if n == 150 else 17}" for n, value in enumerate(TEMPERATURES)]
    table = read(lines(f"temp{delimiter}proto", *rows))
    assert_array_equal(table.frame["temp"], TEMPERATURES)
    assert "'proto'" in table.notes[0] and "1,17" in table.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        lines("temp;proto", *["36.657;17"] * 50, "36.190;1,17"),
        lines("temp\tproto", "50.501\t0,25", "3.347\t0,96"),
        lines("temp,proto", '50.501,"0,25"', '3.347,"0,96"'),
        lines("temp;proto", "36,786;1.2", "36;1.3"),
        lines("temp;proto;x", "36.786;1.2;0,5", "36;1.3;0,25"),
        lines("temp,proto", *["36.657,17"] * 50, *['"1,17",17'] * 2),
        lines("temp,proto", *["36.657,17"] * 50, '"1,17",17'),
        lines("temp,proto", "0.5,17", '"0,5",17'),
    ],
)
def test_a_column_that_does_not_settle_its_mark_is_refused(read, text):
    with pytest.raises(InputError, match=r"column 'temp'.*data\.decimal"):
        read(text)
    assert read(text, columns=["proto"]).frame.shape[1] == 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (lines("a;b", "1.234;0,5", "987;1,25"), [1234, 987]),
        (lines("a;b", "6.833;0,24", "27.946;0,98"), [6833, 27946]),
        (lines("a;b", "36,786;0,25", "36;0,5"), [36.786, 36]),
        (lines("a;b;tls", "36,786;0,25;1.2", "36;0,5;1.3"), [36.786, 36]),
        (lines("a;b", "37.861;0.71", "36;0.77"), [37.861, 36]),
        (lines("a;b", "4,238;0,5", "3,313;1,25"), [4.238, 3.313]),
        (lines("a;b", "4,238;1", "0,313;1"), [4.238, 0.313]),
        (lines("a,b", '"4,238",1', '"0,5",1', '"12,25",1'), [4.238, 0.5, 12.25]),
        (lines("a,b", '"4,238",1', "12,1"), [4238, 12]),
    ],
)
def test_numbers_as_each_country_writes_them(read, text, expected):
    assert read(text).frame["a"].tolist() == expected


@pytest.mark.parametrize(
    ("text", "value", "reading"),
    [
        (lines("a;b", *["3.284;0"] * 50, *["1.623;0,5"] * 2), 3284, "point was read as a thousands separator"),
        (lines("a\tb", *["3.284\t0"] * 50, *["1.623\t0,5"] * 2), 3.284, "point was read as a decimal mark"),
        (lines("a;b", "80,443;0,5", "22;0,5"), 80.443, "comma was read as a decimal mark"),
        (lines("a\tb", "3,284\t0.5", "22\t0.5"), 3284, "comma was read as a thousands separator"),
    ],
)
def test_a_reading_that_the_column_does_not_bear_out_is_named(read, text, value, reading):
    table = read(text)
    assert table.frame["a"][0] == value
    assert any(f"{reading} in 'a'" in note for note in table.notes)


def test_the_training_mark_settles_a_file_without_commas(read):
    assert read(lines("a\tb", "50.501\t1", "987\t1"), likely_decimal=",").frame["a"].tolist() == [50501, 987]


def test_a_late_value_settles_the_rows_before_it(read, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 20)
    assert read(lines("a;b", *["1,234;1"] * 30, "0,5;1")).frame["a"].tolist() == [1.234] * 30 + [0.5]


def test_what_may_be_a_list_gets_a_note(read):
    (note,) = read(lines("services,size", '"80,443",1', "22,2")).notes
    assert "thousands separator in 'services', as in '80,443'" in note


def test_sites_and_labels_are_text_as_written(tmp_path):
    frame = flows().assign(
        site=np.resize(["1.1", "1.10", "NA"], 700), attack=np.resize(["0", "01", "1", "NULL", "-"], 700)
    )
    frame.to_csv(tmp_path / "t.csv", index=False)
    found = load_dataset(tmp_path / "t.csv", Data(label="attack"), tmp_path, Origin("site"))
    assert list(found.meta["site"].cat.categories) == ["1.1", "1.10", "NA"]
    assert found.card.classes_before == {"0": 140, "01": 140, "1": 140, "NULL": 140}
    assert any("'NULL' in column 'attack' was read as a name" in note for note in found.card.notes)


def test_a_label_that_a_tool_respelled_is_one_class(read):
    found = read(lines("y,x", "0,1", "0.0,1", "False,1", "1.0,1", "TRUE,1"), kinds={"y": "name"})
    assert found.frame["y"].tolist() == ["0", "0", "0", "1", "1"]


@pytest.mark.parametrize("name", ["history", "conn.history"])
def test_case_merges_only_where_it_is_spelling(read, name):
    rows = ["D TCP", "d tcp", "Sr tcp", "SR udp"]
    for text in (zeek(f"{name} proto", "string enum", *rows), lines(f"{name} proto", *rows).replace(" ", ",")):
        assert read(text).frame.to_dict("list") == {name: ["D", "d", "Sr", "SR"], "proto": ["tcp"] * 3 + ["udp"]}
    assert read(lines("ok,x", "Y,1", "y,1", "y,1", "n,1")).frame["ok"].tolist() == ["y", "y", "y", "n"]


@pytest.mark.parametrize("more", [[], ["dns,1"]])
def test_words_are_no_codes_whatever_their_letters(read, more):
    assert read(lines("svc,x", "ssh,1", "SSH,1", "irc,1", *more)).frame["svc"].tolist()[:3] == ["ssh", "ssh", "irc"]


def test_a_model_tells_cased_codes_apart():
    data = prepared(flows().assign(history=np.resize(["D", "d", "Sr", "SR"], 700)))
    features = tuple(f for f in data.encoder.features if f.column == "history")
    assert sorted(f.name for f in features) == ["history=D", "history=SR", "history=Sr", "history=d"]
    x = Encoder(features=features).transform(read_table(pd.DataFrame({"history": ["d", "D"]})).frame)
    assert [features[k].name for k in x.argmax(1)] == ["history=d", "history=D"]


def test_a_released_model_finds_its_folded_and_respelled_categories(read):
    known = ("---", "d", "2", "0.5", "1", "")
    encoder = Encoder(features=(Feature(name="x", column="x", kind="ordinal", categories=known),))
    table = read(lines("x;y", "---;1", "D;1", "02;1", "0,5;1", "true;1", "NA;1", "new;1"), kinds=encoder.kinds)
    assert encoder.transform(table.frame)[:, 0].tolist() == [0, 1, 2, 3, 4, 5, -1]


@pytest.mark.parametrize(
    ("charset", "words"),
    [
        ("cp1251", ["норма", "атака"]),
        ("cp932", ["正常", "攻撃"]),
        ("cp1252", ["São Paulo", "déni"]),
        ("cp1252", ["año", "ÄÖÜ"]),
        ("cp1252", ["£5", "m²"]),
        ("cp1252", ["groß", "José"]),
        ("utf-8", ["норма", "a\u00b5"]),
        ("utf-16-be", ["норма", "ü"]),
        ("utf-32", ["正常", "ü"]),
    ],
)
def test_the_charset_is_found_however_late_it_shows(read, charset, words):
    table = read(lines("size,label", *["12345,plain"] * 9000, *(f"1,{word}" for word in words)).encode(charset))
    assert table.frame["label"].tolist()[-2:] == words
    assert any("data.charset" in note for note in table.notes) == charset.startswith("cp")


def test_a_charset_can_be_named(read):
    assert read("a,b\n1,Łódź\n".encode("cp1250"), charset="cp1250").frame["b"][0] == "Łódź"


@pytest.mark.parametrize(
    ("content", "labels"),
    [
        (b"\xef\xbb\xbfdur,label\n1,a \x96 b\n", ["a - b"]),
        (b"dur,label\n1,Web \xef\xbf\xbd XSS\n2,Web \x96 XSS\n", ["Web - XSS"] * 2),
        (b"dur,label\n1,Z\xc3\xbcrich\n2,K\xf6ln\n", ["Zürich", "K-ln"]),
        (b"dur,label\n1,d\x81s\n", ["d-s"]),
    ],
)
def test_a_stray_byte_is_a_dash_with_a_note(read, content, labels):
    table = read(content)
    assert (list(table.frame), table.frame["label"].tolist()) == (["dur", "label"], labels)
    assert sum("read as dashes" in note for note in table.notes) == 1


def test_stray_bytes_never_merge_two_values(read):
    with pytest.raises(InputError, match=r"two values are alike.*data\.charset"):
        read("a,b\n1,норма\n2,атака\n".encode("cp1251"), charset="utf-8")


@pytest.mark.parametrize("cell", ["ab\x01", "\x1b[31mdos\x1b[0m", "\x01\x02café"])
def test_control_bytes_are_text(read, cell):
    assert read(f"a,q,label\n1,{cell},x\n".encode("cp1252")).frame["q"].tolist() == [cell]


def test_the_delimiter_is_not_one_inside_values(read):
    rows = [f"{n},{'SYN' if n % 2 else 'RST'}|ACK,0.{n},dos" for n in range(30)]
    assert read(lines(*rows), header=False).frame.shape == (30, 4)
    calls = ["|".join(str(n * k % 299) for k in range(10)) for n in range(80)]
    assert read(lines("seq,label", *(f"{each},0" for each in calls))).frame["seq"].tolist() == calls
    assert read(lines("label", *["normal", "Web Attack"] * 9)).frame["label"].tolist() == ["normal", "Web Attack"] * 9
    assert read(lines("a:b", "1:2"), delimiter=":").frame.to_dict("list") == {"a": [1], "b": [2]}
    assert read(lines("Flow Duration", "1", "2")).frame.to_dict("list") == {"Flow Duration": [1, 2]}


@pytest.mark.parametrize("block", [1, 8 << 20])
@pytest.mark.parametrize(
    "summary",
    [
        lines("Summary", "flows,bytes,packets,avg_bps,avg_pps,avg_bpp", "3,2300,5,0,0,0"),
        lines("Summary: total flows: 3, total bytes: 9, total packets: 5", "Time window: <unknown>", "Sys: 0.1s"),
    ],
)
def test_nfdump(read, monkeypatch, block, summary):
    monkeypatch.setattr(delimited, "BLOCK", block)
    flows = lines("Bytes,attackType,net", "  57.3 M,---,5G", "1.2 G,dos,4G", "     120,---,5G")
    frame = read(flows + summary + flows + summary).frame
    assert frame["Bytes"].tolist() == [57_300_000, 1_200_000_000, 120] * 2
    assert frame["attackType"].isna().tolist() == [True, False, True] * 2
    assert frame["net"].tolist() == ["5G", "4G", "5G"] * 2


def test_zeek_keeps_its_types_and_markers(read):
    text = zeek("code n", "string count", "007 1000", "NA none", "none 2", "- 3", header=["#unset_field none"])
    frame = read(text, decimal=",").frame
    assert frame["code"].astype(object).fillna("unset").tolist() == ["007", "NA", "unset", "-"]
    assert_array_equal(frame["n"], [1000, np.nan, 2, 3])


def test_json_and_parquet_strings_are_text(read):
    frame = pd.DataFrame({"flags": ["02", "12", "13", "16"] * 10 + ["1b"], "rate": 1.234})
    for content in (frame.to_json(orient="records", lines=True), frame.to_parquet()):
        assert read(content, decimal=",").frame.to_dict("list") == frame.to_dict("list")


def test_a_measurement_in_quotes_is_read_with_a_note(read):
    table = read(lines(*(json.dumps({"bytes": str(n * 7)}) for n in range(50))))
    assert table.frame["bytes"].tolist() == list(range(0, 350, 7))
    assert "'bytes' is stored as text" in table.notes[0]


def json_column(*values):
    return lines(*(json.dumps({"x": value}) for value in values))


@pytest.mark.parametrize("block", [1, 4 << 20])
def test_json_codes_stay_text_beside_numbers(read, monkeypatch, block):
    monkeypatch.setattr(records, "JSON_BLOCK", block)
    assert read(json_column(0, "02", "1b", 1.0)).frame["x"].tolist() == ["0", "02", "1b", "1"]
    codes = [*map(str, range(10, 99)), "1b"]
    assert read(json_column(*codes)).frame["x"].tolist() == codes
    assert_array_equal(read(json_column(*range(30), "error")).frame["x"], [*range(30), np.nan])


def test_a_few_quoted_numbers_are_named_and_stay_numbers_for_a_model(read):
    frame = pd.DataFrame({"ttl": ["64", "128"], "share": ["0,5", "0,25"]})
    for content in (frame.to_json(orient="records", lines=True), frame.to_parquet()):
        table = read(content)
        assert table.frame.to_dict() == frame.to_dict()
        assert all(f"'{name}' holds numbers, but is stored as text" in " ".join(table.notes) for name in frame)
        found = read(content, kinds=dict.fromkeys(frame, "number")).frame
        assert found.to_dict("list") == {"ttl": [64, 128], "share": [0.5, 0.25]}
    assert read(json_column("0,5", 1.234), kinds={"x": "number"}).frame["x"].tolist() == [0.5, 1.234]


def test_objects_in_a_json_list_are_plain_text(read):
    assert read(json_column([{"a": 1}])).frame["x"].tolist() == ["{'a': '1'}"]


def test_codes_mean_the_same_in_a_test_file(tmp_path):
    frame = flows().assign(proto=np.resize(["02", "12", "1b"], 700))
    frame.to_json(tmp_path / "train.json", orient="records", lines=True)
    frame[:60].to_csv(tmp_path / "test.csv", index=False)
    settings = Data(label="attack", test=tmp_path / "test.csv")
    data = prepare(load_dataset(tmp_path / "train.json", settings, tmp_path), settings, 0)
    assert (data.x[data.test, data.encoder.names.index("proto=02")] > 0).tolist() == [True, False, False] * 20


def test_durations_are_seconds(read):
    frame = pd.DataFrame({"took": pd.to_timedelta([1.5, None, 90_000], unit="s")})
    for table in (read(frame.to_parquet()), read_table(frame)):
        assert_array_equal(table.frame["took"], [1.5, np.nan, 90_000])


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_extreme_values_are_scaled_like_any_others(unit):
    frame = flows()
    with warnings.catch_warnings(action="error"):
        extreme = prepared(frame.assign(rate=frame["rate"] * unit), log=False)
    assert_allclose(extreme.x, prepared(frame, log=False).x, atol=1e-6)


@pytest.mark.parametrize("header", [True, False])
def test_a_header_among_the_rows_is_named(read, tmp_path, header):
    rows = [f"{n}.5,{n},dos" for n in range(300)]
    with pytest.raises(InputError, match=r"line 301 \(a, b, label"):
        read(lines(*rows, "a,b,label", *rows), header=header)
    pd.DataFrame([[1.5, 2, "dos"]] * 5 + [["a", "b", "label"]]).to_excel(tmp_path / "t.xlsx", header=False, index=False)
    with pytest.raises(InputError, match=r"row 6 \(a, b, label"):
        read_table(tmp_path / "t.xlsx", header=header)


@pytest.mark.parametrize(
    ("known", "expected"), [(("80.443",), "80.443"), (("80.443", "80443"), "80443"), (("a",), "80443")]
)
def test_text_that_training_read_with_a_decimal_comma_is_known_again(known, expected):
    encoder = Encoder(features=(Feature(name="t", column="t", kind="ordinal", categories=known),))
    assert encoder.categories(pd.Series(["80,443"], dtype="category"), "t").tolist() == [expected]
