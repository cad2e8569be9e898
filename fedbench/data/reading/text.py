"""Bytes to text, which chardet decides, and the delimiter, which CleverCSV does."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TextIO, cast

import pyarrow as pa
import pyarrow.compute as pc

from fedbench.data.reading.sheet import HEAD_ROWS, Opener, Reading

MAX_LINE = 16 << 20
_CHUNK = 1 << 16
_SAMPLED_CHUNKS = 16
_SNIFFED_LINES, _SNIFFED_SIZE = 60, 20_000

# Short lists, because among all charsets a few accented letters fit dozens.
_LATIN = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_OTHER_SCRIPTS = ["cp1251", "cp932"]
_NAME_IT = "Name it, as in data.charset=cp1250, or save the file as UTF-8."
_QUOTED_COMMA = r"\"[-+(\d. '\x80-\xff]*\d,\d"


def occurs(pattern: str, text: str | bytes) -> bool:
    """`re.search` by Arrow's engine, which is several times faster on megabytes."""
    return bool(pc.match_substring_regex(pa.scalar(text, pa.binary()), pattern).as_py())


class TextFile:
    """A text file that can be read again and again, always in one charset."""

    def __init__(self, content: Opener, reading: Reading) -> None:
        self.content, self.reading = content, reading
        self.quoted_commas = False  # whether any quoted cell could be a number with a comma
        start, fields = self._survey()
        self.charset = reading.options.get("charset") or _find_charset(start, fields, reading)
        with self.open() as stream:
            self.head = "".join(self.read(stream, 1) for _ in range(HEAD_ROWS))

    def _survey(self) -> tuple[bytes, list[bytes]]:
        """The file's start, and cells that are not ASCII, of which the first may come on the last line."""
        start, chunks = b"", list[bytes]()
        with self.content() as stream:
            while chunk := stream.read(_CHUNK) + stream.readline(MAX_LINE):
                start = start or chunk
                if len(chunks) < _SAMPLED_CHUNKS and not chunk.isascii():
                    chunks.append(chunk)
                if not self.quoted_commas and b'"' in chunk:
                    self.quoted_commas = occurs(_QUOTED_COMMA, chunk.replace(b"\0", b""))
        lines = [line for chunk in chunks for line in chunk.splitlines() if not line.isascii()]
        fields = dict.fromkeys(field for line in lines for field in re.split(rb'[,;\t"]', line))
        return start, [field for field in fields if not field.isascii()][:1000]

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        try:
            with io.TextIOWrapper(cast(Any, self.content()), self.charset) as stream:
                yield stream
        except UnicodeError as error:
            problem = getattr(error, "reason", error)
            raise self.reading.error(f"its charset is not {self.charset} throughout ({problem}). {_NAME_IT}") from None

    def holds(self, pattern: str) -> bool:
        with self.open() as stream:
            return any(occurs(pattern, block) for block in iter(lambda: self.read(stream, 1 << 20), ""))

    def read(self, stream: TextIO, size: int) -> str:
        """The next whole lines, of at least `size` characters, or "" at the end."""
        block = stream.read(size).removeprefix("\ufeff")
        rest = "" if block.endswith("\n") else stream.readline(MAX_LINE)
        if len(rest) == MAX_LINE:
            raise self.reading.error(f"a line is longer than {MAX_LINE >> 20} MB. Put each record on its own line.")
        if "\0" in block or "\0" in rest:
            raise self.reading.error("it holds binary data, so it is damaged or not a table. Export it again as CSV.")
        return block + rest


def _find_charset(start: bytes, fields: Sequence[bytes], reading: Reading) -> str:
    import chardet

    opening = start[:64] + re.split(rb"[,;\t\r\n]", start[64:], maxsplit=1)[0]  # with any byte-order mark
    sample = start[:4096] if b"\0" in opening else b" ".join([opening, *fields])  # wide characters cannot be split
    # Text in another script has whole words outside ASCII.
    candidates = _LATIN + _OTHER_SCRIPTS if re.search(rb"[\x80-\xff]{3}", sample) else _LATIN
    charset = chardet.detect(sample, include_encodings=candidates)["encoding"]
    likely = reading.options.get("likely_charset")
    if likely and fields and not any(name.lower().startswith("utf") for name in (likely, charset or "")):
        charset = likely
    if charset is None:
        raise reading.error(f"it holds binary data, or text in an unknown charset. {_NAME_IT}")
    if fields and not charset.lower().startswith("utf"):
        _check_charset(charset, fields, reading)
    return charset


def _check_charset(charset: str, fields: Sequence[bytes], reading: Reading) -> None:
    """Any bytes decode under an old charset, so a wrong one shows only in the words."""
    words = [field.decode(charset, "replace").strip() for field in fields]
    if charset == "Windows-1252":
        in_utf8 = any(field.decode(errors="ignore").encode() == field for field in fields)
        if in_utf8 or any(re.search("[\xc0-\xff]{4}", word) for word in words):
            cause = "it mixes UTF-8 with another charset" if in_utf8 else "its charset is unclear"
            raise reading.error(f"{cause}. {_NAME_IT}")
    reading.note(f"read as {charset}, which gives '{words[0][:40]}'. If that is wrong, set data.charset.")


def split_lines(lines: Sequence[str], reading: Reading) -> tuple[str, list[tuple[list[str], int]]]:
    """The delimiter of a file's first lines, and each row with the number of its last line."""
    declared = re.fullmatch(r'"?sep=([^"\w])"?[,;\t ]*', lines[0], re.IGNORECASE)
    if declared:
        lines = ["", *lines[1:]]
    delimiter = reading.options.get("delimiter") or (declared[1] if declared else _find_delimiter(lines, reading))
    if not delimiter.isascii():
        raise reading.error(f"its delimiter '{delimiter}' is not ASCII. Save it with commas, semicolons or tabs.")
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    reader = csv.reader([line + "\n" for line in lines], delimiter=delimiter, skipinitialspace=True)
    return delimiter, [(row, reader.line_num) for row in reader]


def _find_delimiter(lines: Sequence[str], reading: Reading) -> str:
    from clevercsv import Detector

    filled = [line for line in lines if line.strip()]
    likely = reading.options.get("likely_delimiter") or ""
    marks = ",;\t| " + likely
    if not any(mark in line for line in filled[1:] or filled for mark in marks):
        return ","  # one column
    count = min(max(_SNIFFED_SIZE // max(map(len, filled)), 8), _SNIFFED_LINES)  # its time grows with the cells
    sample = "\n".join(([line for line in filled if not line.startswith("#")] or filled)[:count])
    dialect = Detector().detect(sample, delimiters=marks, method="consistency")
    delimiter = (dialect and dialect.delimiter) or likely
    if not delimiter:
        raise reading.error("its delimiter is unclear. Name it, as in data.delimiter=';' or data.delimiter='\\t'.")
    return delimiter
