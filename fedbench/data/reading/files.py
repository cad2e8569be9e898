"""Find a folder's tables, unpack archives, and tell each file's format from its content."""

import codecs
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path, PurePath
from typing import IO, Any, cast

import pyarrow as pa

from fedbench.core.errors import InputError
from fedbench.data.reading.delimited import read_block, read_delimited
from fedbench.data.reading.records import read_json_lines, read_parquet, read_workbook
from fedbench.data.reading.sheet import MAX_UNPACKED, Batch, Reading

SUFFIXES = {".csv", ".tsv", ".tab", ".psv", ".txt", ".dat", ".data", ".log", ".labeled", ".binetflow"}
SUFFIXES |= {".json", ".jsonl", ".ndjson", ".parquet", ".pq", ".xlsx", ".xlsm", ".xls", ".ods", ".gz", ".zip"}
MAX_RATIO = 500  # of unpacked to packed size; real tables reach about 100
FREE_UNPACKED = 256 << 20  # below this size, any ratio passes
MAX_WORKBOOK = 4 << 30  # a workbook is read whole

_NOT_DATA = re.compile(r"\.|~\$|__macosx$|(read_?me|licen[cs]e|citation|changelog|sha\d+sums|md5sums)(\W|_|$)")
_DAMAGE = (
    OSError,
    EOFError,
    UnicodeError,
    zlib.error,
    zipfile.BadZipFile,
    NotImplementedError,
    pa.ArrowException,
)
_UNPACKERS = {
    b"BZh9": "bzip2",
    b"\xfd7zX": "xz",
    b"7z\xbc\xaf": "7z",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"Rar!": "rar",
}


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    """The first byte that is not UTF-8 may come on the last line, so each is mended in passing."""
    assert isinstance(error, UnicodeDecodeError)
    byte = error.object[error.start : error.start + 1]
    return byte.decode("cp1252", "ignore") or byte.decode("latin-1"), error.start + 1


codecs.register_error("fedbench.windows", _as_windows_1252)


def _is_table(path: PurePath) -> bool:
    return path.suffix.lower() in SUFFIXES and not any(_NOT_DATA.match(part.lower()) for part in path.parts)


def table_files(folder: Path) -> list[Path]:
    """The files directly in a folder that look like tables, sorted by name."""
    try:
        return sorted(path for path in folder.iterdir() if _is_table(PurePath(path.name)) and path.is_file())
    except OSError as error:
        raise InputError(f"{folder}: it cannot be listed ({error.strerror}). Check the path.") from None


def open_tables(path: Path, name: str, reading: Reading) -> Iterator[tuple[str, Reading, Iterator[Batch]]]:
    """The name and batches of each table in a file: one, unless it is a zip of several."""
    with _reported(reading), path.open("rb") as stream:
        limit = min(max(MAX_RATIO * path.stat().st_size, FREE_UNPACKED), MAX_UNPACKED)
        if not _is_zip(stream) or _is_workbook(zipfile.ZipFile(stream)):
            yield name, reading, _read(stream, reading, limit)
            return
        archive = zipfile.ZipFile(stream)
        members = _members(archive, reading, limit)
        for member in members:
            inner = replace(reading, name=f"{reading.name}/{member}")
            with archive.open(member) as unpacked:
                yield name if len(members) == 1 else f"{name}/{member}", inner, _read(unpacked, inner, limit)


@contextmanager
def _reported(reading: Reading) -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise reading.error("you may not read it. Change its permissions, or close it elsewhere.") from None
    except _DAMAGE as error:
        raise reading.error(f"it is damaged or cut short ({error}). Download or export it again.") from None


def _start(stream: IO[bytes]) -> bytes:
    stream.seek(0)
    start = stream.read(256)
    stream.seek(0)
    return start


def _is_zip(stream: IO[bytes]) -> bool:
    return _start(stream).startswith((b"PK\x03\x04", b"PK\x05\x06"))


def _is_workbook(archive: zipfile.ZipFile) -> bool:
    return not {"[Content_Types].xml", "content.xml"}.isdisjoint(archive.namelist())


def _members(archive: zipfile.ZipFile, reading: Reading, limit: int) -> list[str]:
    members = [m for m in archive.infolist() if not m.is_dir() and _is_table(PurePath(m.filename))]
    if not members:
        raise reading.error("the archive holds no table. Give a CSV, Parquet, xlsx or JSON lines file.")
    if any(member.flag_bits & 1 for member in members):
        raise reading.error("the archive has a password. Unpack it, and give the folder.")
    reading.check_size(sum(member.file_size for member in members), limit)
    return sorted(member.filename for member in members)


def _read(stream: IO[bytes], reading: Reading, limit: int) -> Iterator[Batch]:
    with _reported(reading):
        if _start(stream).startswith(b"\x1f\x8b"):
            stream = cast(IO[bytes], _Gzip(stream, reading, limit))
        start = _start(stream)
        if start.startswith(b"PAR1\x15"):
            yield from read_parquet(stream, reading)
        elif _is_zip(stream) or start.startswith(b"\xd0\xcf\x11\xe0"):
            _check_workbook(stream, reading, limit)
            yield from read_workbook(stream, reading)
        elif packer := _UNPACKERS.get(start[:4]):
            raise reading.error(f"it is packed with {packer}. Unpack it, or pack it with gzip or zip.")
        else:
            yield from _read_text(stream, _encoding(start), reading)


def _check_workbook(stream: IO[bytes], reading: Reading, limit: int) -> None:
    if _is_zip(stream):
        archive = zipfile.ZipFile(stream)
        if not _is_workbook(archive):
            raise reading.error("it is an archive inside an archive. Unpack the outer one first.")
        reading.check_size(sum(member.file_size for member in archive.infolist()), min(limit, MAX_WORKBOOK))
    stream.seek(0)


class _Gzip(gzip.GzipFile):
    """Counts what it unpacks, since the size that a gzip file states wraps at 4 GB."""

    def __init__(self, stream: IO[bytes], reading: Reading, limit: int) -> None:
        stream.seek(0)
        super().__init__(fileobj=stream, mode="rb")
        self.reading, self.limit = reading, limit

    def read(self, size: int | None = -1) -> bytes:
        data = super().read(self.limit + 1 if size is None or size < 0 else size)
        self.reading.check_size(self.tell(), self.limit)
        return data

    read1 = read


def _encoding(start: bytes) -> str:
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    for encoding, high, low in (
        ("utf-16-le", start[1::2], start[::2]),
        ("utf-16-be", start[::2], start[1::2]),
    ):
        if 2 * high.count(0) > len(high) and 0 not in low:
            return encoding
    return "utf-8-sig"


def _read_text(binary: IO[bytes], encoding: str, reading: Reading) -> Iterator[Batch]:
    errors = "fedbench.windows" if encoding == "utf-8-sig" else "strict"
    with io.TextIOWrapper(cast(Any, binary), encoding, errors) as stream:
        block = read_block(stream, reading)
        if re.match(r'\s*((#|//|```).*\n\s*)*(\[\s*)?\{\s*["}]', block):
            yield from read_json_lines(chain([block], iter(lambda: read_block(stream, reading), "")), reading)
        elif re.match(r"\s*<(!doctype|html|\?xml)|version https://git-lfs", block, re.IGNORECASE):
            raise reading.error("it is a web page, XML or a Git LFS pointer. Download the table itself.")
        else:
            yield from read_delimited(block, stream, reading)
