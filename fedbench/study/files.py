"""Study files and `key=value` arguments as plain layers of keys."""

import re
from collections.abc import Iterable, Mapping
from functools import reduce
from itertools import product
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.reader import ReaderError

from fedbench.core.errors import InputError, suggest
from fedbench.core.plugins import is_plugin
from fedbench.data.sources import stem
from fedbench.study.axes import read_axes, with_flat_sweeps
from fedbench.study.datasets import stacked_datasets
from fedbench.study.keys import Layer, merge, nest
from fedbench.study.settings import apply

BUILT_IN = Path(__file__).parent.parent / "studies"


def parse_yaml(text: str | bytes, where: str) -> Any:
    try:
        return YAML(typ="safe", pure=True).load(text)
    except ReaderError as error:
        raise InputError(f"{where} is not plain text at position {error.position:,}. Save it as UTF-8.") from None
    except (YAMLError, ValueError) as error:  # an impossible date is a ValueError
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark and isinstance(text, bytes) else ""
        raise InputError(f"{where}{line} is not valid YAML: {getattr(error, 'problem', None) or error}.") from None


def built_in_studies() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUILT_IN.glob("*.yaml"))}


def find_study(name: str | Path, folder: Path = Path()) -> Path:
    """A built-in study by name, or a file relative to `folder`."""
    built_in = built_in_studies()
    if isinstance(name, str) and name in built_in:
        return built_in[name]
    if (folder / name).is_file():
        return folder / name
    raise InputError(f"'{name}' is neither a study file nor a built-in study. {suggest(str(name), built_in)}")


def read_study(path: Path, extending: tuple[Path, ...] = ()) -> Layer:
    if path.resolve() in extending:
        raise InputError(f"{path} extends itself. Remove the `extends` line that closes the loop.")
    if stem(path.name) != path.name and path.suffix != ".json":
        raise InputError(f"'{path}' looks like data, not a study file. Give it as: --data {path}")
    values = parse_yaml(path.read_bytes(), str(path))
    if not isinstance(values, dict):
        raise InputError(f"{path} must hold keys and values, such as `rounds: 20`.")
    values = inherit({"name": path.stem, **_beside(values, path.parent)}, path.parent, (*extending, path.resolve()))
    if path.parent == BUILT_IN and not values.get("sweep"):  # a study's own sweep makes a family of every variant
        return values | {"variants": _written_out(values["variants"])}
    return values


def _written_out(variants: dict[str, Layer]) -> dict[str, Layer]:
    """A built-in study's sweeps are only shorthand, so that names such as `fedavg` stay free for a user's variants."""
    plain = {}
    for base, layer in variants.items():
        own = {key: value for key, value in layer.items() if key != "sweep"}
        for point in product(*(axis.levels() for axis in read_axes(layer.get("sweep")))):
            name = "_".join([base, *(level.name for level in point)])
            plain[name] = reduce(merge, (nest(level.key, level.value) for level in point), own)
    return plain


def _beside(value: Any, folder: Path, key: Any = None) -> Any:
    """Files that a study file names are looked for beside it first."""
    if isinstance(value, dict):
        return {inner: _beside(item, folder, key if inner == "values" else inner) for inner, item in value.items()}
    file_key = key if str(key).rpartition(".")[2] in ("test", "delays") else None
    if isinstance(value, list):  # a search's choices, or a sweep's values
        return [_beside(item, folder, file_key) for item in value]
    names_file = isinstance(value, str) and (file_key or (key in ("kind", None) and is_plugin(value)))
    return str(folder / value) if names_file and (folder / re.sub(r"(?<=\.py):.*", "", value)).exists() else value


def inherit(values: Layer, folder: Path, extending: tuple[Path, ...] = ()) -> Layer:
    """`values` on top of the study that it extends."""
    values = with_flat_sweeps(values)
    values["variants"] = variants_of(values)
    if "extends" not in values:
        return values | {"datasets": stacked_datasets({}, values.get("datasets"))}
    parent = read_study(find_study(str(values.pop("extends")), folder), extending)
    parent.pop("title", None)
    return on_top(parent, values)


def on_top(parent: Layer, values: Layer) -> Layer:
    changed = {name: apply(parent["variants"].get(name, {}), layer) for name, layer in variants_of(values).items()}
    datasets = stacked_datasets(parent["datasets"], values.get("datasets", {}))
    return apply(parent, values) | {"variants": parent["variants"] | changed, "datasets": datasets}


def variants_of(values: Layer) -> dict[str, Layer]:
    variants = values.get("variants") or {}
    if not isinstance(variants, dict) or not all(isinstance(v, dict | None) for v in variants.values()):
        raise InputError("variants must give each name its settings, such as `fast: {rounds: 10}`.")
    return {str(name): layer or {} for name, layer in variants.items()}


def read_overrides(overrides: Iterable[str] | Mapping[str, Any]) -> Layer:
    pairs = overrides.items() if isinstance(overrides, Mapping) else map(_pair, overrides)
    layer: Layer = {}
    for path, value in pairs:
        head, dot, _ = path.partition(".")
        if dot and head in ("sweep", "datasets") and layer.get(head, {}) is None:  # it would undo the removal
            raise InputError(f"{head}=null and {path} do not go together. Remove single entries with {head}.NAME=null.")
        layer = merge(layer, with_flat_sweeps(nest(path, value)))
    return layer


def _pair(text: str) -> tuple[str, Any]:
    path, equals, value = text.partition("=")
    if not equals or not path.strip():
        raise InputError(f"'{text}' is not of the form key=value, such as rounds=20.")
    if value.startswith("%"):  # a date format, which YAML would take for a directive
        return path.strip(), value
    if re.fullmatch(r"((variants\..+\.)?data|datasets\.[^.]+)\.(charset|delimiter|decimal|path)", path.strip()):
        # `,`, `|` and `{a}/{b}.csv` mean something else in YAML, so only its quotes and its null are honoured.
        is_yaml = re.fullmatch(r"""\s*(".*"|'.*'|null|Null|NULL)\s*|~?""", value)
        if not is_yaml:
            return path.strip(), value.strip() or value
    return path.strip(), parse_yaml(value, f"The value of '{text}'")


def write_study(path: Path, values: Layer) -> None:
    yaml = YAML(typ="safe", pure=True)
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.representer.ignore_aliases = lambda data: True
    yaml.dump(values, path)
