"""Which files of a folder or an archive are tables, and the columns that their paths hold."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from fedbench.core.errors import InputError

_PLAIN = "csv|tsv|tab|psv|txt|dat|data|log|labeled|binetflow|arff|jsonl?|ndjson|parquet|pq|xls[xm]?|ods"
_PACKED = r"\.(?:gz|bz2|xz|zstd?|zip|tar|tgz|tbz2?|txz)"
_TABLE = re.compile(rf"(?!.*\.(pcap|pcapng|cap){_PACKED}$).+(\.({_PLAIN})|{_PACKED})", re.IGNORECASE)
_HIDDEN = re.compile(r"(^|/)(\.|~\$|__MACOSX/|_SUCCESS$|_(common_)?metadata$)")
_ABOUT = re.compile(r"(^|/)(read_?me|licen[cs]e|citation|changelog|sha\d+sums|md5sums)(\W|_|$)", re.IGNORECASE)
_PARTS = re.compile(r"([^/]+=[^/]*/|[^/]+\.parquet/)*[^/]+")  # the subfolders that Spark and Arrow write


def unpacked_name(name: str) -> str:
    return re.sub(f"(?i)(?<=.)({_PACKED})+$", "", name)


def stem(name: str) -> str:
    """A file's name without the endings that tell its format."""
    return re.sub(rf"(?i)(?<=.)(\.(csv|tsv|txt|dat|log|labeled|arff|jsonl?|ndjson|parquet|xlsx)|{_PACKED})+$", "", name)


def list_folder(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[str]:
    """The relative path of every file under a folder, through links, but for hidden folders."""
    if folder.resolve() in above:
        return
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        if not above:
            raise InputError(f"{folder}: it cannot be listed ({error.strerror}). Check the path.") from None
        yield ""  # so that the folder itself is named as not read
        return
    for entry in entries:
        if not entry.is_dir():
            yield entry.name
        elif not entry.name.startswith("."):
            yield from (f"{entry.name}/{name}" for name in list_folder(Path(entry), (*above, folder.resolve())))


def tables_among(names: Collection[str], deep: bool) -> list[str]:
    """The names that look like tables, sorted. A packed file gives way to its unpacked copy.

    Unless `deep`, those at the top, or else those in the subfolders of a partitioned data set.
    """
    tables = {name for name in names if _TABLE.fullmatch(name) and not (_HIDDEN.search(name) or _ABOUT.search(name))}
    copies = {name for name in tables if unpacked_name(name) != name and unpacked_name(name) in tables}
    found = sorted(tables - copies)
    return found if deep else [name for name in found if "/" not in name] or list(filter(_PARTS.fullmatch, found))


def left_out(names: Collection[str], read: Collection[str]) -> list[str]:
    return sorted(name for name in set(names) - set(read) if not _HIDDEN.search(name))


def table_files(folder: Path) -> list[Path]:
    """The files directly in a folder that look like tables, sorted by name."""
    try:
        names = [path.name for path in folder.iterdir() if path.is_file()]
    except OSError as error:
        raise InputError(f"{folder}: it cannot be listed ({error.strerror}). Check the path.") from None
    return [folder / name for name in tables_among(names, deep=False)]


def path_pattern(template: str) -> tuple[re.Pattern[str], list[str]]:
    """`data.path` as a pattern with a group for each column, and the columns' names."""
    parts = re.split(r"\{([^{}/]+)\}", template.replace("\\", "/").removeprefix("./"))
    texts, names = parts[::2], parts[1::2]
    if len(set(names)) < len(names) or "" in texts[1:-1] or re.search("[{}]", "".join(texts)):
        raise InputError(
            f"data.path is '{template}', but each {{name}} must be closed, come once, and be set apart from the next, "
            "as in '{device}/{label}.csv'."
        )
    groups = [*["([^/]+?)" for _ in names[1:]], "(.+?)", ""] if names else [""]
    pattern = "".join(
        re.escape(text).replace(r"\*", "[^/]*") + group for text, group in zip(texts, groups, strict=True)
    )
    return re.compile(f"{pattern}(?:{_PACKED})*", re.IGNORECASE), names


def path_values(template: str, place: str) -> dict[str, str] | None:
    """What each name of `data.path` stands for in a file's path, or None if the path does not fit."""
    pattern, names = path_pattern(template)
    found = pattern.fullmatch(place)
    return dict(zip(names, found.groups(), strict=True)) if found else None


def partition_values(place: str) -> dict[str, str | None]:
    """The columns that folders such as `site=north` hold."""
    pairs = [unquote(folder).split("=", 1) for folder in place.split("/")[:-1] if "=" in folder]
    return {name: None if value == "__HIVE_DEFAULT_PARTITION__" else value for name, value in pairs}


def places_in_archive(archive: str, members: Sequence[str], template: str | None, alone: bool) -> list[str]:
    """Each member's path as `data.path` sees it: the first way to write it that fits the most members.

    An archive stands for its only file, for a folder of its name, or, above all when it is `alone`, for the folder
    that holds it. Its members may sit in one top folder, which is then the archive's own.
    """
    bases = [PurePosixPath(unpacked_name(archive)), PurePosixPath(archive).parent]
    bare = [member.partition("/")[2] for member in members]
    wrapped = all(bare) and len({member.partition("/")[0] for member in members}) == 1
    choices = [
        [str(base / name) for name in names]
        for base in (bases[::-1] if alone else bases)
        for names in ([bare, members] if wrapped and template else [members])
    ]
    if len(members) == 1 and template:
        choices.insert(0, [archive])
    return max(choices, key=lambda places: sum(path_values(template or "", place) is not None for place in places))
