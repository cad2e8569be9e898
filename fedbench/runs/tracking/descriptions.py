"""The Markdown that MLflow shows above an experiment, a search and a model."""

import re
from collections.abc import Mapping, Sequence
from math import isnan

from fedbench.evaluation.table import METRICS
from fedbench.report.parts import value_text
from fedbench.results.results import Results

NOTE = "mlflow.note.content"
END = "<!-- fedbench rewrites the text above. What you write below this line stays. -->"
# What could be Markdown. An underscore inside a word is not, and names are full of those.
MARKUP = re.compile(r"[^\w ,;%'=/?-]|(?<![^\W_])_|_(?![^\W_])")
NO_BREAK = "\u00a0"
COLUMNS = {"macro_f1": "Macro-F1", "accuracy": "Accuracy", "false_alarm_rate": "False alarms", "miss_rate": "Misses"}


def text(words: str) -> str:
    """Users' words, which must not become a link, a tag, an emoji or a table's cell."""
    return MARKUP.sub(lambda found: f"&#{ord(found[0])};", " ".join(words.split()))


def link(words: str, address: str | None) -> str:
    return f"[{text(words)}]({address})" if address else text(words)


def keeping_notes(ours: str, old: str) -> str:
    """A description with `ours` on top, and whatever people wrote in the `old` one."""
    return f"{ours}\n\n{END}\n\n{old.split(END, 1)[-1].strip()}".strip()


def ranking(results: Results, pages: Mapping[str, Mapping[str, str]], room: int) -> str:
    """The variants, best first, in at most `room` characters. `pages` has each one's `run`, `model` and `report`."""
    names = list(results.manifest["variants"])
    means = results.table().reindex(index=names, columns=list(COLUMNS))
    spreads = results.table(statistic="std").reindex(index=names, columns=["macro_f1"]).reindex_like(means)
    seeds = len(results.manifest["seeds"])
    basis = f"Means over {seeds} seeds, ± standard deviation." if seeds > 1 else "One seed: the order may be chance."
    lines = [
        f"**Ranking by macro-F1 on test rows.** {basis} The links go to the first seed's models.\n",
        *_table_head(["", "Variant", *COLUMNS.values(), "Open"]),
    ]
    order = means.sort_values("macro_f1", ascending=False, kind="stable").index
    for rank, name in enumerate(order, start=1):
        own = pages.get(name, {})
        numbers = [_number(means.at[name, column], spreads.at[name, column]) for column in COLUMNS]
        links = " · ".join(link(page, own[page]) for page in ("model", "report") if page in own)
        place = "" if isnan(means.at[name, "macro_f1"]) else str(rank)
        row = _row([place, link(name, own.get("run")), *numbers, links])
        if sum(len(line) + 1 for line in [*lines, row]) > room - 100:
            lines.append(f"\nThe report has the other {len(names) - rank + 1}.")
            break
        lines.append(row)
    return "\n".join(lines)


def search_note(results: Results, pages: Mapping[str, str], plot: str | None) -> str:
    """`pages` are links by their words, and `plot` is the address of an image."""
    tuning = results.manifest["tuning"]
    variant, objective = text(tuning["variant"]), METRICS[tuning["objective"]].heading
    chosen = ", ".join(f"**{text(f'{key} = {value_text(value)}')}**" for key, value in tuning["best"].items())
    parts = [
        f"For {variant}, the search chose {chosen}. Its objective: {objective} on validation rows."
        if chosen
        else f"The settings of {variant} stayed as they were.",
        " · ".join(link(words, address) for words, address in pages.items()),
        f"![The search, trial by trial]({plot})" if plot else "",
    ]
    return "\n\n".join(filter(None, parts))


def model_note(run_name: str, model: str, report: str | None) -> str:
    sentences = [f"The model of {text(run_name)}, with its preparation, calibration and thresholds."]
    if report:
        sentences.append(f"Its results are in {link('the report', report)}.")
    return f'{" ".join(sentences)}\n\n`mlflow.pyfunc.load_model("models:/{model}").predict(rows)`'


def _number(mean: float, spread: float) -> str:
    if isnan(mean):
        return ""
    return f"{mean:.3f}" if isnan(spread) else f"{mean:.3f} ± {spread:.3f}"


def _table_head(headings: Sequence[str]) -> list[str]:
    return [_row(headings), "|" + " --- |" * len(headings)]


def _row(cells: Sequence[str]) -> str:
    """The UI puts no space between cells, and would break them at any plain one."""
    return "|" + "".join(f" {cell.replace(' ', NO_BREAK)}&nbsp;&nbsp; |" for cell in cells)
