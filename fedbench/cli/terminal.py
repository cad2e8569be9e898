"""The console that every command prints to."""

from rich.console import Console


def console(stderr: bool = False) -> Console:
    """Without markup, so that users' names stay text, and wide enough for a table when piped."""
    out = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not out.is_terminal:
        out.width = 200
    return out
