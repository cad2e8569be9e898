"""The source files that a module depends on."""

import re
import sys
from functools import cache
from hashlib import blake2b
from pathlib import Path


@cache
def source_digest(module: str) -> str:
    """Of a module's file, and of every file in its package that it imports, however indirectly."""
    package = module.partition(".")[0]
    root = Path(sys.modules[package].__path__[0]).parent
    files, digest = _files(root, module), blake2b(digest_size=8)
    for file in files:  # grows as it is read
        source = file.read_text(encoding="utf-8")
        digest.update(source.encode())
        for parent, names in re.findall(rf"^ *from ({package}[\w.]*) import (\([^)]*|.*)", source, re.MULTILINE):
            for name in (parent, *(f"{parent}.{each}" for each in re.findall(r"\w+", names))):
                files += [found for found in _files(root, name) if found not in files]
    return digest.hexdigest()


def _files(root: Path, module: str) -> list[Path]:
    path = root.joinpath(*module.split("."))
    return [file for file in (path.with_suffix(".py"), path / "__init__.py") if file.is_file()]
