"""Sections with a `kind`: the kind names a class, and the other keys are its arguments."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, TypeVar

from pydantic import create_model

from fedbench.core.errors import InputError, suggest
from fedbench.core.settings import Section, checked

Kind = dict[str, Any]
T = TypeVar("T")


@dataclass(frozen=True)
class Registry(Generic[T]):
    section: str
    classes: Mapping[str, type[T]]

    def find(self, kind: Any) -> type[T]:
        if not isinstance(kind, str) or kind not in self.classes:
            raise InputError(f"Unknown {self.section}.kind '{kind}'. {suggest(str(kind), self.classes)}")
        return self.classes[kind]

    def keys(self, kind: Any) -> list[str]:
        return list(self._section(kind).model_fields)

    def complete(self, values: Kind) -> Kind:
        """The section checked, with every default written out."""
        self.build(values)
        return {"kind": values["kind"], **self._checked(values).model_dump(mode="json")}

    def build(self, values: Kind) -> T:
        return self.find(values["kind"])(**dict(self._checked(values)))

    def _checked(self, values: Kind) -> Section:
        arguments = {key: value for key, value in values.items() if key != "kind"}
        return checked(self._section(values["kind"]), arguments, self.section)

    def _section(self, kind: Any) -> type[Section]:
        cls: type = self.find(kind)
        return _arguments(cls)


@cache
def _arguments(cls: type) -> type[Section]:
    """A class's constructor as a section, so that its annotations check the study's values."""
    fields: dict[str, Any] = {
        name: (Any if p.annotation is p.empty else p.annotation, ... if p.default is p.empty else p.default)
        for name, p in inspect.signature(cls, eval_str=True).parameters.items()
        if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    }
    return create_model(cls.__name__, __base__=Section, **fields)
