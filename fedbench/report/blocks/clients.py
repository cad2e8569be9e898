"""Results client by client, and the rows that each client holds."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from fedbench.core.arrays import Floats
from fedbench.report.context import Report, Variant
from fedbench.report.drawing import CLASS_COLOURS, label, legend, panels, room
from fedbench.report.measures import heading, in_unit, mean_and_sd
from fedbench.report.notes import spread_note
from fedbench.report.parts import Cell, Chart, Table, count, shorten
from fedbench.report.places import describe
from fedbench.report.registry import Parts, block
from fedbench.report.tabulation import LONGEST_OPEN_TABLE, by_scope, table

MOST_BARS, MOST_TICKS = 50, 20  # in a panel, and across the page
MOST_PANELS = 12
OTHERS = "other classes", "#dddddd"


def _by_client(report: Report, variant: Variant, metric: str) -> Floats:
    """Clients by seeds."""
    values = [report.values(variant.name, metric, scope) for scope in report.clients(variant.name)]
    return np.reshape(values, (-1, len(report.seeds)))


def _spread(report: Report, variant: Variant, metric: str) -> list[Cell]:
    values = pd.DataFrame(_by_client(report, variant, metric))
    extremes = (each.to_numpy() for each in (values.min(), values.median(), values.max()))
    return [variant.label, count(len(values)), *(in_unit(metric, *mean_and_sd(each)) for each in extremes)]


@block
def client_spread(report: Report, name: str, metric: str) -> Parts:
    if variants := report.select():
        yield Table(
            name,
            f"{heading(metric)} on a client's own test rows.",
            ["Variant", "Clients", "Worst client", "Median client", "Best client"],
            [_spread(report, variant, metric) for variant in variants],
            "Clients are ranked within each seed. A central model is scored on the clients that its "
            f"settings name. {spread_note(report, variants)}",
            folded=len(variants) > LONGEST_OPEN_TABLE,
        )


@block
def by_client(report: Report, name: str, metric: str, variants: Sequence[str] | None = None) -> Parts:
    scopes = dict.fromkeys(scope for v in report.select(variants) for scope in report.clients(v.name))
    columns, cut = by_scope(metric, list(scopes), "clients")
    simulated = not all(variant.facts["real_sites"] for variant in report.select(variants))
    note = f"A simulated client holds different rows in each seed. {cut}".strip() if simulated else cut
    caption = f"{heading(metric)}, for each client."
    yield from table(report, name, caption, columns, variants, note=note, folded=True)


@block
def arrivals(report: Report, name: str) -> Parts:
    variants = [variant for variant in report.select() if variant.facts["asynchronous"]]
    if not variants:
        return
    yield Table(
        f"{name}_spread",
        "A client's share of the updates that reached the server, in asynchronous training.",
        ["Variant", "Clients", "Smallest share", "Median share", "Largest share"],
        [_spread(report, variant, "arrival_share") for variant in variants],
        spread_note(report, variants),
    )
    yield from by_client(report, name, "arrival_share", [variant.name for variant in variants])


@block
def class_mix(report: Report, name: str) -> Parts:
    # Clients that train on normal rows alone have no mix.
    variants = [v for v in report.select(roles=["federated", "alone"]) if v.settings["data"]["train_on"] == "all"]
    if not variants:
        return
    comparable = [v for v in variants if v.test_rows == variants[0].test_rows]  # one legend serves all panels
    every = {describe(variant.settings["partition"]): variant for variant in comparable}
    partitions = dict(list(every.items())[:MOST_PANELS])
    classes = report.commonest(comparable[0], len(CLASS_COLOURS))
    key = list(zip(map(label, classes), CLASS_COLOURS, strict=False))
    if len(classes) < len(comparable[0].classes):
        key.append(OTHERS)
    clients = _names(report, comparable)
    columns = min(len(partitions), 3)
    figure, axes = panels(
        len(partitions),
        columns,
        1.3,
        top=0.35,
        bottom=0.45 + 0.7 * room(clients) if _slanted(clients) else 0.45,
        right=0.05,
        legend=room([name for name, _ in key]) + 0.5,
    )
    seeds, cut = set(), False
    for panel, (title, variant) in zip(axes, partitions.items(), strict=True):
        mix = class_counts(report, variant, classes)
        seeds.add(variant.seeds[0])
        cut |= len(mix) > MOST_BARS
        shown = mix.loc[mix.sum(axis=1).nlargest(MOST_BARS).index] if len(mix) > MOST_BARS else mix
        _stack(panel, shown, MOST_TICKS // columns)
        panel.set_title(textwrap.fill(shorten(title, 120 // columns), 72 // columns))
    patches = [Patch(color=colour) for _, colour in key]
    legend(figure, patches, [name for name, _ in key], loc="upper right", handlelength=1)
    caption = f"Each partition's class mix, counted on the test rows of seed {', '.join(map(str, sorted(seeds)))}."
    if cut:
        caption += f" A panel shows at most the {MOST_BARS} largest clients."
    if len(every) > MOST_PANELS:
        caption += f" These are the first {MOST_PANELS} of {len(every):,} partitions."
    if len(comparable) < len(variants):
        caption += f" Only variants with the rows of {variants[0].label} are shown."
    yield Chart(name, caption, figure)


def class_counts(report: Report, variant: Variant, classes: Sequence[str]) -> pd.DataFrame:
    """Clients by classes, with all the other classes in a last column."""
    rows = report.predictions(variant.name, variant.seeds[0], ["client", "label"])
    clients = pd.Index([scope.partition(":")[2] for scope in report.clients(variant.name)])
    counts = np.zeros((len(clients), len(classes) + 1), int)
    np.add.at(counts, (clients.get_indexer(rows["client"]), pd.Index(classes).get_indexer(rows["label"])), 1)
    return pd.DataFrame(counts, index=clients)


def _names(report: Report, variants: Sequence[Variant]) -> list[str]:
    return [scope.partition(":")[2] for variant in variants for scope in report.clients(variant.name)]


def _slanted(names: Sequence[str]) -> bool:
    return max(map(len, names)) > 5


def _stack(axes: Axes, mix: pd.DataFrame, most_ticks: int) -> None:
    """One collection for all the bars, since an artist for each is slow."""
    counts = mix.to_numpy()
    tops, colours = counts.cumsum(1), [*CLASS_COLOURS[: counts.shape[1] - 1], OTHERS[1]]
    cells = np.argwhere(counts)
    spans = [(k - 0.4, k + 0.4, tops[k, c] - counts[k, c], tops[k, c]) for k, c in cells]
    boxes = [[(left, low), (right, low), (right, high), (left, high)] for left, right, low, high in spans]
    axes.add_collection(PolyCollection(boxes, facecolors=[colours[c] for _, c in cells], linewidths=0))
    axes.set(xlim=(-0.6, len(mix) - 0.4), ylim=(0, 1.03 * tops.max()), xlabel="Client", ylabel="Test rows")
    ticks = range(0, len(mix), -(-len(mix) // most_ticks))
    slant: dict[str, Any] = {"rotation": 40, "ha": "right"} if _slanted(list(mix.index)) else {}
    axes.set_xticks(ticks, [label(mix.index[k]) for k in ticks], **slant)
    axes.yaxis.set_major_locator(MaxNLocator(3, integer=True))
