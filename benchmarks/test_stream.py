"""A stream through the default boosted trees, against pandas reading the same rows and writing the same scores.

Its limit in `speed.json` is the ratio that 50,000 rows a second had on the processor of docs/performance.md.
Run as `python -m benchmarks.test_stream RUN_DIR FILE`, it prints the rows a CPU second of any model and file.
"""

import io
import sys
import time
from pathlib import Path

import pandas as pd

import fedbench
from fedbench.data.reading.stream import Stream
from fedbench.data.synthetic import write_synthetic
from fedbench.results.output import pipe_writer

ROWS = 80_000


def scored(model, lines):
    """The CSV that `predict RUN - --out -` writes."""
    out = io.BytesIO()
    scoring = model._scoring(Stream("input", io.BytesIO(lines).read, lambda message: None), None, {})
    with pipe_writer(out, "-", lambda: False) as write:
        for table in scoring.tables():
            write(table)
    return out.getvalue()


def rows_a_second(model, lines):
    start = time.process_time()
    rows = scored(model, lines).count(b"\n") - 1
    return round(rows / (time.process_time() - start))


def test_stream(gate, benchmark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fedbench.runs.execute.write_report", lambda results: None)
    log = write_synthetic("iot23", tmp_path) / "conn.log.labeled"
    fedbench.run("compare", {"seeds": [0]}, data=log, only=["trees_skewed"], jobs=1, out="out", track=False)
    model, written = fedbench.load_model("out/runs/trees_skewed/0"), log.read_bytes().splitlines(keepends=True)
    lines = b"".join(written[:7] + written[7:] * (ROWS // len(written[7:])))
    scores = pd.read_csv(io.BytesIO(scored(model, lines)))
    benchmark.extra_info["rows_a_second"] = rows_a_second(model, lines)
    gate(
        lambda: scored(model, lines),
        reference=lambda: (pd.read_table(io.BytesIO(lines), skiprows=7, header=None), scores.to_csv()),
        rounds=2,
    )


if __name__ == "__main__":
    model, lines = fedbench.load_model(sys.argv[1]), Path(sys.argv[2]).read_bytes()
    print("Rows a CPU second, in three turns:", *(f"{rows_a_second(model, lines):,}" for _ in range(3)))
