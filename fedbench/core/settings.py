"""The base of a study's typed sections, and plain messages for what they refuse."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from fedbench.core.errors import InputError, suggest

Count = Annotated[int, Field(gt=0, strict=True)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Share = Annotated[float, Field(gt=0, le=1)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Rate = Annotated[float, Field(ge=0, lt=1)]

T = TypeVar("T")
Several = Annotated[tuple[T, ...], BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v])]


class Section(BaseModel):
    """Settings that refuse unknown keys and never change."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


M = TypeVar("M", bound=BaseModel)


def checked(model: type[M], values: Any, where: str) -> M:
    """Validate the section whose dotted path is `where`, naming the first key at fault."""
    if not isinstance(values, Mapping):
        raise InputError(f"{where} must hold keys and values, but is {values!r}.")
    prefix = f"{where}." if where else ""
    for key in values:
        if key not in model.model_fields:
            known = [prefix + name for name in model.model_fields]
            raise InputError(f"Unknown key '{prefix}{key}'. {suggest(f'{prefix}{key}', known)}")
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise InputError(_explain(error.errors()[0], model, prefix)) from None


def _explain(fault: Mapping[str, Any], model: type[BaseModel], prefix: str) -> str:
    if fault["type"] == "value_error":
        return str(fault["ctx"]["error"])
    # Pydantic adds the names of a union's branches to the path.
    path = prefix + ".".join(p for p in fault["loc"] if isinstance(p, str) and "[" not in p)
    if fault["type"] == "extra_forbidden":
        return f"Unknown key '{path}'. {suggest(str(fault['loc'][-1]), _keys_at(model, fault['loc'][:-1]))}"
    if fault["type"] == "missing":
        return f"{path} is required."
    return f"{path} is {fault['input']!r}, but {fault['msg'].replace('Input', 'it', 1)}."


def _keys_at(model: type[BaseModel], path: tuple[Any, ...]) -> list[str]:
    """The keys of the section that is nested at `path`, inside whatever lists and mappings."""
    for step in path:
        inside = [model.model_fields[step].annotation] if step in model.model_fields else []
        for annotation in inside:  # grows as it is read
            if isinstance(annotation, type) and issubclass(annotation, BaseModel):
                model = annotation
            inside += get_args(annotation)
    return list(model.model_fields)
