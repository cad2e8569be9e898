"""Every way of saving one table gives that table, and a broken file gets one message."""

import gzip
import io
import zipfile

import pandas as pd
import pytest

from fedbench.core.errors import InputError
from fedbench.data.reading import files, read_table

CLEAN = "site,rate,label\nZürich,1234.5,dos\nLab,-2,ok\nLab,0.25,ok\n"
TABLE = {"site": ["Zürich", "Lab", "Lab"], "rate": [1234.5, -2, 0.25], "label": ["dos", "ok", "ok"]}
ZEEK = "#separator \\x09\n#fields\t" + CLEAN.replace(",", "\t").replace("\n", "\n#types\ta\tb\tc\n", 1)


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(**sheets):
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer, engine="openpyxl") as writer:
        for name, table in sheets.items():
            pd.DataFrame(table).to_excel(writer, sheet_name=name, index=False, startrow=2, startcol=1)
    return buffer.getvalue()


def read(tmp_path, content):
    path = tmp_path / "t.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(path)


SAME = {
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line break": CLEAN.strip(),
    "windows-1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without bom": CLEAN.encode("utf-16-le"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "sep line": "sep=:\n" + CLEAN.replace(",", ":"),
    "spaces": CLEAN.replace(",", " "),
    "padded quotes": CLEAN.replace(",", ", ").replace("dos", '"dos"'),
    "title": "Flows\nExported by,Ann\n\n" + CLEAN,
    "padded title": "Flows,,\n,,\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "repeated header": CLEAN.replace("dos\n", "dos\n\ufeffSite, rate,label\n"),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "trailing delimiter in the header": CLEAN.replace("\n", ",\n", 1),
    "trailing delimiters in rows": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped({"d/t.csv": CLEAN, "README.txt": "hello", "__MACOSX/d/._t.csv": "\0"}),
    "zeek": ZEEK + "#close\t2024-01-01\n",
    "iot-23": ZEEK.replace("\tlabel", "   label").replace("\tok", "   ok").replace("\tdos", "   dos"),
    "json lines": pd.DataFrame(TABLE).to_json(orient="records", lines=True),
    "parquet": pd.DataFrame(TABLE, index=[7, 3, 4]).to_parquet(),
    "xlsx": workbook(cover={"Notes": ["See the next sheet"]}, flows=TABLE),
}


@pytest.mark.parametrize("name", SAME)
def test_same_table(tmp_path, name):
    assert read(tmp_path, SAME[name]).frame.to_dict("list") == TABLE


def test_skipped_rows_are_counted(tmp_path):
    notes = read(tmp_path, "Flows\n" + CLEAN + "\n,,\n" + CLEAN).notes
    assert [note.split(": ")[-1] for note in notes] == [
        "skipped 1 title row above the table.",
        "skipped 2 blank rows.",
        "skipped 1 repeated header.",
    ]


def test_zip_of_several_tables(tmp_path):
    table = read(tmp_path, zipped({"b.csv": CLEAN, "a.csv.gz": gzip.compress(CLEAN.encode())}))
    assert (table.files, table.file.tolist()) == (("t.csv/a.csv.gz", "t.csv/b.csv"), [0, 0, 0, 1, 1, 1])


def test_json_keys_are_flattened(tmp_path):
    frame = read(tmp_path, '{"id": {"port": 80}, "up": true}\n{"to": [80, 443], "up": false}\n').frame
    assert list(frame) == ["id.port", "up", "to"]
    assert (frame["id.port"][0], frame["up"].tolist(), frame["to"][1]) == (80, [1, 0], "80 | 443")


def test_dates_are_iso_text(tmp_path):
    frame = pd.DataFrame({"at": pd.to_datetime(["2024-03-01 10:00:05"]), "n": [1]})
    for table in (read_table(frame), read(tmp_path, frame.to_parquet()), read(tmp_path, workbook(a=frame))):
        assert table.frame["at"].tolist() == ["2024-03-01 10:00:05"]


BROKEN = {
    "it is empty": " \n",
    "no data rows": "a,b\n",
    "line 5 .* 2 values where 3": CLEAN + "Lab,1",
    "line 5 .* 4 values where 3": CLEAN + "Lab,1,5,ok\n",
    "line 2 .* 4 values where 3": "a,b,c\nw,x,y,z\n1,2,3\n4,5,6\n",
    "line 2 opens a quote": CLEAN.replace("dos", '"dos'),
    "line 3 opens a quote": CLEAN.replace("ok", '"ok'),
    "another order": CLEAN + "rate,site,label\n1,Lab,ok\n",
    "other fields": ZEEK + "#fields\ta\tb\tc\n",
    "binary": bytes(range(256)),
    "web page": "<!DOCTYPE html>\n<html>",
    "cut short": gzip.compress(CLEAN.encode())[:-12],
    "damaged": pd.DataFrame(TABLE).to_parquet()[:-20],
    "holds no table": zipped({"a.png": "x"}),
    "line 1 .* JSON": '# flows\n{"a": 1, "b": 2}\n{"a": 3, "b": 4}\n',
    "line 2 .* JSON": '{"a": 1}\n{"a": ',
    r"several sheets .*\(a, b\)": workbook(a=TABLE, b=TABLE),
    "limit is 10,000": ",".join(["a"] * 10_001) + "\n",
}


@pytest.mark.parametrize("message", BROKEN)
def test_refused(tmp_path, message):
    with pytest.raises(InputError, match=rf"t\.csv: .*{message}"):
        read(tmp_path, BROKEN[message])


def test_missing_path_and_empty_folder(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="no CSV"):
        read_table(tmp_path)


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: zipped({"t.csv": data})])
def test_unpacked_size_is_limited(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(files, "FREE_UNPACKED", 1000)
    with pytest.raises(InputError, match="unpacks to more than"):
        read(tmp_path, pack(b"a,b\n" + b"1,2\n" * 500_000))


def test_a_zeek_set_is_no_number(tmp_path):
    log = "#separator \\x09\n#fields\tports\tlabel\n80,443\tok\n22,100\tdos\n"
    assert read(tmp_path, log).frame["ports"].tolist() == ["80 | 443", "22 | 100"]
