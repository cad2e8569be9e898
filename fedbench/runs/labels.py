"""The label check's verdicts, as a run's metrics and its table `labels`."""

from collections.abc import Iterable
from itertools import groupby

import numpy as np
import pandas as pd

from fedbench.data.prepare import Prepared
from fedbench.evaluation.label_doubts import AGREES, DOUBTED, Finding, GroupCounts, judge_labels
from fedbench.evaluation.metrics import NAN, Metrics
from fedbench.results.run_folder import Scored
from fedbench.runs.expand import Run


def add_label_check(run: Run, data: Prepared, groups: list[GroupCounts], scored: Scored) -> None:
    names, classes = run.partition.names, dict(enumerate(data.classes.names))
    findings = judge_labels(groups)
    table = pd.DataFrame(findings, columns=Finding._fields).astype({"rows": "Int64"})
    for column, words in (("site", dict(enumerate(names))), ("label", classes), ("called", classes)):
        table[column] = table[column].map(words).astype("string")
    scored.tables["labels"] = table.rename(columns={"site": "client"})
    rows = np.bincount(run.partition.client[data.train])
    scored.add({"all": _metrics(findings, rows.sum())})
    for site, own in groupby(findings, lambda finding: finding.site):
        scored.add({f"client:{names[site]}": _metrics(own, rows[site])})


def _metrics(findings: Iterable[Finding], rows: int) -> Metrics:
    """Where no label could be judged, the count of doubted clients is undefined, not 0."""
    judged = [finding for finding in findings if finding.verdict in (DOUBTED, AGREES)]
    doubted = {finding.site for finding in judged if finding.verdict == DOUBTED}
    return {
        "doubted": float(len(doubted)) if judged else NAN,
        "labels_checked": float(sum(finding.rows or 0 for finding in judged) / rows),
    }
