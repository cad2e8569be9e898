"""The study's `data` section."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Final, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from fedbench.core.settings import Count, Section, Several, Share
from fedbench.data.reading import ReadOptions, fold
from fedbench.data.reading.folders import path_pattern

# A protocol is a preset of the preparation keys. The keys' own defaults are `strict`.
PROTOCOLS: dict[str, dict[str, Any]] = {
    "strict": {},
    "published": {
        "identifiers": "keep_ports",
        "duplicates": "keep",
        "encoding": "ordinal",
        "log": False,
        "scaling": "min_max",
        "max_correlation": 0.93,
    },
    "federated": {},
}
# What sums can give. A minimum or a list of categories is some row's own value.
FROM_SUMS: dict[str, str | None] = {
    "encoding": "one_hot",
    "scaling": "standard",
    "max_correlation": None,
    "best_features": None,
    "pca": None,
}
EACH: Final = "each"  # for `data.unseen`: every attack in turn. In a list, it is a class's name
ClassName = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, bool) else value)]


class SiteSource(Section):
    """One entry of `data.sites`."""

    source: str  # a known data set, or a file or folder
    domain: str | None = None  # default: the site's name
    clients: Count = 1
    window: Count = 1  # events a trace
    max_traces: Count | None = None
    label: str | None = None
    normal: Several[ClassName] = ()
    drop: Several[str] = ()


class Data(Section):
    source: str = "ton_iot_network"  # the data set to take from a root, or whose synthetic data to use
    sites: dict[str, SiteSource | None] = Field(default_factory=dict)  # null removes an inherited site
    missing: Literal["error", "skip", "synthetic"] = "error"
    header: bool = True
    decimal: Literal[".", ","] | None = None
    charset: str | None = None
    delimiter: str | None = None
    path: str | None = None  # reads subfolders, and makes a column of each {name}
    rename: dict[str, str] = Field(default_factory=dict)  # old name to new; all other keys use the new ones

    label: str | None = None
    classes: dict[ClassName, ClassName | None] = Field(default_factory=dict)  # label or pattern to class, or to none
    normal: Several[ClassName] = ()  # classes or patterns
    task: Literal["multiclass", "binary"] = "multiclass"
    drop: Several[str] = ()
    keep: Several[str] = ()

    max_rows: Count | None = None
    split: Literal["random", "time", "site"] = "random"
    split_seed: Annotated[int, Field(ge=0)] | None = None  # one split for all seeds
    time: Several[str] = ()
    time_format: str | None = None
    timezone: str | dict[str, str] | None = None  # for times without a zone: one, or one for each site
    test: Path | None = None

    protocol: Literal["strict", "published", "federated"] = "strict"
    identifiers: Literal["drop", "keep_ports", "keep"] = "drop"
    duplicates: Literal["collapse", "keep"] = "collapse"
    encoding: Literal["one_hot", "ordinal"] = "one_hot"
    log: bool = True
    scaling: Literal["standard", "min_max"] = "standard"
    fill: Literal["median", "mean", "zero"] = "median"
    max_correlation: Share | None = None
    best_features: Count | None = None  # keep this many, by mutual information with the label
    pca: Share | None = None  # keep the components that hold this share of the variance
    train_on: Literal["all", "normal"] = "all"
    unseen: Literal["each"] | Several[ClassName] = Field(default=(), union_mode="left_to_right")  # or patterns

    @property
    def reading(self) -> ReadOptions:
        """The keys that `read_table` and `read_batches` take."""
        return ReadOptions(
            header=self.header, decimal=self.decimal, charset=self.charset, delimiter=self.delimiter, path=self.path
        )

    @field_validator("charset")
    @classmethod
    def _is_a_charset(cls, name: str | None) -> str | None:
        try:
            "a".encode(name or "utf-8")
        except (LookupError, ValueError):
            raise ValueError(f"data.charset is '{name}', which is no charset. Try utf-8, cp1252 or cp1251.") from None
        return name

    @field_validator("delimiter")
    @classmethod
    def _is_a_delimiter(cls, text: str | None) -> str | None:
        if text is None:
            return None
        mark = {"\\t": "\t", "tab": "\t", "space": " "}.get(text.lower(), text)
        if len(mark) != 1 or not mark.isascii() or mark.isalnum() or mark in '"\r\n\0':
            raise ValueError(f"data.delimiter is {text!r}, but it must be one mark, such as ';', '|' or '\\t'.")
        return mark

    @field_validator("path")
    @classmethod
    def _is_a_pattern(cls, template: str | None) -> str | None:
        path_pattern(template or "")
        return template

    @field_validator("rename", "classes")
    @classmethod
    def _maps_each_once(cls, mapping: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        keys = list(map(fold, mapping))
        for old, new in mapping.items():
            if keys.count(fold(old)) > 1:
                raise ValueError(f"data.{info.field_name} names '{old}' twice. Case and spacing make no difference.")
            if new is not None and not fold(new):
                raise ValueError(f"data.{info.field_name} gives '{old}' an empty name. Give it one with letters.")
        return mapping

    @field_validator("unseen", mode="before")
    @classmethod
    def _are_names(cls, names: Any) -> Any:
        given = names if isinstance(names, list | tuple) else [names]
        if names is not None and not all(isinstance(name, str | int | float) for name in given):
            raise ValueError(f"data.unseen is {names!r}, but it must list attacks, such as [dos, scan], or be {EACH}.")
        return () if names is None else names

    @field_validator("timezone", mode="before")
    @classmethod
    def _are_zones(cls, timezone: Any) -> Any:
        names = timezone.values() if isinstance(timezone, Mapping) else [timezone]
        for name in [] if timezone is None else names:
            try:
                ZoneInfo(name)
            except (LookupError, ValueError, OSError, TypeError):
                raise ValueError(
                    f"data.timezone has {name!r}, which is no time zone. Give a name such as America/New_York or UTC."
                ) from None
        return timezone

    @model_validator(mode="before")
    @classmethod
    def _apply_protocol(cls, values: Mapping[str, Any]) -> Mapping[str, Any]:
        return {**PROTOCOLS.get(str(values.get("protocol")), {}), **values}

    @model_validator(mode="after")
    def _can_be_summed(self) -> Self:
        for key, allowed in FROM_SUMS.items():
            if self.protocol == "federated" and getattr(self, key) != allowed:
                raise ValueError(
                    f"data.{key}={getattr(self, key)} needs the rows in one place, and data.protocol=federated has "
                    f"only sums. Set data.{key}={allowed or 'null'}."
                )
        return self

    @model_validator(mode="after")
    def _has_one_source_of_test_rows(self) -> Self:
        if self.test and self.split != "random":
            raise ValueError(f"data.test and data.split={self.split} each choose the test rows. Keep one.")
        if self.sites and (self.test or self.max_rows or self.split == "time"):
            raise ValueError(
                "data.sites draws its own traces, so data.test, data.max_rows and data.split=time do not apply."
            )
        if self.sites and self.timezone:
            raise ValueError("data.sites takes each file's rows in their order, so data.timezone does not apply.")
        if self.sites and self.unseen:
            raise ValueError(
                "data.sites labels a trace only as normal or attack, so data.unseen has no kind to keep out."
            )
        return self
