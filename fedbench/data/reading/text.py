"""Bytes to text, which chardet decides, and the delimiter, which CleverCSV does."""

import codecs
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
_SAMPLED_CHUNKS, _SAMPLED_CELLS = 16, 1000
_SNIFFED_LINES, _SNIFFED_SIZE = 60, 20_000

# Short lists, because among all charsets a few accented letters fit dozens.
_LATIN = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_OTHER_SCRIPTS = ["cp1251", "cp932"]
_CELL = re.compile(rb'\xef\xbb\xbf|[^\x00-\x1f,;"]+')  # or a byte-order mark; control bytes say nothing of a charset
UNDECODED = re.compile("[\udc80-\udcff]")  # how the decoder hands on a byte that is not of the charset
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
        self.damaged: dict[str, str] = {}  # each cell with undecodable bytes, by what it is read as
        start, cells = self._survey()
        self.charset = reading.options.get("charset") or _find_charset(start, cells, reading)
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
        cells = dict.fromkeys(cell for line in lines for cell in _CELL.findall(line))
        return start, [cell for cell in cells if not cell.isascii()][:_SAMPLED_CELLS]

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        try:
            with io.TextIOWrapper(cast(Any, self.content()), self.charset, "surrogateescape") as stream:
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
        text = block + rest
        return text if text.isascii() or not UNDECODED.search(text) else self._replaced(text)

    def _replaced(self, text: str) -> str:
        """The text with U+FFFD for each undecodable byte, as long as that makes no two cells alike."""
        lines = filter(UNDECODED.search, text.split("\n"))
        for cell in filter(UNDECODED.search, (cell for line in lines for cell in re.split('[,;\t|"]', line))):
            shown = UNDECODED.sub("\ufffd", cell)
            problem = f"'{shown[:40]}' has bytes that are not {self.charset.lower().removesuffix('-sig')}"
            if not self.damaged:
                self.reading.note(f"{problem}. All such bytes were read as dashes. If that is wrong, set data.charset.")
            if self.damaged.setdefault(shown, cell) != cell:
                raise self.reading.error(f"{problem}, and without them two values are alike. {_NAME_IT}")
        return UNDECODED.sub("\ufffd", text)


def _find_charset(start: bytes, cells: Sequence[bytes], reading: Reading) -> str:
    import chardet

    sample = _sample(start, cells)
    # Text in another script has whole words outside ASCII.
    candidates = _LATIN + _OTHER_SCRIPTS if re.search(rb"[\x80-\xff]{3}", sample) else _LATIN
    charset = chardet.detect(sample, include_encodings=candidates, empty_input_encoding="utf-8-sig")["encoding"]
    if charset is None:
        raise reading.error(f"it holds binary data, or text in an unknown charset. {_NAME_IT}")
    if charset.lower().startswith("utf") or not cells:
        return charset
    likely = reading.options.get("likely_charset")
    charset = likely if likely and not likely.lower().startswith("utf") else charset
    word = cells[0].decode(charset, "replace").strip()  # any bytes decode, so a wrong charset shows only in the words
    reading.note(f"read as {charset}, which gives '{word[:40]}'. If that is wrong, set data.charset.")
    return charset


def _sample(start: bytes, cells: Sequence[bytes]) -> bytes:
    """What chardet is shown: the cells that are not ASCII, which the numbers around them would drown."""
    if b"\0" in start[:4096]:  # wide characters cannot be split
        return start[:4096]
    # One stray byte would rule UTF-8 out, though other charsets almost never give a whole cell of it.
    sound = [cell for cell in cells if cell.decode(errors="ignore").encode() == cell]
    if sound == [codecs.BOM_UTF8]:  # the answer is the same for no bytes, which spares loading chardet's models
        return b""
    return b" ".join(sound if sound or not cells else [*_CELL.findall(start[:64]), *cells, b""])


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
    filled = [line for line in lines if line.strip()]
    rows = [line for line in filled if not line.startswith("#")] or filled
    likely = reading.options.get("likely_delimiter") or ""
    marks = _candidates(rows, ",;\t| " + likely)
    if len(marks) < 2:
        return marks or ","  # nothing to choose from
    from clevercsv import Detector

    count = min(max(_SNIFFED_SIZE // max(map(len, rows)), 8), _SNIFFED_LINES)  # its time grows with the cells
    dialect = Detector().detect("\n".join(rows[:count]), delimiters=marks, method="consistency")
    delimiter = (dialect and dialect.delimiter) or likely
    if not delimiter:
        raise reading.error("its delimiter is unclear. Name it, as in data.delimiter=';' or data.delimiter='\\t'.")
    return delimiter


def _candidates(lines: Sequence[str], marks: str) -> str:
    """The marks that occur below the first line. CleverCSV favours many cells, so it is not offered those of lists."""
    found = [mark for mark in dict.fromkeys(marks) if any(mark in line for line in lines[1:] or lines)]
    everywhere = [mark for mark in found if all(mark in line for line in lines)]
    if set(everywhere) - {" "}:  # no title comes first, so a mark that the header lacks is inside the cells
        return "".join(everywhere)
    spaced = sum(" " in line for line in lines[1:]) >= 0.9 * (len(lines) - 1)  # else only some values have words
    return "".join(mark for mark in found if mark != " " or spaced)
