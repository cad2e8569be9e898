"""A table as CSV, Markdown and LaTeX. Each names its data set, since it may be read far from the page."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence

from fedbench.report.parts import Cell, Number, Table, plain

TEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # a row's `\\` would take these as options
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "−": "$-$",
    "×": r"$\times$",
    "…": r"\ldots{}",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "≈": r"$\approx$",
    "α": r"$\alpha$",
    "β": r"$\beta$",
    "δ": r"$\delta$",
    "ε": r"$\varepsilon$",
    "μ": r"$\mu$",
    "σ": r"$\sigma$",
}
PAPERS_NUMBER = re.compile(r"^(Table|Figure) \d+(, continued)?[.:] ")
PROSE_WIDTH = 0.66  # of a line, shared by the columns that wrap


def as_csv(table: Table, data: str) -> str:
    """Numbers are unrounded, and a deviation or an interval's end has a column of its own."""
    fields = [
        (k, field)
        for k in range(len(table.columns))
        for field in ("mean", "sd", "low", "high")
        if field == "mean" or any(_for_spreadsheet(_field(row[k], field)) for row in table.rows)
    ]
    header = [table.columns[k] if field == "mean" else f"{table.columns[k]} {field}" for k, field in fields]
    lines: list[Sequence[str | float]] = [
        [*header, "Data"],
        *([*(_field(row[k], field) for k, field in fields), data] for row in table.rows),
    ]
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(map(_for_spreadsheet, line) for line in lines)
    return out.getvalue()


def _field(cell: Cell, field: str) -> str | float:
    if isinstance(cell, Number):
        return float(getattr(cell, field))
    return cell if field == "mean" else ""


def _for_spreadsheet(cell: str | float) -> str:
    if not isinstance(cell, str):
        return "" if math.isnan(cell) else f"{cell:.10g}"
    text = plain(cell)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text  # not a formula


def as_markdown(table: Table, data: str) -> str:
    def line(cells: Iterable[Cell]) -> str:
        return f"| {' | '.join(map(_markdown, cells))} |"

    rule = f"|{'|'.join('---:' if numeric else '---' for numeric in table.numeric)}|"
    grid = "\n".join([line(table.columns), rule, *map(line, table.rows)])
    paragraphs = [_markdown(f"{table.caption} Data: {data}."), grid, _markdown(table.note)]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _markdown(cell: Cell) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~#]", r"\\\g<0>", plain(cell))


def as_latex(table: Table, data: str) -> str:
    prose = table.prose  # sentences wrap, or shrinking the table to the line would leave it too small to read

    def line(cells: Iterable[Cell]) -> str:
        texts = zip(map(_latex, cells), prose, strict=True)
        return " & ".join(_wrapped(text, PROSE_WIDTH / sum(prose)) if long else text for text, long in texts) + r" \\"

    caption = PAPERS_NUMBER.sub("", table.caption)  # LaTeX numbers the table itself. The label keeps the paper's
    lines = [
        r"% Needs \usepackage{adjustbox,booktabs}.",
        r"\begin{table}",
        r"\centering\small",
        rf"\caption{{{_latex(f'{caption} Data: {data}. {table.note}'.strip())}}}",
        rf"\label{{tab:{table.name}}}",
        r"\smallskip",
        r"\begin{adjustbox}{max width=\linewidth, max totalheight=0.8\textheight}",
        rf"\begin{{tabular}}{{{''.join('r' if numeric else 'l' for numeric in table.numeric)}}}",
        r"\toprule",
        line(table.columns),
        r"\midrule",
        *map(line, table.rows),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{adjustbox}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _wrapped(text: str, share: float) -> str:
    """In a box, since a ragged `p` column would need another package."""
    return rf"\parbox[t]{{{share:.2f}\linewidth}}{{\raggedright {text}\strut}}"


def _latex(cell: Cell) -> str:
    return re.sub("-(?=-)", "-{}", plain(cell).translate(str.maketrans(TEX)))  # `--` would be a dash


FORMATS = {"csv": as_csv, "md": as_markdown, "tex": as_latex}
