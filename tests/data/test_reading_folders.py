"""The field's data as it is published: packed, in parts, or with the class in the path."""

import bz2
import gzip
import io
import lzma
import shutil
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.io import arff

from fedbench.core.errors import InputError
from fedbench.data.load import load_dataset
from fedbench.data.reading import files, read_table
from fedbench.data.settings import Data
from tests.tables import flows

PACKERS = {
    "gz": gzip.compress,
    "bz2": lambda data: bz2.compress(data, 1),
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}
FRAME = flows({"normal": 6, "dos": 4})
CSV = FRAME.to_csv(index=False).encode()
DEVICES = [f"{device}/{label}" for device in ("Camera", "Doorbell") for label in ("benign", "mirai/udp")]


def write(folder, contents):
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


@pytest.fixture
def devices(tmp_path):
    rows = {name: flows(seed=k)[:10].drop(columns="attack") for k, name in enumerate(DEVICES)}
    return write(tmp_path / "set", {f"{name}.csv": frame.to_csv(index=False).encode() for name, frame in rows.items()})


@pytest.mark.parametrize("ending", PACKERS)
def test_packed_files(tmp_path, monkeypatch, ending):
    pack = PACKERS[ending]
    for content in (pack(CSV), pack(CSV[:99]) + pack(CSV[99:]), pack(FRAME.to_parquet())):
        assert read_table(write(tmp_path, {"t": content}) / "t").frame.to_dict() == FRAME.to_dict()
    with pytest.raises(InputError, match="cut short"):
        read_table(write(tmp_path, {"t": pack(CSV)[:-20]}) / "t")
    monkeypatch.setattr(files, "FREE_UNPACKED", 1000)
    with pytest.raises(InputError, match="unpacks to more than"):
        read_table(write(tmp_path, {"t": pack(b"a,b\n" + b"1,2\n" * 500_000)}) / "t")


def test_a_mixed_folder_is_read_and_the_rest_is_named(tmp_path):
    others = {"notes.pdf": b"", "raw.pcap.xz": b"", "more.7z": b"", "old/b.csv": CSV, "mon.csv.gz": gzip.compress(CSV)}
    write(tmp_path, {"mon.csv": CSV, **others} | {f"{name}.csv.{name}": pack(CSV) for name, pack in PACKERS.items()})
    table = read_table(tmp_path)
    assert table.frame["size"].tolist() == FRAME["size"].tolist() * 5
    assert all(name in " ".join(table.notes) for name in others)


def test_a_run_on_one_table_names_the_files_beside_it(tmp_path):
    write(tmp_path, {"mon.csv": flows().to_csv(index=False).encode(), "tue.rar": b""})
    card = load_dataset(tmp_path, Data(label="attack"), tmp_path).card
    assert "did not read tue.rar" in card.notes[0]
    assert card.digest == read_table(tmp_path / "mon.csv").digest


@pytest.mark.parametrize("mode", ["w", "w:gz", "w:bz2", "w:xz"])
def test_tar_archives(tmp_path, mode):
    write(tmp_path / "set", {"b.csv": CSV, "a.parquet": FRAME[:3].to_parquet(), "plot.png": b""})
    with tarfile.open(tmp_path / "t", mode) as archive:
        archive.add(tmp_path / "set", ".")
    table = read_table(tmp_path / "t")
    assert table.frame["size"].tolist() == [*FRAME["size"][:3], *FRAME["size"]]
    assert "did not read plot.png" in table.notes[0]


def test_parquet_partitions_and_empty_parts(tmp_path):
    frame = FRAME.assign(site=["a/b"] * 5 + ["north"] * 5, day=[1] * 5 + [2] * 5)
    frame.to_parquet(tmp_path, partition_cols=["site", "day"])
    write(tmp_path, {"_SUCCESS": b"", "site=idle/day=1/part.parquet": FRAME[:0].to_parquet()})
    table = read_table(tmp_path)
    assert table.frame.to_dict() == frame.to_dict()
    assert [note.split(": ")[1] for note in table.notes] == [
        "did not read site=idle/day=1/part.parquet. They have no rows."
    ]


@pytest.mark.parametrize("form", ["zip", "gztar"])
@pytest.mark.parametrize("top", [".", "days"])
def test_an_archive_beside_its_files_is_read_once(tmp_path, form, top):
    write(tmp_path / "days", {"a.csv": CSV, "b.csv": CSV[:-1]})
    write(tmp_path / "set", {"a.csv": CSV})
    shutil.make_archive(tmp_path / "set/data", form, tmp_path / "days" if top == "." else tmp_path, top)
    table = read_table(tmp_path / "set")
    assert [name.split("/")[-1] for name in table.files] == ["a.csv", "b.csv"]
    assert "a.csv. Their unpacked copies were read" in table.notes[0]
    table = read_table(write(tmp_path / "set", {"a.csv": FRAME[:3].to_csv(index=False).encode()}))
    assert len(table.frame) == 23 and "both were read" in table.notes[0]


def test_an_archive_beside_its_folder_is_read_once(devices):
    for folder in devices.glob("*/mirai"):
        shutil.make_archive(folder, "zip", folder)
    table = read_table(devices, path="{device}/{label}.csv")
    assert table.files == tuple(f"{name}.csv" for name in DEVICES)
    assert "did not read Camera/mirai.zip, Doorbell/mirai.zip" in table.notes[0]


@pytest.mark.parametrize("packed", [False, True])
def test_copies_and_papers_are_named_and_not_read(tmp_path, packed):
    tables = {"a.csv.gz": gzip.compress(CSV), "license_server.csv": CSV}
    others = {"a.csv.xz": lzma.compress(CSV), "a.arff": b"", "_temporary/0/part.csv": CSV, "more.rar": b""}
    others |= dict.fromkeys(["checksums.txt", "md5.txt", "LICENSE-MIT.txt"], b"0f a.csv\n")
    source = write(tmp_path / "set", tables | others)
    table = read_table(tmp_path / shutil.make_archive(source, "gztar", source) if packed else source)
    assert len(table.frame) == 20
    assert all(name in " ".join(table.notes) for name in others)
    assert "more.rar. Unpack" in table.notes[0]


@pytest.mark.parametrize("name", ["Benign.zip", "Benign.csv.zip"])
def test_an_archive_stands_for_the_table_it_is_named_after(tmp_path, name):
    with zipfile.ZipFile(write(tmp_path, {"Scan.csv": CSV}) / name, "w") as archive:
        archive.writestr("Benign.csv", CSV)
    assert list(read_table(tmp_path, path="{label}.csv").frame["label"].unique()) == ["Benign", "Scan"]


def test_a_name_takes_all_that_a_star_can_spare(tmp_path):
    write(tmp_path, {f"{part}/TCP_IP-DDoS-ICMP1_{part}.pcap.csv": CSV for part in ("train", "test")})
    assert read_table(tmp_path, path="*/{label}_*.pcap.csv").frame["label"].tolist() == ["TCP_IP-DDoS-ICMP1"] * 20


def test_the_class_in_a_file_name(tmp_path):
    names = ["Benign_train.pcap.csv", "Recon-Ping_Sweep_train.pcap.csv", "Benign_test.pcap.csv"]
    write(tmp_path, {name: flows(seed=k).iloc[:, :4].to_csv(index=False).encode() for k, name in enumerate(names)})
    card = load_dataset(tmp_path, Data(path="{label}_train.pcap.csv"), tmp_path).card
    assert card.classes_before == {"Benign": 700, "Recon-Ping_Sweep": 700}
    assert "did not read Benign_test.pcap.csv" in card.notes[0]


@pytest.mark.parametrize("packing", ["none", "zip", "zip with a top folder", "tar", "inner zips"])
def test_the_site_and_class_in_a_path(tmp_path, devices, packing):
    source = devices
    if packing == "inner zips":
        for folder in devices.glob("*/mirai"):
            shutil.make_archive(folder, "zip", folder)
            shutil.rmtree(folder)
    elif packing != "none":
        where = (tmp_path, "set") if "top" in packing else (devices,)
        source = tmp_path / shutil.make_archive(tmp_path / "packed", packing[:3], *where)
    frame = read_table(source, path="{device}/{label}.csv").frame
    assert (frame["device"].astype(str) + "/" + frame["label"].astype(str)).tolist() == np.repeat(DEVICES, 10).tolist()


@pytest.mark.parametrize(
    ("path", "message"),
    [
        (None, r"Camera/benign\.csv.*data\.path"),
        ("{label}.txt", r"no file fits data\.path.*Camera/benign\.csv"),
        ("{site}/{rate}.csv", r"column 'rate' already"),
        ("{a}{b}.csv", "set apart"),
    ],
)
def test_paths_that_are_refused(devices, path, message):
    with pytest.raises(InputError, match=message):
        read_table(devices, path=path)


def test_arff_agrees_with_scipy(tmp_path):
    head = "% about\n" * 300 + "@RELATION flows\n\n@attribute 'size' real\n@ATTRIBUTE rate NUMERIC\n"
    head += "@attribute noise real\n@attribute proto {tcp,udp}\n@attribute attack {'normal', 'dos'}\n@data\n"
    text = head + FRAME.to_csv(index=False, header=False) + "% end\n?,1,2,tcp,dos\n"
    expected = pd.DataFrame(arff.loadarff(io.StringIO(text))[0])
    found = read_table(write(tmp_path, {"t.arff": text.encode()})).frame
    pd.testing.assert_frame_equal(found.iloc[:, :3], expected.iloc[:, :3])
    assert found["attack"].tolist() == [name.decode() for name in expected["attack"]]


def test_arff_quotes_and_sparse_rows(tmp_path):
    text = """@relation r
@attribute "src bytes" integer
@attribute land {0, 1}
@attribute note string
@attribute class{'no, none',dos}
@data
5, 1, 'it\\'s, "so"', dos % a comment

7,0,"50 % off",'no, none'
{0 3, 2 'a, b'}
{1 1,2 NA,3 dos}
"""
    assert read_table(write(tmp_path, {"t.arff": text.encode()})).frame.to_dict("list") == {
        "src bytes": [5, 7, 3, 0],
        "land": ["1", "0", "0", "1"],
        "note": ['it\'s, "so"', "50 % off", "a, b", "NA"],
        "class": ["dos", "no, none", "no, none", "dos"],
    }
    with pytest.raises(InputError, match=r"line 12 .* 2 values where 4"):
        read_table(write(tmp_path, {"t.arff": (text + "1,0\n").encode()}))


def test_arff_tabs_and_a_quoted_question_mark(tmp_path):
    text = "@relation r\n@attribute n real\n@attribute q string\n@data\n1\t'?'\n2,\t?\n3 \t 'a\tb'\t% so\n"
    frame = read_table(write(tmp_path, {"t.arff": text.encode()})).frame
    assert frame["q"].astype(object).fillna("unset").tolist() == ["?", "unset", "a b"]
