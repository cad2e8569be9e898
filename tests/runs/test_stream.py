"""`predict` in a pipe: the file's results, line by line, whatever else the stream holds."""

import gzip
import io
import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pyarrow import parquet

from fedbench import load_model
from fedbench.core.errors import InputError
from fedbench.data.encoding import Encoder, Feature
from fedbench.data.reading import read_batches, read_table
from fedbench.data.reading.stream import Stream, Wanted
from fedbench.data.synthetic import write_synthetic
from fedbench.results.output import table_writer
from tests.tables import doc_blocks, flows, run

MODEL = Path(__file__).parents[1] / "formats" / "2" / "run" / "runs" / "rf" / "0"
ROWS = MODEL.parents[3] / "rows.csv"
KINDS = {"size": "number", "proto": "text"}
CSV = "size,proto,note\n1.5,tcp,a\n20,Łódź,b\n,udp,c\n"
ZEEK = "#separator \\x09\n#fields\tsize\tproto\n#types\tcount\tenum\n1\ttcp\n-\ta,b\n#close\tnow\n"
CONN = "1.5\tCa1\t10.0.0.1\t5\t::1\t80\ttcp\t-\t0.5\t7\t0\tS0\t-\t-\t0\tS\t3\t180\t0\t0\t-"


@pytest.fixture(autouse=True)
def _no_waiting(monkeypatch):
    """Each piece is a block of its own, as if the stream were slow."""
    monkeypatch.setattr("fedbench.data.reading.stream.arrivals.PIECES", 1)


def stream_of(pieces, said):
    pieces = (piece.encode() if isinstance(piece, str) else piece for piece in pieces)
    return Stream("in", lambda _: next(pieces, b""), said.append)


def read(*pieces, kinds=KINDS, **options):
    """Each row's number and values, and the messages."""
    said = []
    return rows_of(stream_of(pieces, said).batches(Wanted(kinds, [], lambda *_: None), 100, options)), said


def rows_of(batches):
    return [[None if pd.isna(cell) else cell for cell in row] for b in batches for row in b.frame.itertuples()]


def tables(pieces, said, model=MODEL, keep=()):
    return load_model(model)._scoring(stream_of(pieces, said), None, {}, keep).tables()


@pytest.fixture
def piped(cli, monkeypatch):
    def call(text, *arguments):
        with tempfile.TemporaryFile() as file:
            file.write(text.encode())
            file.seek(0)
            monkeypatch.setattr(sys, "stdin", file)
            return cli(*arguments)

    return call


SAVED = {
    "bom and crlf": b"\xef\xbb\xbf" + CSV.replace("\n", "\r\n").encode(),
    "cr, and none at the end": CSV.replace("\n", "\r").strip().encode(),
    "semicolons": ("sep=;\n" + CSV.replace(",", ";").replace(".", ",")).encode(),
    "utf-16": CSV.replace(",", "\t").encode("utf-16"),
    "cp1252": CSV.replace("Łódź", "Zürich").encode("cp1252"),
    "title and blank rows": ("Flows by size\n\n" + CSV + ",,\n\n" + CSV).encode(),
    "quotes": CSV.replace("tcp", '"t,""c""\n\np"').replace("20", '"1,234.5"').encode(),
    "zeek, rotated": (ZEEK + ZEEK).encode(),
    "json": b'{"size": 1, "x": {"y": 2}}\n\n{"proto": "udp", "size": "2.5"}\n{"proto": 7}',
}


@pytest.mark.parametrize("form", SAVED)
def test_a_stream_reads_as_its_file_does_however_it_is_cut(tmp_path, form):
    data = SAVED[form]
    (tmp_path / "a").write_bytes(data)
    expected = rows_of(read_batches(tmp_path / "a", KINDS))
    assert read(data)[0] == expected
    assert read(*(data[k : k + 3] for k in range(0, len(data), 3)))[0] == expected


def test_a_bad_line_is_named_and_skipped_and_keeps_its_row_number():
    lines = ["size,proto\n", "1,a\n", "2\n", '3,"cut\n', "4,d\n", "\n", "5,e,f\n", "6,\0\n", "7,g\n", '8,"']
    for pieces in (lines, ["".join(lines)]):
        rows, said = read(*pieces)
        assert rows == [[0, 1, "a"], [3, 4, "d"], [6, 7, "g"]]
        assert [int(message.split()[3]) for message in said] == [3, 4, 7, 8, 10]
    rows, said = read('{"size": 1}\n' + '{"size"\n' * 500 + '{"size": 2}\n')
    assert rows == [[0, 1, None], [501, 2, None]]
    assert len(said) == 10
    rows, said = read("// note\n", 'ze": 1, "a": 2, "b": 3}\n{"proto": "\\ud800"}\n{"size": 2}')
    assert (rows, len(said)) == ([[3, 2, None]], 3)


def test_a_new_header_holds_for_the_lines_below_it():
    assert read("size,proto\n1,a\n\ufeffPROTO,x,Size\nb,0,2\n")[0] == [[0, 1, "a"], [1, 2, "b"]]
    assert read(ZEEK + "#fields\tproto\tsize\nb\t2\n")[0][-1] == [2, 2, "b"]


def however_it_arrives(*lines, **options):
    """The rows and messages, which must be the same line by line and all at once."""
    lines = [line.encode() if isinstance(line, str) else line for line in lines]
    rows, said = read(*lines, **options)
    assert read(b"".join(lines), **options)[0] == rows
    return rows, said


@pytest.mark.parametrize(
    "damaged",
    [
        "b,2,t{0}",
        "b,2,{0}",
        "b{0}",
        "b,{0}",
        "id,si{0}",
        "id,size,proto\n",
        "b,2{0}",
        "id,size,proto,no\n",
        "d,size,proto,note\n",
    ],
)
@pytest.mark.parametrize("header", ["id,size,proto,note\n", '"id","size","proto","note"\n'], ids=["plain", "quoted"])
def test_a_damaged_header_is_a_bad_line(damaged, header):
    rows, (note,) = however_it_arrives(header, "a,1,x,n\n", damaged.format(header), "c,3,z,n\n")
    assert rows == [[0, 1, "x"], [2, 3, "z"]]
    assert "skipped line 3" in note


@pytest.mark.parametrize("end", ["", "\n"])
def test_a_zeek_log_that_is_cut_anywhere_in_its_header_spoils_no_later_one(end):
    def check(names, _):
        assert list(names) == ["size", "proto"]

    for cut in range(ZEEK.index("1\ttcp")):
        batches = stream_of([ZEEK + ZEEK[:cut] + end + ZEEK], []).batches(Wanted(KINDS, [], check), 100, {})
        assert [row[1:] for row in rows_of(batches)] == [[1, "tcp"], [None, "a | b"]] * 2


@pytest.mark.parametrize("end", ["\n", ",\n"])
def test_a_header_that_drops_a_column_is_not_taken_for_a_cut_one(end):
    rows, _ = however_it_arrives(f"id,size,proto{end}", "7,1,a,\n", f"size,proto{end}", "2,b,\n", "3,c,\n")
    assert rows == [[0, 1, "a"], [1, 2, "b"], [2, 3, "c"]]


@pytest.mark.parametrize(
    "lines",
    [
        ["id,size,proto\n", "size,proto\n", "# a, b, c\n", "2,b\n", "3,c\n"],
        ["id,size,proto\n", "size,proto\n", "1,a,too wide\n", "bad\n", "9,outvoted\n", "2,b\n", "3,c\n"],
        [ZEEK, "#fields\tsize\tproto\tnote\n", "1\tcu\n", "9\toutvoted\tx\n", "2\tb\tx\n", "3\tc\tx\n"],
        [ZEEK, "#fields\tsize\tproto\tnote\n#types\tcount\tenum\tenum\n", "1\tcu\n", "2\tb\tx\n", "3\tc\tx\n"],
    ],
)
def test_a_new_header_outlives_one_odd_line_below_it(lines):
    rows, said = however_it_arrives(*lines)
    assert [row[1:] for row in rows[-2:]] == [[2, "b"], [3, "c"]]
    assert any("is a new header" in note for note in said)


@pytest.mark.parametrize("damaged", ["size,proto,note", "id,size,proto", "id,size,pr", "tcp,id,size,proto,note"])
@pytest.mark.parametrize(("note", "end"), [("n", ""), ("", ""), ("n", ","), ("", ",")])
def test_a_damaged_header_moves_no_value_whatever_one_later_line_holds(damaged, note, end):
    row, odd = f"7,1,a,{note}{end}\n", ",".join("9" * len(damaged.split(","))) + "\n"
    rows, said = however_it_arrives("id,size,proto,note\n", row, f"{damaged}\n", row, odd, row, row, row, row)
    assert [row[1:] for row in rows] == [[1, "a"]] * 6
    assert "skipped line 3" in said[0]


@pytest.mark.parametrize("between", ["#fields\tsize\tpr\n#types\tcount\tenum\tenum\n", "#fields\tname\n#types\tenum\n"])
def test_a_zeek_header_that_no_row_bears_out_is_not_refused(between):
    def check(names, _):
        assert list(names) == ["size", "proto", "note"]

    header, row = "#fields\tsize\tproto\tnote\n#types\tcount\tenum\tenum\n", "1\ttcp\tn\n"
    lines = header + row + between + (row if "size" in between else header + row)
    batches = stream_of([lines], []).batches(Wanted(KINDS, [], check), 100, {})
    assert [row[1:] for row in rows_of(batches)] == [[1, "tcp"]] * 2


def test_a_row_that_starts_as_a_comment_does_goes_by_the_new_header():
    rows, _ = however_it_arrives("id,size,proto\n", "#1,1,a\n", "id,proto,size\n", "# note\n", "#2,b,2\n")
    assert rows == [[0, 1, "a"], [1, 2, "b"]]
    (note,) = however_it_arrives("id,size,proto\n", "#1,1\n", "#2\n", "#3,3,c\n")[1]
    assert "line 2 as a comment" in note


@pytest.mark.parametrize("mark", ", ")
def test_without_a_header_a_cut_first_line_settles_no_width(mark):
    kinds, lines = {"0": "number"}, [line.replace(",", mark) for line in ("5,6\n", "1,2,3\n", "4,5,6\n")]
    assert however_it_arrives(*lines, kinds=kinds, header=False)[0] == [[1, 1], [2, 4]]
    assert however_it_arrives(*["#c\n"] * 12, *lines[1:], kinds=kinds, header=False)[0] == [[0, 1], [1, 4]]
    assert read(lines[1], kinds=kinds, header=False)[0] == [[0, 1]]


def test_a_change_of_header_is_noted_and_never_guessed():
    rows, (note,) = however_it_arrives("size,proto\n", "1,a\n", "size,proto\n", "id,size,proto\n", "x,2,b\n")
    assert rows == [[0, 1, "a"], [1, 2, "b"]]
    assert "line 4 is a new header" in note
    assert "line 7 is a new header" in read(ZEEK + "#fields\tproto\tsize\nb\t2\n")[1][0]
    assert read(ZEEK + "3\ttc" + ZEEK)[0][2] == [3, 1, "tcp"]
    with pytest.raises(InputError, match="header with other columns"):
        read("id,size,proto\na,1,x\nb,2,tid,proto,size\nc,y,3\n")


@pytest.mark.parametrize(
    ("names", "row"),
    [("host,id,size,proto,note", "h,7,2,b,"), ("id,host,size,proto,note", "7,h,2,b,n"), ("size,proto,note", "2,b,n")],
)
def test_a_joined_header_whose_first_columns_changed_is_refused_before_any_value_moves(names, row):
    lines, rows = ["id,size,proto,note\n", "7,1,a,\n", f"8,1.5,{names}\n", *[f"{row}\n"] * 3], []
    batches = stream_of(lines, []).batches(Wanted(KINDS, [], lambda *_: None), 100, {})
    with pytest.raises(InputError, match=r"line 3 .* header with other columns"):
        rows.extend(row for batch in batches for row in rows_of([batch]))
    assert rows == [[0, 1, "a"]]


def test_a_joined_header_with_no_row_above_it_allows_a_spare_delimiter():
    rows, _ = however_it_arrives("size,proto,note\n", "1.5,size,proto,note\n", *["2,b,n,\n"] * 4)
    assert [row[1:] for row in rows] == [[2, "b"]] * 4


def test_rows_of_several_lines_say_nothing_against_a_joined_header():
    rows, _ = however_it_arrives("size,note,proto\n", "1,n,a\n", "2,size,note,proto\n", *['3,"x\ny",b\n'] * 4)
    assert [row[1:] for row in rows] == [[1, "a"], *[[3, "b"]] * 4]


@pytest.mark.parametrize(
    "lines",
    [
        ["size,proto,note\n", "1,a,n,\n", "host,size,proto,note\n", "h,2,b,\n"],
        ["id,size,proto,note\n", "7,1,a,n\n", "size,proto,note\n", "2,b,n,\n"],
    ],
)
def test_values_settle_a_header_that_the_width_leaves_open(lines):
    assert however_it_arrives(*lines)[0] == [[0, 1, "a"], [1, 2, "b"]]


def test_a_damaged_line_settles_no_charset():
    rows, (note,) = however_it_arrives("size,proto\n", b"M\xc3\n", "1,Müller\n", "2,日本\n")
    assert rows == [[1, 1, "Müller"], [2, 2, "日本"]]
    assert "skipped line 2" in note
    russian = "1,Привет большой мир\n"
    rows, _ = however_it_arrives("size,proto\n", b"\xe9t\xe9\n", russian.encode("cp1251"), "2,é\n")
    assert rows == [[1, 1, russian[2:-1]], [2, 2, "é"]]


def test_one_cell_settles_no_decimal_mark():
    for later in (["1.250,b\n"], ["1.5,b\n", "1.250,b\n"]):
        rows, said = read("size,proto\n", '"2,5",a\n', *later)
        assert rows[-1][1] == 1.25
        assert "from here on" in said[-1]
    assert read("size;proto\n", "2,5;a\n", "1.250;b\n", likely_decimal=".")[0][-1][1] == 1.25
    assert read("size;proto\n", *["2,5;a\n"] * 3, "1.250;b\n", likely_decimal=".")[0][-1][1] == 1250


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize(
    "values",
    [
        ["0,5", "22,23", "80,443", "1.000", "1", "12,5%", "web", "a,b"],
        ["0,125", "0,250", "1,125", "1,250", "off", "fault", "none", "idle"],
        ["0.5", "2.25", "1.125", "1,250", "53", "web", "dns"],
    ],
)
def test_a_hashed_cell_has_the_code_that_training_gave_it(tmp_path, values, delimiter):
    (tmp_path / "t.csv").write_text(text := pd.DataFrame({"t": values * 9, "n": 1}).to_csv(index=False, sep=delimiter))
    hashing = Encoder(features=(Feature(name="t", column="t", kind="code"),))  # which knows no category to go by
    trained = hashing.transform(read_table(tmp_path / "t.csv").frame)
    assert len(np.unique(trained)) == len(values)
    (filed,) = read_batches(tmp_path / "t.csv", hashing.kinds)
    (streamed,) = stream_of([text], []).batches(Wanted(hashing.kinds, [], lambda *_: None), 100, {})
    assert hashing.transform(filed.frame).tolist() == hashing.transform(streamed.frame).tolist() == trained.tolist()


def test_the_first_spelling_of_a_json_key_is_the_column(tmp_path):
    lines = ['{"size": 1, "Size": 9}\n', '{"SIZE": 2}\n', '{"size": 3}\n']
    (tmp_path / "a").write_text("".join(lines))
    rows, (note,) = however_it_arrives(*lines)
    assert rows == rows_of(read_batches(tmp_path / "a", KINDS)) == [[0, 1, None], [1, None, None], [2, 3, None]]
    assert "'Size' is not read" in note


def test_a_row_inside_a_quoted_cell_is_no_row():
    assert read('size,proto\n1,"a\n2,b\n3,c\nd"\n4,e\n') == ([[0, 1, "a 2,b 3,c d"], [1, 4, "e"]], [])
    assert read('size,proto\n1,"cut\n2,b\n3,"c"\n')[0] == [[1, 2, "b"], [2, 3, "c"]]


def test_zeeks_comments_mean_nothing_below_a_csv_header():
    rows, _ = however_it_arrives("proto,size\n", "#types x,1\n", "#fields changed here\n", "b,2\n")
    assert rows == [[0, 1, "#types x"], [1, 2, "b"]]


def test_a_cut_first_line_is_skipped():
    for cut in (CONN[12:], CONN[-3:]):
        rows, said = however_it_arrives(f"{cut}\n", f"{CONN}\n", kinds={"orig_bytes": "number"})
        assert rows == [[1, 7]]
        assert "skipped line 1" in said[-1]
    assert however_it_arrives("true}\n", '{"size": 2}\n')[0] == [[1, 2, None]]
    assert however_it_arrives("size,proto,{x}\n", "1,a,b\n")[0] == [[0, 1, "a"]]
    with pytest.raises(InputError, match="no header"):
        read("1,a,b\n", "2,a,b\n", CSV)


def test_words_in_the_first_rows_are_only_warned_of():
    said = []
    assert len(next(tables([pd.read_csv(ROWS)[:2].assign(size="big").to_csv(index=False)], said))) == 2
    assert "2 of 2 values of 'size' are unreadable" in said[0]


def test_a_stream_replaces_no_file(piped):
    Path("a.csv").touch()
    assert piped(ROWS.read_text(), "predict", MODEL, "-", "--out", "a.csv").status == 0
    before = Path("a.csv").read_text()
    done = piped(ROWS.read_text(), "predict", MODEL, "-", "--out", "a.csv")
    assert (done.status, ">> FILE" in done.err) == (2, True)
    with pytest.raises(InputError, match="not empty"), table_writer(Path("a.csv"), in_place=True) as write:
        write(pd.DataFrame({"row": [0]}))
    assert Path("a.csv").read_text() == before


def test_a_json_file_that_lacks_a_column_gives_no_row(cli, monkeypatch):
    monkeypatch.setattr("fedbench.data.reading.records.JSON_BLOCK", 1)
    rows = pd.read_csv(ROWS)[:2]
    lacking = rows.drop(columns="size").to_json(orient="records", lines=True)
    Path("a.jsonl").write_text(lacking)
    done = cli("predict", MODEL, "a.jsonl", "--out", "-")
    assert (done.status, done.out, "lacks: size" in done.err) == (2, "", True)
    Path("a.jsonl").write_text(lacking + rows.assign(late=1).to_json(orient="records", lines=True))
    assert len(cli("predict", MODEL, "a.jsonl", "--out", "-", "--keep", "late").out.splitlines()) == 4


def test_only_values_that_fit_are_taken_for_a_conn_log():
    kinds = {"orig_bytes": "number", "history": "text"}
    for ending in ("", "\t6", "   Benign   -"):
        rows, (note,) = read(f"{CONN}{ending}\n" * 2, kinds=kinds)
        assert rows == [[0, 7, "S"], [1, 7, "S"]]
        assert "standard conn.log" in note
    with pytest.raises(InputError, match=r"tail -n \+1 -F"):
        read(CONN.replace("S0", "12") + "\n", kinds=kinds)


def test_a_decimal_mark_stays_or_is_refused():
    assert [row[1] for row in read("size;proto\n", "0,5;a\n", "1,234;a\n")[0]] == [0.5, 1.234]
    with pytest.raises(InputError, match=r"data\.decimal"):
        read("size;proto\n", "1.234;a\n")
    assert read("1.234;a\n", kinds={"0": "number"}, decimal=",", header=False, delimiter=";")[0] == [[0, 1234]]


def test_what_is_no_stream_of_rows_is_refused(monkeypatch):
    monkeypatch.setattr("fedbench.data.reading.stream.arrivals.MAX_LINE", 1000)
    endless = stream_of(("x" * 300 if k else CSV for k in count()), [])
    with pytest.raises(InputError, match="line 5 is longer"):
        list(endless.batches(Wanted(KINDS, [], lambda *_: None), 100, {}))
    for data, message in [(gzip.compress(CSV.encode()), "zcat"), ("", "without a row"), ("1,a,b\n", "no header")]:
        with pytest.raises(InputError, match=message):
            read(data)


def test_a_missing_column_is_refused_before_any_row():
    rows = pd.read_csv(ROWS)[:1].drop(columns="size")
    for text in (rows[:0].to_csv(index=False), rows.to_json(orient="records", lines=True)):
        with pytest.raises(InputError, match="lacks: size"):
            next(tables([text], []))
    with pytest.raises(InputError, match=r"--keep names 'sizes'.*Did you mean 'size'"):
        next(tables([ROWS.read_text()], [], keep=["sizes"]))


def test_a_warning_comes_during_the_stream_and_once(monkeypatch):
    monkeypatch.setattr("fedbench.results.stream_rows.RECENT_ROWS", 100)
    odd, said = pd.read_csv(ROWS)[:1].assign(proto="sctp").to_csv(index=False, header=False), []
    scored = tables([ROWS.read_text(), odd, odd], said)
    next(scored)
    assert said == []
    next(scored)
    assert "1 of 1 values of 'proto' are unseen" in said[0]
    assert len(list(scored)) == len(said) == 1


def test_standard_output_has_only_rows_and_they_are_the_files(cli, piped):
    cli("predict", MODEL, ROWS, "--out", "file.csv")
    done = piped(ROWS.read_text() + "cut\n", "predict", MODEL, "-", "--out", "-")
    assert done.out == Path("file.csv").read_text()
    assert "Scored 200 rows" in done.err
    assert "Skipped 1 bad line" in done.err
    Path("in.jsonl").write_text(pd.read_csv(ROWS).to_json(orient="records", lines=True))
    lines = cli("predict", MODEL, "in.jsonl", "--out", "-").out
    assert list(map(json.loads, lines.splitlines())) == load_model(MODEL).predict(ROWS).to_dict("records")
    assert piped(ROWS.read_text(), "predict", MODEL, "-", "--out", "-.jsonl").out == lines


def test_kept_cells_stay_as_written_and_stay_text(piped):
    cells = ["007", "1.50", "-", "-1e-5", " a,b ", 'say "\\"\nhi', "=cmd|calc", "@a"]
    text = pd.read_csv(ROWS)[: len(cells)].assign(Row=cells).to_csv(index=False)
    for out in ("a.csv", "a.jsonl"):
        assert piped(text, "predict", MODEL, "-", "--out", out, "--keep", "row").status == 0
    assert [json.loads(line)["input_row"] for line in Path("a.jsonl").read_text().splitlines()] == cells
    assert pd.read_csv("a.csv", dtype=str)["input_row"].tolist() == [*cells[:-2], "'=cmd|calc", "'@a"]
    assert piped("a,b,c,d,e\n", "predict", MODEL, "-", "--out", "b.csv").status == 2
    assert not Path("b.csv").exists()


def test_windows_of_traces_span_what_arrives(workspace):
    frame = flows({"normal": 600, "dos": 300}).sort_values("attack")
    frame.to_csv("plant.csv", index=False)
    sites = {"plant": {"source": "plant.csv", "window": 7, "clients": 2, "label": "attack"}}
    run({}, {"data.sites": sites, "partition.clients": None, "model.kind": "logistic"}, data=".")
    text, model = Path("plant.csv").read_text(), "out/runs/default/0"
    scored = pd.concat(tables([text[:500], text[500:]], [], model, ["attack"]), ignore_index=True)
    assert scored.pop("attack").tolist() == frame["attack"][:-6:7].tolist()
    pd.testing.assert_frame_equal(scored, load_model(model).predict("plant.csv"), check_exact=True)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_or_a_service_manager_ends_it_quietly_and_leaves_what_was_scored(piped, monkeypatch, stop):
    def interrupted(*_):
        yield ROWS.read_text().splitlines()
        signal.raise_signal(stop)

    monkeypatch.setattr("fedbench.data.reading.stream.batches.arriving_lines", interrupted)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    done = piped("", "predict", MODEL, "-", "--out", "a.parquet")
    signal.signal(signal.SIGINT, previous)
    assert (done.status, done.out, done.err.strip()) == (128 + stop, "", "")
    assert len(pd.read_parquet("a.parquet")) == 200


def test_single_rows_share_parquets_row_groups(workspace, monkeypatch):
    monkeypatch.setattr("fedbench.results.output.GROUP_BATCHES", 10)
    with table_writer(Path("a.parquet"), in_place=True) as write:
        for row in range(25):
            write(pd.DataFrame({"row": [row], "predicted": "dos"}))
    assert parquet.read_metadata("a.parquet").num_row_groups == 3
    assert pd.read_parquet("a.parquet")["row"].tolist() == list(range(25))


def test_ends_that_cannot_be_used_are_named(cli, monkeypatch):
    assert "Standard output takes" in cli("predict", MODEL, ROWS, "--out", "-.parquet").err
    assert "Cannot write" in cli("export", MODEL, "--out", ROWS / "model.onnx").err
    monkeypatch.setattr(sys, "stdin", None)
    assert "Standard input is closed" in cli("predict", MODEL, "-", "--out", "-").err


def test_a_line_is_answered_while_the_pipe_is_open_and_a_closed_one_ends_quietly():
    header, line = ROWS.read_text().splitlines(keepends=True)[:2]
    command = [sys.executable, "-m", "fedbench", "predict", MODEL, "-", "--out", "-"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2]), "PYTHONUNBUFFERED": ""}
    with subprocess.Popen(command, env=environment, text=True, bufsize=1, **pipes) as process:
        process.stdin.write(header + line)
        assert [process.stdout.readline().split(",")[0] for _ in range(2)] == ["row", "0"]
        process.stdout.close()
        process.stdin.write(line)
        assert (process.wait(60), process.stderr.read()) == (0, "")


def test_the_manuals_examples(cli, piped):
    log = (write_synthetic("iot23", Path("made")) / "conn.log.labeled").read_text().splitlines(keepends=True)
    Path("conn.log.labeled").write_text("".join(log[:7] + log[7::10]))
    Path("conn.log").write_text("".join(line.split("   ")[0].rstrip() + "\n" for line in log[:7] + log[7::100]))
    train, follow, explain = "".join(doc_blocks("deploy.md", "sh")).splitlines()[:3]
    assert (
        cli(
            *shlex.split(train)[1:], "seeds=[0]", "variants.trees_skewed.model.trees=2", "--jobs=1", "--no-track"
        ).status
        == 0
    )
    last = Path("conn.log").read_text().splitlines(keepends=True)[-10:]
    followed = piped("".join(last), *shlex.split(follow.removeprefix("tail -f conn.log | fedbench")))
    assert cli(*shlex.split(explain)[1:]).status == 0
    scored = pd.read_csv(io.StringIO(followed.out), dtype=str)
    explained = [json.loads(line) for line in Path("alarms.jsonl").read_text().splitlines()]
    assert scored["ts"].tolist() == [line.split("\t")[0] for line in last]
    assert scored["p_DDoS"].map(float).tolist() == [row["p_DDoS"] for row in explained[-10:]]
    assert {row["reason_2"] is None for row in explained} == {True, False}
