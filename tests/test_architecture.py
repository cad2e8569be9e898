"""The examples in docs/architecture.md work as written."""

import pytest
from sklearn.neighbors import NearestCentroid

from fedbench.evaluation import formulas
from fedbench.evaluation.table import METRICS, Metric
from fedbench.federation.kinds import METHODS
from tests.tables import doc_blocks, doc_files, predictions, prepared, run


def test_a_new_metric_is_one_row(workspace, monkeypatch):
    row = eval(doc_blocks("architecture.md", "python")[0], {"Metric": Metric, "formulas": formulas})
    monkeypatch.setitem(METRICS, row.name, row)
    results = run({})
    assert results.table().at["default", row.name] == pytest.approx(4 / 7)
    assert results.rounds.query("metric == @row.name")["value"].tolist() == pytest.approx([4 / 7] * 6)


@pytest.mark.report
def test_a_new_method_is_one_file_and_one_line(workspace, monkeypatch):
    module = {}
    exec(doc_files("architecture.md")["federation/methods/nearest_mean.py"], module)
    monkeypatch.setitem(METHODS.classes, "nearest_mean", module["NearestMean"])
    results, data = run({"strategy": {"kind": "nearest_mean"}}), prepared()
    expected = NearestCentroid().fit(data.x[data.train], data.y[data.train]).predict(data.x[data.test])
    predicted = predictions(results, "default").set_index("row")["predicted"][data.meta.index[data.test]]
    assert predicted.tolist() == [data.classes.names[c] for c in expected]
    assert results.table().at["default", "bytes_up"] == 4 * 3 * (data.x.shape[1] + 1) * 8
    assert "nearest_mean" in (results.folder / "report.html").read_text()
