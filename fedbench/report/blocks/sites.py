"""The sites of a study with `data.sites`: where each one's rows came from, and how many its clients hold."""

from typing import Any

import numpy as np
import pandas as pd

from fedbench.evaluation.metrics import NAN
from fedbench.report.context import Report, scope_name
from fedbench.report.drawing import label, legend, panels
from fedbench.report.looks import domain_colours
from fedbench.report.papers import theirs
from fedbench.report.parts import Cell, Chart, Paragraph, Table, count
from fedbench.report.registry import Parts, block
from fedbench.report.tabulation import TableRow, tabulate
from fedbench.results.stored import read_run_table

StoredSite = dict[str, Any]


def _status(report: Report, site: StoredSite) -> str:
    wanted = report.paper.sources.get(site["name"]) if report.paper else None
    if site["status"] == "real" and wanted not in (None, site["layout"]):
        return f"real, in place of {wanted}"
    return "synthetic data" if site["status"] == "synthetic" else str(site["status"])


def _stored_sites(report: Report) -> list[StoredSite]:
    found: list[StoredSite] = []
    for variant in report.variants.values():
        found += [site for site in variant.card["sites"] if site not in found]
    return found


@block
def unreal_sites(report: Report) -> Parts:
    unreal: dict[str, list[str]] = {}
    for site in _stored_sites(report):
        if (status := _status(report, site)) != "real":
            unreal.setdefault(status, []).extend(site["clients"])
    if unreal:
        sentences = (f"{', '.join(dict.fromkeys(clients))}: {status}." for status, clients in unreal.items())
        yield Paragraph(f"Not every client has its own real data. {' '.join(sentences)}", warning=True)


@block
def sites(report: Report, name: str) -> Parts:
    if not (found := _stored_sites(report)):
        return
    rows: list[list[Cell]] = [
        [
            s["name"],
            ", ".join(s["clients"]),
            s["domain"],
            s["source"],
            _status(report, s),
            count(s["window"]),
            count(s["traces"]),
        ]
        for s in found
    ]
    columns = ["Site", "Clients", "Domain", "Data set", "Status", "Events a trace", "Traces"]
    yield Table(name, "Where each client's rows came from.", columns, rows)


def volumes(report: Report) -> pd.DataFrame:
    """Each site's clients, with their `domain`, `traces` and `events` in one seed. An absent one has no counts."""
    for variant in report.select():
        held = {f"client:{c}": (s["domain"], s["window"]) for s in variant.card["sites"] for c in s["clients"]}
        if held and variant.facts["real_sites"] and held.keys() >= set(report.clients(variant.name)):
            split = read_run_table(report.run_path(variant.name, variant.seeds[0]), "split", ["client"])
            table = pd.DataFrame(held.values(), list(map(scope_name, held)), ["domain", "window"])
            table["traces"] = split["client"].value_counts()
            return table.assign(events=table["traces"] * table["window"])
    return pd.DataFrame()


@block
def client_volumes(report: Report, name: str, caption: str, published: int | None = None) -> Parts:
    paper = report.published(published)
    rows = [
        TableRow(
            str(client),
            [count(held["events"]), count(held["traces"])] if held["traces"] > 0 else ["absent", count(NAN)],
            [count(theirs(paper, "", f"client:{client}", metric)) for metric in ("events", "traces")],
            held["domain"],
        )
        for client, held in volumes(report).iterrows()
    ]
    notes = ["Training, validation and test traces together, in one seed."]
    yield from tabulate(report, name, caption, ["Events", "Traces"], rows, notes, labels=["Domain", "Client"])


@block
def concentration(report: Report, name: str, title: str = "") -> Parts:
    if (clients := volumes(report).dropna()).empty:
        return
    clients = clients.sort_values("events", ascending=False, kind="stable")
    colours = domain_colours(list(dict.fromkeys(clients["domain"])))
    figure, (share, density) = panels(2, 2, 1.9, top=0.3)
    places, shares = np.arange(len(clients)), 100 * clients["events"].cumsum() / clients["events"].sum()
    share.plot(places, shares, color="#808080", linewidth=1)
    marks = []
    for domain, colour in colours.items():
        own = (clients["domain"] == domain).to_numpy()
        share.scatter(places[own], shares[own], s=24, color=colour, zorder=3)
        marks.append(density.scatter(places[own], clients["window"][own], s=24, color=colour))
    share.set(ylabel="Cumulative share of events (%)", ylim=(0, 105))
    density.set(ylabel="Events a trace", yscale="log", ylim=(0.5, 2 * clients["window"].max()))
    density.yaxis.set_major_formatter("{x:g}")
    density.minorticks_off()
    for axes in (share, density):
        axes.set_xticks(places, list(map(label, clients.index)))
        axes.set_xlabel("Client, the most events first")
        axes.grid()
    legend(figure, marks, list(map(label, colours)), loc="upper center", ncols=len(marks))
    yield Chart(name, f"{title} How events concentrate in few clients, and how many make a trace.".strip(), figure)
