"""Unpack files and archives, and tell each table's format from its content."""

import bz2
import gzip
import hashlib
import io
import lzma
import re
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, Any, cast

import pyarrow as pa

from fedbench.data.reading.delimited import delimited_sheet
from fedbench.data.reading.dialects import arff_dialect, csv_dialect, zeek_dialect
from fedbench.data.reading.folders import (
    note_left_out,
    path_values,
    places_in_archive,
    tables_among,
    unpacked_name,
    unpacked_places,
)
from fedbench.data.reading.records import json_sheet, parquet_sheet, workbook_sheet
from fedbench.data.reading.sheet import MAX_UNPACKED, Opener, Reading, Sheet
from fedbench.data.reading.text import TextFile

MAX_RATIO = 500  # of unpacked to packed size; real tables reach about 100
FREE_UNPACKED = 256 << 20  # below this size, any ratio passes
MAX_WORKBOOK = 4 << 30  # a workbook is read whole

_DAMAGE = (
    OSError,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    NotImplementedError,
    pa.ArrowException,
)
_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY|\x17rE)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": lambda stream: pa.CompressedInputStream(stream, "zstd"),
}
_SIGNATURES = {
    "parquet": rb"PAR1\x15",
    "zip": rb"PK\x03\x04|PK\x05\x06",
    "workbook": rb"\xd0\xcf\x11\xe0",
    "tar": rb"(?s).{257}ustar[ \0]",
    "7z": rb"7z\xbc\xaf",
    "rar": rb"Rar!\x1a",
}


@dataclass(frozen=True)
class TableEntry:
    """One table: a file, or a member of an archive."""

    name: str
    place: str  # its path as `data.path` sees it
    reading: Reading
    sheet: Callable[[], Sheet]
    is_copy: bool = False  # whether the member lies unpacked beside its archive


@contextmanager
def reported(reading: Reading) -> Iterator[None]:
    """Turn what the libraries raise into a message that names the file."""
    try:
        yield
    except PermissionError:
        raise reading.error("you may not read it. Change its permissions, or close it elsewhere.") from None
    except _DAMAGE as error:
        raise reading.error(f"it is damaged or cut short ({error}). Download or export it again.") from None


def open_tables(name: str, paths: Mapping[str, Path], reading: Reading) -> Iterator[TableEntry]:
    """The tables of the file `name`: one, unless it is an archive. Each can be read until the next is asked for."""
    path = paths[name]
    with reported(reading), ExitStack() as stack:
        limit = _limit(path)
        kind, content = _identify(partial(_open, path), reading, limit, stack)
        if kind not in ("zip", "tar"):
            yield TableEntry(name, name, reading, partial(_sheet, kind, content, reading))
            return
        members = (_zip_members if kind == "zip" else _tar_members)(stack.enter_context(content()), reading, limit)
        tables = tables_among(members, deep=True)
        note_left_out(members, tables, reading)
        beside = {unpacked_name(other): paths[other] for other in paths if other != name and _fits(other, reading)}
        for member, place in zip(
            tables, places_in_archive(name, tables, list(paths) == [Path(name).name]), strict=True
        ):
            inner = replace(reading, name=f"{reading.name}/{member}")
            twins = [beside[each] for each in unpacked_places(name, member) if each in beside]
            with reported(inner), ExitStack() as own:
                kind, content = _identify(members[member], inner, limit, own)
                title = name if len(tables) == 1 else f"{name}/{member}"
                sheet = partial(_sheet, kind, content, inner)
                yield TableEntry(title, place, inner, sheet, bool(twins) and _is_copy(content, twins, inner))


def _digest(content: Opener) -> str:
    with content() as stream:
        return hashlib.file_digest(cast(Any, stream), "sha256").hexdigest()


def file_digest(path: Path) -> str:
    return _digest(partial(_open, path))


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def _limit(path: Path) -> int:
    return min(max(MAX_RATIO * path.stat().st_size, FREE_UNPACKED), MAX_UNPACKED)


def _fits(name: str, reading: Reading) -> bool:
    template = reading.options.get("path")
    return not template or path_values(template, name) is not None


def _is_copy(content: Opener, twins: list[Path], reading: Reading) -> bool:
    """Names alone cannot tell: each day's archive may hold a `flows.csv`."""
    own = _digest(content)
    for twin in twins:
        with ExitStack() as stack:
            if _digest(_identify(partial(_open, twin), reading, _limit(twin), stack)[1]) == own:
                return True
    reading.note(f"it differs from {twins[0]}, so both were read. If one is an older copy, remove it.")
    return False


def _zip_members(stream: IO[bytes], reading: Reading, limit: int) -> dict[str, Opener]:
    archive = zipfile.ZipFile(stream)
    members = [member for member in archive.infolist() if not member.is_dir()]
    tables = set(tables_among([member.filename for member in members], deep=True))
    if any(member.flag_bits & 1 for member in members if member.filename in tables):
        raise reading.error("the archive has a password. Unpack it, and give the folder.")
    reading.check_size(sum(member.file_size for member in members if member.filename in tables), limit)
    return {member.filename.removeprefix("./"): partial(archive.open, member) for member in members}


def _tar_members(stream: IO[bytes], reading: Reading, limit: int) -> dict[str, Opener]:
    archive = tarfile.TarFile(fileobj=stream)
    members = [member for member in archive.getmembers() if not member.isdir()]
    reading.check_size(sum(member.size for member in members), limit)

    def open_member(member: tarfile.TarInfo) -> IO[bytes]:
        content = archive.extractfile(member) if member.isfile() else None
        if content is None:
            raise reading.error(f"'{member.name}' in it is a link or a device. Unpack it, and give the folder.")
        return content

    return {member.name.removeprefix("./"): partial(open_member, member) for member in members}


def _identify(content: Opener, reading: Reading, limit: int, stack: ExitStack) -> tuple[str, Opener]:
    """A file's kind, and a way to open it unpacked."""
    start = _start(content)
    unpack = next((each for signature, each in _UNPACKERS.items() if re.match(signature, start)), None)
    if unpack:
        content = partial(_unpacked, content, unpack, reading, limit)
        start = _start(content)
    kind = next((name for name, signature in _SIGNATURES.items() if re.match(signature, start)), "text")
    if unpack and kind != "text":  # these formats seek, which a packed stream cannot
        copy = Path(stack.enter_context(tempfile.TemporaryDirectory()), "unpacked")
        with content() as stream, copy.open("wb") as target:
            shutil.copyfileobj(stream, target)
        return _identify_zip(kind, lambda: copy.open("rb"), reading, limit)
    return _identify_zip(kind, content, reading, limit)


def is_packed_or_binary(start: bytes) -> bool:
    return any(re.match(signature, start) for signature in [*_UNPACKERS, *_SIGNATURES.values()])


def _identify_zip(kind: str, content: Opener, reading: Reading, limit: int) -> tuple[str, Opener]:
    if kind == "zip":
        with content() as stream, zipfile.ZipFile(stream) as archive:
            if not {"[Content_Types].xml", "content.xml"}.isdisjoint(archive.namelist()):
                reading.check_size(sum(member.file_size for member in archive.infolist()), min(limit, MAX_WORKBOOK))
                return "workbook", content
    return kind, content


def _start(content: Opener) -> bytes:
    with content() as stream:
        return stream.read(512)


def _unpacked(content: Opener, unpack: Callable[[IO[bytes]], Any], reading: Reading, limit: int) -> IO[bytes]:
    return io.BufferedReader(_Unpacking(content(), unpack, reading, limit), 1 << 16)


class _Unpacking(io.RawIOBase):
    """Counts what it unpacks, since a packed file need not state its size truly."""

    def __init__(self, packed: IO[bytes], unpack: Callable[[IO[bytes]], Any], reading: Reading, limit: int) -> None:
        self.packed, self.stream, self.reading, self.limit = packed, unpack(packed), reading, limit
        self.size = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = int(self.stream.readinto(buffer))
        self.size += count
        self.reading.check_size(self.size, self.limit)
        return count

    def close(self) -> None:
        self.packed.close()
        super().close()


def _sheet(kind: str, content: Opener, reading: Reading) -> Sheet:
    if kind == "parquet":
        return parquet_sheet(content, reading)
    if kind == "workbook":
        return workbook_sheet(content, reading)
    if kind in ("zip", "tar"):
        raise reading.error("it is an archive inside an archive. Unpack the outer one first.")
    if kind != "text":
        raise reading.error(f"it is packed with {kind}. Unpack it, or pack it with gzip or zip.")
    file = TextFile(content, reading)
    if re.match(r'\s*((#|//|```).*\n\s*)*(\[\s*)?\{\s*["}]', file.head):
        return json_sheet(file)
    if re.match(r"\s*<(!doctype|html|\?xml)|version https://git-lfs", file.head, re.IGNORECASE):
        raise reading.error("it is a web page, XML or a Git LFS pointer. Download the table itself.")
    return delimited_sheet(file, zeek_dialect(file.head, reading) or arff_dialect(file) or csv_dialect(file))
