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


def arriving_lines(read: Read, reading: Reading) -> Iterator[list[str]]:
    """A line waits for its end, which the last one need not have."""
    blocks, start = _blocks(read), b""
    while b"\n" not in start and b"\r" not in start and len(start) <= MAX_LINE and (more := next(blocks, b"")):
        start += more
    decode, rest, count = _Decoder(start, reading), "", 0
    for block in chain([start] if start else [], blocks, [b""]):
        text = rest + decode.text(block)
        end = text.rfind("\n") + 1 if block else len(text)
        lines, rest = decode.mended(text[:end]).removesuffix("\n").split("\n") if end else [], text[end:]
        if lines and len(lines[0]) > MAX_LINE:  # no other is longer than a block
            raise _too_long(count + 1, reading)
        count += len(lines)
        yield lines
        if len(rest) > MAX_LINE:
            raise _too_long(count + 1, reading)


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
    """Wide characters show at the start. Any other charset shows only with the first line that is not ASCII."""

    def __init__(self, start: bytes, reading: Reading) -> None:
        if is_packed_or_binary(start[:512]):
            raise reading.error(
                "it is packed, or not text. Unpack it on the way, as zcat does, or give the file's path."
            )
        self.reading, self.damaged = reading, False
        self.charset = reading.options.get("charset")
        if not self.charset and b"\0" in start[:4] and start[:4].strip(b"\0"):
            self.charset = self._charset_of(start[: min(len(start), 4096) // 4 * 4])
        self.first = self.charset or "utf-8"
        decoder = codecs.getincrementaldecoder(self.first)("surrogateescape")
        self.decoder = io.IncrementalNewlineDecoder(decoder, translate=True)

    def text(self, block: bytes) -> str:
        try:
            return self.decoder.decode(block, final=not block)
        except UnicodeError:
            raise self.reading.error(f"its charset is not {self.first} throughout. Set data.charset.") from None

    def mended(self, lines: str) -> str:
        """Whole lines in their charset, without the byte-order marks of the files that they came from."""
        if lines.isascii():
            return lines
        if self.first == "utf-8":
            written = lines.encode("utf-8", "surrogateescape")
            self.charset = self.charset or self._charset_of(written.replace(b"\0", b""))
            lines = written.decode(self.charset, "surrogateescape")
        if UNDECODED.search(lines):
            if not self.damaged:
                self.reading.note(f"bytes that are not {self.charset} are read as dashes. If wrong, set data.charset.")
            self.damaged, lines = True, UNDECODED.sub("\ufffd", lines)
        return lines.removeprefix("\ufeff").replace("\n\ufeff", "\n")

    def _charset_of(self, sample: bytes) -> str:
        return TextFile(lambda: io.BytesIO(sample), self.reading).charset
