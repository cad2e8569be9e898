"""The file that `predict` writes. It appears only when complete, so a failure leaves an earlier one whole."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from uuid import uuid4

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv
from pyarrow import parquet

from fedbench.core.errors import InputError
from fedbench.data.reading.folders import list_folder

Write = Callable[[pd.DataFrame], None]
DELIMITERS = {".csv": ",", ".tsv": "\t"}
PLAIN_TEXT = re.compile(r"|\.(txt|out|log|dat|[\d_-]+)")  # endings that name no format, such as a date, get CSV
PARQUET = (".parquet", ".pq")
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
FORMULA = re.compile(r"(?![+-]?\d+(\.\d+)?$)\s*[=+@-]")  # the class -1 is only a number


def check_not_input(out: Path, source: Path) -> None:
    source = source.expanduser()
    if not out.exists():
        return
    if not out.is_file():
        raise InputError(f"--out is '{out}', which is {'a folder' if out.is_dir() else 'no file'}. Name a new file.")
    inputs = [source]
    if source.is_dir():
        inputs = [source / name for name in list_folder(source)]  # read or not, they are the user's data
    if any(path.exists() and out.samefile(path) for path in inputs):
        part, fix = ("part of ", "a file outside its folder") if source.is_dir() else ("", "a new file")
        raise InputError(f"--out is '{out}', which is {part}the input. Name {fix}.")


@contextmanager
def table_writer(out: Path, classes: Sequence[str]) -> Iterator[Write]:
    """Writes batches of scored rows in the format that the file's ending names."""
    compression = COMPRESSIONS.get(out.suffix.lower())
    ending = Path(out.stem if compression else out.name).suffix.lower()
    if PLAIN_TEXT.fullmatch(ending):
        ending = ".csv"
    if ending not in DELIMITERS and (compression or ending not in PARQUET):
        raise InputError(
            f"--out is '{out}', a format that predict does not write. "
            "End it in .csv, .tsv or .parquet. The first two may be followed by .gz, .bz2 or .zst."
        )
    out = out.resolve()  # a link is written through, not replaced
    partial = out.with_name(f".{uuid4().hex}.partial")
    with ExitStack() as stack:
        try:
            out.parent.mkdir(parents=True, exist_ok=True)
            partial.touch()
        except (FileExistsError, NotADirectoryError, PermissionError) as error:
            raise InputError(f"Cannot write '{out}': {error.strerror}. Give --out another path.") from None
        stack.callback(partial.unlink, missing_ok=True)
        with pa.output_stream(partial, compression, buffer_size=1 << 20) as stream, ExitStack() as closing:
            yield _parquet(stream, closing) if ending in PARQUET else _text(stream, DELIMITERS[ending], classes)
        partial.replace(out)


def _parquet(stream: pa.NativeFile, closing: ExitStack) -> Write:
    writer = None

    def write(frame: pd.DataFrame) -> None:
        nonlocal writer
        table = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)
        if writer is None:
            writer = closing.enter_context(parquet.ParquetWriter(stream, table.schema, use_dictionary=["predicted"]))
        writer.write_table(table)

    return write


def _text(stream: pa.NativeFile, delimiter: str, classes: Sequence[str]) -> Write:
    """Arrow is many times faster than pandas, but quotes all text or none, so the header is written apart."""
    as_text = {name: f"'{name}" for name in classes if FORMULA.match(name)}  # or a spreadsheet would run it
    quoting = "needed" if re.search('[,;"\t\r\n]', "".join(classes)) else "none"
    options = arrow_csv.WriteOptions(include_header=False, delimiter=delimiter, quoting_style=quoting)
    header = io.StringIO()

    def write(frame: pd.DataFrame) -> None:
        if not header.tell():
            csv.writer(header, delimiter=delimiter, lineterminator="\n").writerow(frame.columns)
            stream.write(header.getvalue().encode())
        frame = frame.assign(predicted=frame["predicted"].replace(as_text))
        arrow_csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False, nthreads=1), stream, options)

    return write
