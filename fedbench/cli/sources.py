"""The study that a command's words name: a built-in one, a file, or a results folder."""

import os
from pathlib import Path

from fedbench.core.errors import InputError
from fedbench.results.folder import settle
from fedbench.results.format import MANIFEST
from fedbench.results.rerun import stored_study
from fedbench.results.results import Results
from fedbench.study.files import built_in_studies
from fedbench.study.study import Study, load_study


def study(words: list[str], label: str | None, normal: str | None, only: str | None) -> Study:
    named = bool(words) and ("=" not in words[0] or words[0].endswith((".yaml", ".yml")))
    return load_study(words[0] if named else "compare", words[named:], label, listed(normal) or None, listed(only))


def study_or_results(
    words: list[str], label: str | None, normal: str | None, only: str | None, data: Path | None
) -> tuple[Study, Results | None]:
    """A built-in study's name comes before a folder's."""
    if not words or words[0] in built_in_studies() or not os.path.isdir(words[0]):  # noqa: PTH112 (Path fails on a long key=value)
        return study(words, label, normal, only), None
    settle(folder := Path(words[0]))
    if not (folder / MANIFEST).exists():
        raise InputError(f"The folder '{folder}' has no {MANIFEST}, so it holds no results. For data, use --data.")
    stored = Results(folder)
    if data is None and not all(each["data"]["synthetic"] for each in stored.manifest["variants"].values()):
        raise InputError(f"'{folder}' holds no data. Give --data the file or folder of '{stored.data_name}'.")
    return stored_study(stored, words[1:], label, listed(normal) or None, listed(only)), stored


def listed(text: str | None) -> list[str]:
    return [item.strip() for item in (text or "").split(",") if item.strip()]
