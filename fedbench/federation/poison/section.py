"""The `poison` section: an attack, how many clients make it, and from which round."""

import inspect
from collections.abc import Sequence
from copy import deepcopy
from typing import Annotated, Any

from pydantic import Field

from fedbench.core.classes import Classes
from fedbench.core.errors import InputError
from fedbench.core.seeds import generator
from fedbench.core.settings import Count
from fedbench.federation.poison.attack import Attack

_COMMON_KEYS = [
    inspect.Parameter(
        "clients", inspect.Parameter.KEYWORD_ONLY, default=1, annotation=Annotated[int, Field(ge=0, strict=True)]
    ),
    inspect.Parameter("start", inspect.Parameter.KEYWORD_ONLY, default=1, annotation=Count),
]


class Poison:
    """By itself it is `poison.kind=none`, which has no keys."""

    def __init__(self) -> None:
        self.attack, self.clients, self.start = Attack(), 0, 1

    @property
    def on_rows(self) -> bool:
        return type(self.attack).poison_rows is not Attack.poison_rows

    @property
    def on_updates(self) -> bool:
        return type(self.attack).poison_update is not Attack.poison_update

    @property
    def active(self) -> bool:
        """Whether there is an attack, even one that no client makes."""
        return self.on_rows or self.on_updates

    def hostile(self, rows: Sequence[int], seed: int) -> list[int]:
        """The hostile sites, given each site's training rows. A larger count only adds to them."""
        training = [site for site, count in enumerate(rows) if count]
        if self.clients > len(training):
            raise InputError(
                f"poison.clients is {self.clients}, but only {len(training)} clients have training rows. Lower it."
            )
        return sorted(generator(seed, "hostile").permutation(training)[: self.clients].tolist())

    def begun(self, classes: Classes, features: Sequence[str], seed: int) -> Attack:
        """The attack, told about the data. Each hostile client builds a section of its own to call this on."""
        self.attack.begin(classes.names, classes.normal, tuple(features), generator(seed, "attack"))
        return self.attack


def with_clients(cls: type[Attack]) -> type[Poison]:
    """The section for this attack. It has the attack's keys, and `clients` and `start`."""
    own = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for parameter in inspect.signature(cls, eval_str=True).parameters.values()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]
    for parameter in own:
        if parameter.name in ("clients", "start"):
            raise InputError(f"{cls.__name__} takes `{parameter.name}`, which fedbench reads itself. Rename it.")

    class WithAttack(Poison):
        __signature__ = inspect.Signature([*_COMMON_KEYS, *own])

        def __init__(self, clients: int, start: int, **keys: Any) -> None:
            self.attack, self.clients, self.start = cls(**deepcopy(keys)), clients, start
            if not self.active:
                raise InputError(f"{cls.__name__} needs a method `poison_rows` or `poison_update` to be an Attack.")
            needs = self.attack.needs_honest
            if not isinstance(needs, int) or needs < 0:
                raise InputError(f"An attack's needs_honest must be a count from 0, but is {needs!r}.")

    return WithAttack
