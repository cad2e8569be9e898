"""`fedbench export`: convert, check, then write the model and its card."""

from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from fedbench.core.errors import InputError
from fedbench.core.extras import not_installed
from fedbench.results.model import load_model

MOST_BYTES = 2**31 - 1  # of one protobuf message


class ExportedFiles(NamedTuple):
    card: Path
    rows: int
    difference: float


def export_run(run: Path, out: Path, client: str | None) -> ExportedFiles:
    card = _card_path(out)
    saved = load_model(run)
    for package in ("onnx", "onnxruntime"):
        if not find_spec(package):
            raise not_installed("Exporting needs onnx and onnxruntime", "onnx", "onnxruntime")
    from fedbench.results.export.card import ModelCard
    from fedbench.results.export.check import self_check
    from fedbench.results.export.convert import INSTEAD, Exportable, check_holdable, to_onnx

    check_holdable(saved._detector)  # first, or a user would look for a client's name in vain
    source = Exportable.of(saved._detector, saved._client(client))
    model = to_onnx(source)
    if model.ByteSize() > MOST_BYTES:
        raise InputError(f"The model is too large for an ONNX file, which holds 2 GB. {INSTEAD}")
    content = model.SerializeToString()
    check = self_check(content, source)
    folder = run if (run / "model").is_dir() else run.resolve().parent  # `load_model` takes `model/` itself too
    outputs = [output.name for output in model.graph.output]
    text = ModelCard(folder, source, out.name, sha256(content).hexdigest(), outputs, check).text()
    _write({out: content, card: text.encode()})
    return ExportedFiles(card, check.rows, check.difference)


def _card_path(out: Path) -> Path:
    """Not plain `.md`, which may be someone's notes. The ending keeps `--out` off the run's own files."""
    if out.suffix.lower() != ".onnx":
        raise InputError(f"--out must name a file that ends in .onnx, such as model.onnx, not '{out}'.")
    card = out.with_suffix(".card.md")
    for path in (out, card):
        if path.is_dir():
            raise InputError(f"'{path}' is a folder. Give --out another name.")
    return card


def _write(files: dict[Path, bytes]) -> None:
    """Both are whole before either replaces an earlier one, so a full disk leaves the earlier pair."""
    partial = {path: path.with_name(f".{uuid4().hex}.partial") for path in files}
    for path in files:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot write '{path}': {error.strerror}. Give --out another path.") from None
    try:
        for path, content in files.items():
            partial[path].write_bytes(content)
        for path in files:
            partial[path].replace(path)
    finally:
        for path in partial.values():
            path.unlink(missing_ok=True)
