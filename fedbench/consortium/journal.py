"""A site's log of every message that it received or sent."""

import logging
from datetime import UTC, datetime
from pathlib import Path

from fedbench.federation.masking import SUM_NUMBER
from fedbench.federation.messages import Request

MESSAGES, ERRORS = "messages.log", "errors.log"


class Journal:
    """Lines are added and never changed, so a restart goes on in the same file."""

    def __init__(self, out: Path) -> None:
        self.out = out

    def add(self, direction: str, size: int, kind: str) -> None:
        line = f"{_now()}  {direction:<8} {size:>11,} bytes  {printable(kind)}\n"
        with (self.out / MESSAGES).open("a", encoding="utf-8") as file:
            file.write(line)

    def add_error(self, error: Exception, run: str) -> None:
        """The details may quote a cell, so they stay here."""
        details = logging.Formatter().formatException((type(error), error, error.__traceback__))
        with (self.out / ERRORS).open("a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(f"{_now()}{printable(run)}\n{details}\n\n")


def kind_of(request: Request) -> str:
    round = f", round {request.round}" if request.round else ""
    return f"{request.task[:40]}{round}{', masked' if SUM_NUMBER in request.values else ''}"


def printable(text: str) -> str:
    """Another party's text must not begin a line of its own, or steer the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text[:2000])


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%SZ")
