"""A table as CSV, Markdown and LaTeX. Each names its data set, since it may be read far from the page."""

import csv
import io
import math
import re
from collections.abc import Iterable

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
    "α": r"$\alpha$",
    "ε": r"$\varepsilon$",
    "μ": r"$\mu$",
    "σ": r"$\sigma$",
}


def as_csv(table: Table, data: str) -> str:
    """Numbers are unrounded, and a deviation has a column of its own."""
    spread = [any(_has_sd(row[k]) for row in table.rows) for k in range(len(table.columns))]
    out = io.StringIO()

    def write(pairs: Iterable[tuple[str | float, ...]], last: str) -> None:
        cells = [cell for pair, both in zip(pairs, spread, strict=True) for cell in pair[: 1 + both]]
        csv.writer(out, lineterminator="\n").writerow(map(_for_spreadsheet, [*cells, last]))

    write(((name, f"{name} sd") for name in table.columns), "Data")
    for row in table.rows:
        write(map(_mean_and_sd, row), data)
    return out.getvalue()


def _has_sd(cell: Cell) -> bool:
    return isinstance(cell, Number) and not math.isnan(cell.sd)


def _mean_and_sd(cell: Cell) -> tuple[str | float, str | float]:
    return (cell.mean, cell.sd) if isinstance(cell, Number) else (cell, "")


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
    def line(cells: Iterable[Cell]) -> str:
        return " & ".join(map(_latex, cells)) + r" \\"

    lines = [
        r"% Needs \usepackage{adjustbox,booktabs}.",
        r"\begin{table}",
        r"\centering\small",
        rf"\caption{{{_latex(f'{table.caption} Data: {data}. {table.note}'.strip())}}}",
        rf"\label{{tab:{table.name}}}",
        r"\begin{adjustbox}{max width=\linewidth}",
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


def _latex(cell: Cell) -> str:
    return re.sub("-(?=-)", "-{}", plain(cell).translate(str.maketrans(TEX)))  # `--` would be a dash


FORMATS = {"csv": as_csv, "md": as_markdown, "tex": as_latex}
