"""Sections with a `kind`: the kind names a class, and the other keys are its arguments."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, TypeVar

from pydantic import create_model

from fedbench.core.errors import InputError, suggest
from fedbench.core.plugins import Plugin, describe, find_plugin, is_plugin
from fedbench.core.settings import Section, checked

Kind = dict[str, Any]
T = TypeVar("T")


@dataclass(frozen=True)
class Registry(Generic[T]):
    section: str
    classes: Mapping[str, type[T]]
    adapt: Callable[[Plugin], type[T]]  # makes a user's class one of these

    def find(self, kind: Any) -> type[T]:
        if is_plugin(kind):
            adapted: type[T] = _adapted(self.adapt, find_plugin(kind))
            return adapted
        if not isinstance(kind, str) or kind not in self.classes:
            raise InputError(f"Unknown {self.section}.kind '{kind}'. {suggest(str(kind), self.classes)}")
        return self.classes[kind]

    def keys(self, kind: Any) -> list[str]:
        return list(self._section(kind).model_fields)

    def defaults(self, kind: Any) -> dict[str, Any]:
        """Of the keys that have one, as `complete` writes them."""
        return self._section(kind).model_construct().model_dump(mode="json", warnings=False)

    def complete(self, values: Kind) -> Kind:
        """The section checked, with every default written out."""
        try:
            self.build(values)
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"{self.section}.kind={values['kind']} cannot be built. {describe(error)}") from None
        return {"kind": values["kind"], **self._checked(values).model_dump(mode="json")}

    def build(self, values: Kind) -> T:
        return self.find(values["kind"])(**dict(self._checked(values)))

    def _checked(self, values: Kind) -> Section:
        arguments = {key: value for key, value in values.items() if key != "kind"}
        return checked(self._section(values["kind"]), arguments, self.section)

    def _section(self, kind: Any) -> type[Section]:
        cls: type = self.find(kind)
        return _arguments(cls)


def subclass_of(base: type[T], *methods: str) -> Callable[[Plugin], type[T]]:
    """For plug-ins that need only these methods. One that does not inherit from `base` gets its defaults too."""

    def adapt(plugin: Plugin) -> type[T]:
        cls = plugin.load()
        for method in methods:
            if getattr(cls, method, None) in (None, getattr(base, method)):
                raise InputError(f"{plugin.name} in {plugin.path} needs a method `{method}` to be a {base.__name__}.")
        return cls if issubclass(cls, base) else type(cls.__name__, (cls, base), {})

    return adapt


@cache
def _adapted(adapt: Callable[[Plugin], type], plugin: Plugin) -> Any:
    return adapt(plugin)


@cache
def _arguments(cls: type) -> type[Section]:
    """A class's constructor as a section, so that its annotations check the study's values."""
    fields: dict[str, Any] = {
        name: (Any if p.annotation is p.empty else p.annotation, ... if p.default is p.empty else p.default)
        for name, p in inspect.signature(cls, eval_str=True).parameters.items()
        if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    }
    return create_model(cls.__name__, __base__=Section, **fields)
