"""Nested keys and values, as a study file or `key=value` arguments give them."""

from collections.abc import Iterator, Mapping
from typing import Any

Layer = dict[str, Any]


def merge(base: Mapping[str, Any], layer: Mapping[str, Any]) -> Layer:
    merged = dict(base)
    for key, value in layer.items():
        nested = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = merge(merged[key], value) if nested else value
    return merged


def nest(path: str, value: Any) -> Layer:
    head, _, rest = path.partition(".")
    return {head: nest(rest, value) if rest else value}


def leaves(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value with its dotted path."""
    for key, value in values.items():
        if isinstance(value, Mapping) and value:
            yield from leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
