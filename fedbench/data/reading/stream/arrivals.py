"""A pipe's bytes as lists of whole lines: one line if one has come, and megabytes if they are waiting."""

import codecs
import io
import time
from collections.abc import Callable, Iterator
from itertools import chain
from queue import Empty, Queue
from threading import Thread

from fedbench.data.reading.files import is_packed_or_binary
from fedbench.data.reading.sheet import Reading
from fedbench.data.reading.text import MAX_LINE, UNDECODED, TextFile

Read = Callable[[int], bytes]  # waits for some bytes, and gives none at the end

PIECE = 1 << 16  # bytes; what a pipe holds
PIECES = 128  # in a block, and as many again wait while it is scored
PAUSE, LONGEST_WAIT = 0.02, 0.2  # seconds: a block ends at a pause, or this long after it began


def arriving_lines(read: Read, reading: Reading, is_whole: Callable[[str], bool]) -> Iterator[list[str]]:
    """A line waits for its end, which the last one need not have. Only a line that `is_whole` may tell a charset."""
    blocks, start = _blocks(read), b""
    while b"\n" not in start and b"\r" not in start and len(start) <= MAX_LINE and (more := next(blocks, b"")):
        start += more
    decode, rest, count = _Decoder(start, reading, is_whole), "", 0
    for block in chain([start] if start else [], blocks, [b""]):
        text = rest + decode.text(block)
        end = text.rfind("\n") + 1 if block else len(text)
        lines, rest = _split(text[:end]) if end else [], text[end:]
        if lines and len(lines[0]) > MAX_LINE:  # no other is longer than a block
            raise _too_long(count + 1, reading)
        count += len(lines)
        yield from decode.mended(lines)
        if len(rest) > MAX_LINE:
            raise _too_long(count + 1, reading)


def _split(lines: str) -> list[str]:
    """Without the byte-order marks of the files that the lines came from."""
    return lines.removeprefix("\ufeff").replace("\n\ufeff", "\n").removesuffix("\n").split("\n")


def _too_long(line: int, reading: Reading) -> Exception:
    return reading.error(f"line {line} is longer than {MAX_LINE >> 20} MB. Put each record on its own line.")


def _blocks(read: Read) -> Iterator[bytes]:
    """A thread reads ahead. Scoring has a fixed cost, which a pipe's 64 kB at a time would pay too often."""
    waiting: Queue[bytes | OSError] = Queue(PIECES)
    Thread(target=_read_into, args=(waiting, read), daemon=True).start()
    while True:
        pieces, deadline = [waiting.get()], time.monotonic() + LONGEST_WAIT
        while pieces[-1] and len(pieces) < PIECES and (time.monotonic() < deadline or not waiting.empty()):
            try:
                pieces.append(waiting.get(timeout=PAUSE))
            except Empty:
                break
        if block := b"".join(piece for piece in pieces if isinstance(piece, bytes)):
            yield block
        if isinstance(pieces[-1], OSError):
            raise pieces[-1]
        if not pieces[-1]:
            return


def _read_into(waiting: "Queue[bytes | OSError]", read: Read) -> None:
    try:
        while piece := read(PIECE):
            waiting.put(piece)
        waiting.put(b"")
    except OSError as error:
        waiting.put(error)


class _Decoder:
    """A charset that is given, or shows as wide characters, holds for every line. Otherwise each is tried as UTF-8."""

    def __init__(self, start: bytes, reading: Reading, is_whole: Callable[[str], bool]) -> None:
        if is_packed_or_binary(start[:512]):
            raise reading.error(
                "it is packed, or not text. Unpack it on the way, as zcat does, or give the file's path."
            )
        self.reading, self.is_whole, self.damaged = reading, is_whole, False
        self.fixed = reading.options.get("charset") or self._wide_charset(start)
        self.fallback: str | None = None  # for the lines that are not UTF-8
        decoder = codecs.getincrementaldecoder(self.fixed or "utf-8")("surrogateescape")
        self.decoder = io.IncrementalNewlineDecoder(decoder, translate=True)

    def text(self, block: bytes) -> str:
        try:
            return self.decoder.decode(block, final=not block)
        except UnicodeError:
            raise self.reading.error(f"its charset is not {self.fixed} throughout. Set data.charset.") from None

    def mended(self, lines: list[str]) -> Iterator[list[str]]:
        """The lines without undecoded bytes, in one part or two."""
        undecoded = [place for place, line in enumerate(lines) if not line.isascii() and UNDECODED.search(line)]
        start = 0
        if undecoded and not (self.fixed or self.fallback):
            start = undecoded[0]
            yield lines[:start]  # they may hold the header, by which a line is known to be whole
            self._choose_fallback([lines[place] for place in undecoded])
        for place in undecoded:
            lines[place] = self._decoded(lines[place])
        yield lines[start:]

    def _choose_fallback(self, lines: list[str]) -> None:
        if whole := [line for line in lines if self.is_whole(UNDECODED.sub("\ufffd", line))]:
            self.fallback = self._charset_of("\n".join(whole).encode("utf-8", "surrogateescape"))

    def _decoded(self, line: str) -> str:
        charset = self.fixed or self.fallback
        if not self.fixed:
            line = line.encode("utf-8", "surrogateescape").decode(charset or self._likely, "surrogateescape")
        if charset and not self.damaged and UNDECODED.search(line):
            self.reading.note(f"bytes that are not {charset} are read as dashes. If wrong, set data.charset.")
            self.damaged = True
        return UNDECODED.sub("\ufffd", line)

    @property
    def _likely(self) -> str:
        """For a line that may tell no charset: a bad one, or part of a quoted cell."""
        likely = self.reading.options.get("likely_charset")
        return likely if likely and not likely.lower().startswith("utf") else "cp1252"

    def _wide_charset(self, start: bytes) -> str | None:
        is_wide = b"\0" in start[:4] and start[:4].strip(b"\0")
        return self._charset_of(start[: min(len(start), 4096) // 4 * 4]) if is_wide else None

    def _charset_of(self, sample: bytes) -> str:
        return TextFile(lambda: io.BytesIO(sample), self.reading).charset
