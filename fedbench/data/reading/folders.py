"""Which files of a folder or an archive are tables, and the columns that their paths hold."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from fedbench.core.errors import InputError
from fedbench.data.reading.sheet import Reading

# `stem` keeps the other endings, since the names of stored data sets and sites have them.
_STEM_ENDINGS = "csv|tsv|txt|dat|log|labeled|arff|jsonl?|ndjson|parquet|xlsx"
_PLAIN = f"{_STEM_ENDINGS}|tab|psv|data|binetflow|pq|xlsm?|ods"
_PACKED = r"\.(?:gz|bz2|xz|zstd?|zip|tar|tgz|tbz2?|txz)"
_TABLE = re.compile(rf"(?!.*\.(pcap|pcapng|cap){_PACKED}$).+(\.({_PLAIN})|{_PACKED})", re.IGNORECASE)
_HIDDEN = re.compile(r"(^|/)(\.|~\$|__MACOSX/|_SUCCESS$|_(common_)?metadata$)")
_ABOUT = re.compile(
    r"(^|/)(read_?me(\W|_|$)|_temporary/"  # Spark's unfinished parts
    r"|(licen[cs]e|citation|changelog|(md5|sha\d+|check)sums?)([./]|[\W_][^/]*\.txt$)|(md5|sha\d+)\.txt$)",
    re.IGNORECASE,
)
_PARTS = re.compile(r"([^/]+=[^/]*/|[^/]+\.parquet/)*[^/]+")  # the subfolders that Spark and Arrow write


def unpacked_name(name: str) -> str:
    return re.sub(f"(?i)(?<=.)({_PACKED})+$", "", name)


def stem(name: str) -> str:
    """A file's name without the endings that tell its format."""
    return re.sub(rf"(?i)(?<=.)(\.({_STEM_ENDINGS})|{_PACKED})+$", "", name)


def list_folder(folder: Path, deep: bool = True, above: tuple[Path, ...] = ()) -> Iterator[str]:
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
        elif deep and not entry.name.startswith("."):
            yield from (f"{entry.name}/{name}" for name in list_folder(Path(entry), deep, (*above, folder.resolve())))


def tables_among(names: Collection[str], deep: bool) -> list[str]:
    """The names that look like tables, sorted. Of several copies, only the plainest is kept.

    Unless `deep`, those at the top, or else those in the subfolders of a partitioned data set.
    """
    tables = {name for name in names if _TABLE.fullmatch(name) and not (_HIDDEN.search(name) or _ABOUT.search(name))}
    plainest = {unpacked_name(name): name for name in sorted(tables, reverse=True)}
    others = {stem(name) for name in plainest if not name.lower().endswith(".arff") and stem(name) != name}
    twins = {name for name in plainest if name.lower().endswith(".arff") and stem(name) in others}  # as NSL-KDD has
    found = sorted(plainest[name] for name in plainest.keys() - twins)
    return found if deep else [name for name in found if "/" not in name] or list(filter(_PARTS.fullmatch, found))


def note_left_out(names: Collection[str], read: Collection[str], reading: Reading) -> None:
    left = sorted(name for name in set(names) - set(read) if not _HIDDEN.search(name))
    archives = [name for name in left if name.lower().endswith((".rar", ".7z"))]
    reading.not_read(archives, "Unpack rar and 7z archives to have their tables read.")
    reading.not_read(sorted(set(left) - set(archives)), "By their names, they are no tables, or copies.")


def table_files(folder: Path) -> list[Path]:
    """The files directly in a folder that look like tables, sorted by name."""
    names = [name for name in list_folder(folder, deep=False) if (folder / name).is_file()]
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
    spans = [*["[^/]" for _ in names[1:]], "."] if names else []
    # A name takes as much as it can from a `*`, and leaves as much as it can to the next name.
    groups = [f"({span}+{'' if '*' in after else '?'})" for span, after in zip(spans, texts[1:], strict=True)]
    pattern = "".join(
        re.escape(text).replace(r"\*", "[^/]*?") + group for text, group in zip(texts, [*groups, ""], strict=True)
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


def places_in_archive(archive: str, members: Sequence[str], alone: bool) -> list[str]:
    """Each member's path as `data.path` sees it.

    An archive stands for a folder of its name, or for the whole source if it is `alone`. A top folder that holds all
    its members is that same folder. One that is named after its only table stands for that table.
    """
    folder = PurePosixPath(unpacked_name(archive))
    tops = {member.partition("/")[0] for member in members}
    if len(tops) == 1 and all("/" in member for member in members) and "=" not in tops.pop():
        members = [member.partition("/")[2] for member in members]
    if len(members) == 1 and _TABLE.fullmatch(folder.name):
        return [str(folder)]
    is_folder = not alone and [stem(member) for member in members] != [folder.name]
    return [str((folder if is_folder else folder.parent) / member) for member in members]


def unpacked_places(archive: str, member: str) -> list[str]:
    """Where a member may lie unpacked: beside the archive or in a folder of its name, in its top folder or not."""
    folder, paths = PurePosixPath(unpacked_name(archive)), (member, member.split("/", 1)[-1])
    return [unpacked_name(str(base / path)) for base in (folder.parent, folder) for path in paths]
