"""Users' own classes, named as `my_file.py:MyClass`."""

import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from hashlib import sha256
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from fedbench.core.errors import InputError, suggest
from fedbench.core.extras import not_installed

_provided: ContextVar[Mapping[str, bytes] | None] = ContextVar("provided", default=None)


class Plugin(NamedTuple):
    path: str
    source: bytes
    name: str

    def load(self) -> type:
        module = _module(self.path, self.source)
        classes = {name: value for name, value in vars(module).items() if isinstance(value, type)}
        if self.name not in classes:
            own = [name for name, value in classes.items() if value.__module__ == module.__name__]
            raise InputError(f"{self.path} defines no class '{self.name}'. {suggest(self.name, own)}")
        return classes[self.name]


def is_plugin(kind: Any) -> bool:
    return isinstance(kind, str) and (".py:" in kind or kind.endswith(".py"))


def find_plugin(kind: str) -> Plugin:
    path, _, name = kind.rpartition(":") if ".py:" in kind else (kind, "", "")
    if (provided := _provided.get()) and path in provided:
        return Plugin(path, provided[path], name)
    try:
        return Plugin(path, Path(path).read_bytes(), name)
    except OSError as error:
        raise InputError(f"Cannot read the plug-in file '{path}': {error.strerror}.") from None


@contextmanager
def providing(sources: Mapping[str, bytes]) -> Iterator[None]:
    """Use these files' contents in place of the disk's, which may differ by now or be another machine's."""
    token = _provided.set(sources)
    try:
        yield
    finally:
        _provided.reset(token)


def _module(path: str, source: bytes) -> ModuleType:
    """Named by its content, so that an edited file is a new module."""
    name = f"fedbench_plugin_{sha256(source).hexdigest()[:16]}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = path
        try:
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))
        except Exception as error:
            del sys.modules[name]
            if isinstance(error, ModuleNotFoundError) and error.name == "torch":
                raise not_installed(f"{path} needs PyTorch", "torch") from None
            raise InputError(f"{path} cannot be loaded. {describe(error)}") from None
    return sys.modules[name]


def describe(error: Exception) -> str:
    """One line for an unexpected error, pointing into a plug-in if one is involved."""
    frames = list(traceback.walk_tb(error.__traceback__))
    own = [each for each in frames if each[0].f_globals.get("__name__", "").startswith("fedbench_plugin_")]
    frame, line = (own or frames)[-1]
    where = "" if isinstance(error, SyntaxError) else f" ({frame.f_code.co_filename}, line {line})"
    return f"{type(error).__name__}: {' '.join(str(error).split())[:500]}{where}"
