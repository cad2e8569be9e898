from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import jensenshannon
from sklearn.decomposition import PCA

from fedbench import load_model
from fedbench.core.errors import InputError
from fedbench.evaluation.skew import feature_jsd, label_jsd
from fedbench.partition.base import deal
from fedbench.partition.delays import read_delays
from fedbench.partition.routing import Conventional, LeastCost, LeastDelay, cost
from tests.tables import flows, predictions, prepared, run

networks = st.tuples(st.integers(1, 6), st.integers(1, 6)).flatmap(
    lambda shape: st.tuples(
        arrays(np.int64, shape[0], elements=st.integers(0, 200)).filter(np.any),
        arrays(np.float64, shape, elements=st.integers(0, 50).map(float)),
    )
)
policies = (
    st.just(Conventional()) | st.builds(LeastDelay, cut=st.floats(0, 1)) | st.builds(LeastCost, skew=st.floats(0, 1))
)


@pytest.mark.parametrize(("cut", "expected"), [(0, 0), (0.2, 0.1080), (0.4, 0.2365), (0.6, 0.3958), (0.8, 0.6100)])
def test_five_disjoint_clusters_give_the_exact_jsd_and_cost(cut, expected):
    broker, policy = np.repeat(np.arange(5), 600), LeastDelay(cut=cut)
    routed = policy.route(np.bincount(broker), policy.matrix())
    client = deal(broker, routed, np.random.default_rng(0))
    assert feature_jsd(broker[:, None].astype(np.float32), client, 5).mean() == pytest.approx(expected, abs=5e-5)
    beta, kept = 32 * 7 / 1e6, round(5 * (1 - cut))
    assert cost(routed, policy.matrix(), 7, 1) == pytest.approx(beta * 3000 * (kept - 1) / 1000)


def test_jsd_is_the_square_of_scipys_distance():
    y, client = np.array([0, 0, 1, 2, 2, 2, 1]), np.array([0, 0, 0, 1, 1, 1, 1])
    expected = [jensenshannon(own, [2, 2, 3], base=2) ** 2 for own in ([2, 1, 0], [0, 1, 3])]
    np.testing.assert_allclose(label_jsd(y, client, 2), expected)


@given(networks, policies)
def test_every_policy_delivers_every_row_once(network, policy):
    sizes, delays = network
    routed, broker = policy.route(sizes, delays), np.repeat(np.arange(len(sizes)), sizes)
    delivered = np.zeros_like(routed)
    np.add.at(delivered, (broker, deal(broker, routed, np.random.default_rng(0))), 1)
    assert routed.sum(1).tolist() == sizes.tolist()
    assert (delivered == routed).all()


def within_bounds(flow, skew, slack):
    load, mix = flow.sum(0), flow.sum(1) / flow.sum()
    share = load / flow.sum() * len(load)
    variation = np.abs(flow / np.maximum(load, 1e-12) - mix[:, None]).sum(0) / 2
    return (share >= 0.5 - slack).all() and (share <= 2 + slack).all() and (variation <= skew + slack).all()


@given(networks, st.floats(0, 1))
def test_least_cost_meets_its_bounds_and_no_routing_that_does_is_cheaper(network, skew):
    sizes, delays = network
    shares = LeastCost(skew=skew).shares(sizes, delays)
    best = sizes[:, None] * shares / shares.sum(1, keepdims=True)
    assert within_bounds(best, skew, 1e-5)
    rng, even = np.random.default_rng(0), np.outer(sizes, np.ones(delays.shape[1]) / delays.shape[1])
    # The problem is convex, so a cheaper routing anywhere would mean one nearby.
    for start in (best, even):
        for step in np.repeat([0, 0.01, 0.1, 1], 15):
            other = (1 - step) * start + step * sizes[:, None] * rng.dirichlet(
                np.full(delays.shape[1], 0.3), len(sizes)
            )
            if within_bounds(other, skew, 1e-12):
                assert (best * delays).sum() <= (other * delays).sum() + 1e-3


def test_least_cost_by_hand():
    # Each client may hold at most 70% of its own cluster, so 30 rows cross each way.
    assert LeastCost(skew=0.2).route(np.array([100, 100]), 1 - np.eye(2)).tolist() == [[70, 30], [30, 70]]


@pytest.mark.parametrize(
    "content",
    [
        b"0,1.5,2\n3,0,4\n",
        b"\xef\xbb\xbf0;1,5;2;\r\n\r\n3; 0;4;\r\n",
        "Delays\n\tC1\tC2\tC3\nB1\t0\t1.5\t2\nB2\t3\t0\t4\n".encode("utf-16"),
        b",0,1,2\n0,0,1.5,2\n1,3,0,4\n",
    ],
)
def test_a_delay_matrix_as_people_save_it(tmp_path, content):
    (tmp_path / "d.csv").write_bytes(content)
    assert read_delays(tmp_path / "d.csv", None, None).tolist() == [[0, 1.5, 2], [3, 0, 4]]


@pytest.mark.parametrize(
    ("text", "shape", "message"),
    [
        ("0,1\n-2,0", (None, None), "row 2, column 1 .* is '-2'"),
        ("0,,1\n2,0,1", (None, None), "row 1, column 2 .* is missing"),
        ("0,1,2\n2,0", (None, None), "row 2, column 3 .* is missing"),
        ("0,1\n2,nan", (None, None), "row 2, column 2 .* is 'nan'"),
        ("0,1\n2,slow", (None, None), "row 2, column 2 .* is 'slow'"),
        ("a,b,c\n0,1,\n2,0,", (None, None), "row 1, column 3 .* is missing"),
        ("b1,0,1\nb2,2,0\nTotal,2,1", (None, None), "line 3 is a summary"),
        ("0,1\n2,0", (3, 2), "row 3, column 1 is missing"),
        ("0,1,5\n2,0,5", (2, 2), "row 1, column 3 .* outside the 2 × 2"),
    ],
)
def test_a_bad_delay_is_refused_with_its_cell(tmp_path, text, shape, message):
    (tmp_path / "d.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_delays(tmp_path / "d.csv", *shape)


def test_pca_is_fitted_on_the_normal_training_rows():
    plain, reduced = prepared(train_on="normal"), prepared(train_on="normal", pca=0.7)
    assert not plain.y[plain.train].any()
    expected = PCA(0.7).fit(plain.x[plain.train].astype(float)).transform(plain.x)
    np.testing.assert_allclose(np.abs(reduced.x), np.abs(expected), atol=1e-4)


def test_the_routing_study_with_a_users_matrix_and_an_idle_client(workspace):
    Path("d.csv").write_text("0,5,9\n5,0,9\n")
    overrides = {"partition.delays": "d.csv", "partition.clients": 3}
    results = run("routing", overrides, only=["conventional", "cut_0"])
    table, saved = results.table(), predictions(results, "cut_0")
    assert table.at["conventional", "cost"] == 0 < table.at["cut_0", "cost"]
    assert table.at["conventional", "jsd"] > table.at["cut_0", "jsd"]
    assert list(results.table("client:C3").index) == ["cut_0"]
    assert table[["brier", "ece", "log_loss"]].isna().all(axis=None)
    scans = saved[flows().loc[saved["row"], "attack"].to_numpy() == "scan"]
    assert results.table("class:scan").loc["cut_0"].to_dict() == {
        "recall": (scans["predicted"] == "attack").mean(),
        "rows": 20,
    }
    assert pd.read_csv("out/thresholds.csv")["validation_false_alarm_rate"].max() <= 0.01
    scored = load_model("out/runs/cut_0/0").predict(flows().loc[saved["row"]])
    assert scored["predicted"].tolist() == saved["predicted"].tolist()
