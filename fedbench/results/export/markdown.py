"""The little Markdown that a card needs."""

import re
from collections.abc import Iterable, Sequence


def code(text: object) -> str:
    """A user's text as a code span, in which nothing is a link, a tag or a new line."""
    shown = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in str(text))
    fence = "`" * (1 + max(map(len, re.findall("`+", shown)), default=0))
    return f"{fence} {shown} {fence}" if "`" in shown or not shown else f"`{shown}`"


def codes(texts: Sequence[str], most: int | None = None) -> str:
    more = f" and {len(texts) - most:,} more" if most and len(texts) > most else ""
    return ", ".join(map(code, texts[:most])) + more


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)
