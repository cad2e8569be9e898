"""Which known data sets a root holds."""

from dataclasses import dataclass
from pathlib import Path

from fedbench.data.layouts import KNOWN, Layout
from fedbench.data.reading import table_files
from fedbench.data.reading.files import file_digest
from fedbench.data.synthetic import is_synthetic


@dataclass(frozen=True)
class Holding:
    layout: Layout
    folder: Path
    digests: dict[str, str]  # each file's SHA-256
    synthetic: bool


def holdings(root: Path) -> list[Holding]:
    found = []
    for layout in KNOWN:
        folder = root / layout.name
        digests = {path.name: file_digest(path) for path in table_files(folder)} if folder.is_dir() else {}
        found.append(Holding(layout, folder, digests, bool(digests) and is_synthetic(folder)))
    return found
