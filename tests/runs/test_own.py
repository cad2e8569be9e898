"""A user's own data and own method."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fedbench import Study, load_model
from fedbench.core.errors import InputError
from tests.tables import doc_blocks, doc_files, exports, flows, predictions, run

HALF = """
class Half:
    def __init__(self, share: float = 0.5):
        self.share = share

    def aggregate(self, weights, updates):
        weights += self.share * sum(u.rows * u.delta for u in updates) / sum(u.rows for u in updates)
        return weights
"""


@pytest.mark.parametrize("page", ["attacks.md", "own-data.md", "own-method.md", "predicting.md", "sites.md"])
def test_the_docs_examples_run(cli, csv, page, monkeypatch):
    load = Study.load.__func__
    small = {"rounds": 1, "seeds": [0]}

    def quickly(cls, *arguments):
        study = load(cls, *arguments)
        return load(cls, study, small | ({"variants.rf.model.trees": 3} if "rf" in study.variants else {}))

    monkeypatch.setattr(Study, "load", classmethod(quickly))
    monkeypatch.setattr("fedbench.runs.execute.publish", lambda results: 0)
    monkeypatch.setattr("fedbench.runs.workers.cpu_count", lambda: 1)
    flows(seed=1).drop(columns="attack").to_csv("new.csv", index=False)
    exports(Path("exports"), rows=300)
    files = doc_files(page)
    for name, source in files.items():
        Path(name).write_text(source)
    assert all(load(Study, name).variants for name in files if name.endswith(".yaml"))
    scripts = [block for block in doc_blocks(page, "(?:python|yaml)") if block not in files.values()]
    commands = [line for block in doc_blocks(page, "sh") for line in block.replace("\\\n", "").splitlines()]
    assert commands
    for command in commands:
        done = cli(*shlex.split(command, comments=True)[1:])
        assert done.status == 0, f"{command}\n{done.err}"
    for script in scripts:
        exec(script, {})


def test_a_strategy_needs_only_aggregate_and_editing_it_retrains_only_it(workspace):
    Path("mine.py").write_text(HALF)
    overrides = {"variants.mine.strategy": {"kind": "mine.py:Half", "share": 1}}
    options = {"overrides": overrides, "only": ["fedavg_skewed", "mine"]}
    loss = run(**options, jobs=2).table()["log_loss"]
    assert loss["mine"] == pytest.approx(loss["fedavg_skewed"], rel=1e-4)
    assert run(**options).cached == 2
    Path("mine.py").write_text(HALF.replace("self.share *", "0.5 *"))
    edited = run(**options)
    assert edited.cached == 1
    assert edited.table().at["mine", "log_loss"] != pytest.approx(loss["mine"])


def test_a_study_file_finds_the_plug_in_beside_it(workspace):
    Path("paper").mkdir()
    Path("paper/mine.py").write_text(HALF)
    Path("paper/study.yaml").write_text("strategy: {kind: 'mine.py:Half'}")
    assert Study.load("paper/study.yaml").variants["default"].strategy == {"kind": "paper/mine.py:Half", "share": 0.5}


@pytest.mark.parametrize(
    ("source", "change", "message"),
    [
        (HALF, "strategy.kind=other.py:Half", "Cannot read the plug-in file 'other.py'"),
        (HALF, "strategy.kind=mine.py:Halve", "Did you mean 'Half'"),
        (HALF, "strategy={kind: 'mine.py:Half', share: most}", "strategy.share is 'most'"),
        (HALF, "compression.kind=mine.py:Half", "needs a method `encode`"),
        (HALF, "model.kind=mine.py:Half", "torch.nn.Module"),
        ("x = 1\nimport absent_module", "strategy.kind=mine.py:Half", r"absent_module.*mine.py, line 2"),
    ],
)
def test_a_mistaken_plug_in_is_refused(workspace, source, change, message):
    Path("mine.py").write_text(source)
    with pytest.raises(InputError, match=message):
        Study.load({}, [change])


def test_a_plug_in_that_raises_fails_alone_and_names_its_line(workspace):
    Path("mine.py").write_text(HALF.replace("return weights", "return weights[1 // 0]"))
    results = run(overrides={"variants.mine.strategy.kind": "mine.py:Half"}, only=["majority", "mine"])
    assert re.match(r"ZeroDivisionError.*mine.py, line 8", results.failures[0]["reason"])
    assert list(results.table().index) == ["majority"]


def test_a_torch_module_is_saved_with_its_code(workspace):
    source = (
        "from torch import nn\nclass Net(nn.Linear):\n    def __init__(self, f, c):\n        super().__init__(f, c)"
    )
    Path("net.py").write_text(source)
    saved = predictions(run({"model": {"kind": "net.py:Net"}}), "default")
    Path("net.py").unlink()
    scored = load_model("out/runs/default/0").predict(flows().loc[saved["row"]])
    np.testing.assert_allclose(scored.filter(like="p_"), saved.filter(like="p_"), atol=1e-6)


@pytest.mark.parametrize("variant", ["lightgbm", "fedavg_iid"])
def test_predict_gives_the_saved_predictions_in_any_column_order(cli, variant):
    saved = predictions(run(only=[variant]), variant)
    flows().iloc[:, ::-1].rename(columns=str.upper).to_csv("new.csv", index=False, sep=";", decimal=",")
    assert cli("predict", f"out/runs/{variant}/0", "new.csv", "--out", "scored.csv").status == 0
    scored = pd.read_csv("scored.csv")
    assert list(scored) == ["row", "predicted", "p_normal", "p_dos", "p_scan"]
    pd.testing.assert_frame_equal(scored.loc[saved["row"]].reset_index(drop=True), saved[list(scored)], atol=1e-12)


def test_predict_takes_new_categories_and_gaps_and_names_what_is_missing(cli):
    run(only=["fedavg_iid"])
    model = load_model("out/runs/fedavg_iid/0")
    odd = flows()[:2].assign(proto=["sctp", None], size=[None, np.inf])
    np.testing.assert_allclose(model.predict(odd).filter(like="p_").sum(axis=1), 1)
    flows().drop(columns="rate").to_csv("new.csv", index=False)
    done = cli("predict", "out/runs/fedavg_iid/0", "new.csv", "--out", "scored.csv")
    assert (done.status, done.err) == (2, "Error: new.csv: The model needs columns that the data lacks: rate.\n")
    with pytest.raises(InputError, match="'rate' held numbers in training, but here it holds text such as '3 ms'"):
        model.predict(odd.assign(rate="3 ms"))
    assert "is the input" in cli("predict", "out/runs/fedavg_iid/0", "new.csv", "--out", "new.csv").err


def test_messy_files_and_no_header_give_the_clean_result(workspace):
    frame, options = flows(), {"only": ["fedavg_skewed"]}
    clean = run(**options).metrics
    Path("days").mkdir()
    frame[:400].to_csv("days/1.csv", index=False, sep=";", decimal=",", encoding="utf-16")
    late = frame[400:].iloc[:, ::-1].rename(columns=lambda name: f" {name.title()}")
    late.assign(**{" Attack": late[" Attack"].str.upper()}).to_excel("days/2.xlsx", index=False)
    assert run(data="days", **options).metrics.equals(clean)
    frame[["noise", "proto", "rate", "size", "attack"]].to_csv("bare.csv", index=False, header=False)
    assert run(overrides={"data.header": False}, data="bare.csv", label="4", **options).metrics.equals(clean)


def test_quantity_skew_keeps_the_class_mix(workspace):
    results = run({"partition": {"kind": "quantity", "alpha": 2}}, data=flows({"normal": 2000, "dos": 1000}))
    sizes = pd.read_parquet("out/runs/default/0/split.parquet")["client"].value_counts()
    assert sizes.max() > 1.5 * sizes.min()
    assert results.table().at["default", "label_jsd"] < 1e-4


def test_max_rows_is_a_stratified_sample(workspace):
    flows({"normal": 3000, "dos": 1000, "worm": 4}).to_csv("big.csv", index=False)
    card = run(overrides={"data.max_rows": 403}, data="big.csv", only=["majority"]).manifest["variants"]["majority"][
        "data"
    ]
    assert card["classes_before"] == {"normal": 300, "dos": 100, "worm": 3}
