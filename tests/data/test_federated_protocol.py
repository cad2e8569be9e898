"""`data.protocol=federated`: an encoder from sums alone, and real sites that split and judge their own rows."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.preprocessing import StandardScaler

from fedbench import Study, load_model
from fedbench.core.errors import InputError
from fedbench.data.encoding import fit_encoder
from fedbench.data.hashing import code_of
from fedbench.data.load import load_dataset
from fedbench.data.prepare import prepare
from fedbench.data.schema import columns_of
from fedbench.data.settings import Data
from fedbench.data.sources import Origin
from fedbench.data.summed import ColumnSums, encoder_from_sums
from fedbench.data.votes import UNCHECKED
from fedbench.federation import preparation
from fedbench.federation.link import SiteInfo
from fedbench.federation.masking import Masking
from fedbench.federation.secure_link import SecureLink
from fedbench.simulation.clock import Clock
from fedbench.simulation.link import SimulatedLink
from fedbench.simulation.participation import Participation
from fedbench.simulation.preparation import fit_for
from tests.tables import dataset, flows, predictions, run

FEDERATED = Data(protocol="federated", label="attack")
MARKER = "ward-7.clinic.example"


def over_masks(frames, data=FEDERATED):
    columns = columns_of(frames[0])
    answers = [Masking().around(partial(preparation.answer, ColumnSums(f, columns, data).answer)) for f in frames]
    link = SimulatedLink([SiteInfo(str(k), 1) for k in range(len(frames))], answers, Clock(), Participation(), 0)
    return encoder_from_sums(columns, data, partial(preparation.total, SecureLink(link)))


def by_sites(frame, **keys):
    data = Data(protocol="federated", label="attack", **keys)
    return prepare(load_dataset(frame, data, None, Origin("site")), data, 0, fit=fit_for(data, fixed=False))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.integers(-250, 250), st.sampled_from(["median", "mean", "zero"]), st.booleans())
def test_scalers_equal_scikit_learns_at_any_magnitude_whoever_holds_the_rows(seed, exponent, fill, log):
    rng, data = np.random.default_rng(seed), Data(protocol="federated", fill=fill, log=log)
    values = np.where(np.arange(60) < 11, np.nan, rng.normal(0.5, size=60)) * 10.0**exponent
    frame = pd.DataFrame(
        {"x": values, "constant": np.where(np.isnan(values) & (fill != "zero"), np.nan, 7.1), "empty": np.nan}
    )
    encoder, dropped = over_masks([frame[:5], frame[5:30], frame[30:]], data)
    assert (encoder, dropped) == over_masks([frame[:0], frame[::2], frame[1::2]], data)
    assert set(dropped) == {"constant", "empty"}
    values = np.sign(values) * np.log1p(np.abs(values)) if log else values
    values = values / np.nanmax(np.abs(values))
    filled = np.nan_to_num(values, nan={"median": np.nanmedian(values), "mean": np.nan, "zero": 0}[fill])
    expected = StandardScaler().fit_transform(filled[:, None])
    np.testing.assert_allclose(encoder.transform(frame), np.nan_to_num(expected), atol=1e-4)


@pytest.mark.parametrize("log", [True, False])
@pytest.mark.parametrize(("middle", "spread"), [(1e9, 30), (1.7e9, 1000), (47.6, 1e-4), (-2e7, 30)])
def test_a_narrow_column_far_from_zero_is_scaled_as_pooled_rows_are(middle, spread, log):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": np.where(np.arange(300) < 99, np.nan, rng.normal(middle, spread, 300))})
    pooled, _ = fit_encoder(frame, np.arange(300), np.zeros(300, int), Data(log=log))
    summed, _ = over_masks([frame[:100], frame[100:120], frame[120:]], Data(protocol="federated", log=log))
    np.testing.assert_allclose(summed.transform(frame), pooled.transform(frame), atol=0.01)


@pytest.mark.parametrize("median", [0.0, np.finfo(float).max, np.finfo(float).min])
def test_a_median_at_zero_or_at_the_largest_float_is_found(median):
    frame = pd.DataFrame({"x": [median, median, median, 3.0, np.nan]})
    encoder, _ = over_masks([frame[:1], frame[1:2], frame[2:]], Data(protocol="federated", log=False))
    assert encoder.features[0].fill == pytest.approx(median, rel=1e-6, abs=0)


def test_the_features_are_the_strict_protocols_under_other_names():
    rng = np.random.default_rng(0)
    host = rng.choice([MARKER, "b", "rare", None], 3000, p=[0.6, 0.2995, 0.0005, 0.1])
    depth = rng.choice([1, 2, np.nan], 3000, p=[0.02, 0.005, 0.975])
    table = dataset(flows({"normal": 2000, "dos": 1000}).assign(host=host, depth=depth))
    strict, federated = prepare(table, Data(), 0), prepare(table, FEDERATED, 0, fit=fit_for(FEDERATED, fixed=False))
    np.testing.assert_allclose(federated.x, strict.x, atol=1e-3)
    assert federated.encoder.shares == strict.encoder.shares
    assert federated.encoder.names[1] == f"host=#{code_of(MARKER)}"


def test_codes_stay_what_stored_models_have():
    assert [code_of(text) for text in ("", "tcp", "норма")] == [0, 1554, 942]


@pytest.mark.parametrize("variant", ["fedavg_skewed", "trees_skewed"])
def test_no_categorys_text_is_in_any_message_or_model(variant, workspace, monkeypatch):
    crossed, ask = [], SimulatedLink._works

    def recorded(link, requests):
        works, sizes = ask(link, requests)
        crossed.extend(request for _, request in requests)
        return [lambda work=work: crossed.append(work()) or crossed[-1] for work in works], sizes

    monkeypatch.setattr(SimulatedLink, "_works", recorded)
    frame = flows().replace({"udp": MARKER})
    results = run(overrides={"data.protocol": "federated"}, only=variant, data=frame, fresh=True)
    assert {"column counts", "column moments", "score"} <= {getattr(message, "task", "") for message in crossed}
    files = [path.read_bytes() for path in results.folder.rglob("*") if path.is_file()]
    for content in [*(message.encode() for message in crossed), *files]:
        assert not any(MARKER.encode(charset) in content for charset in ("utf-8", "utf-32-le"))
    scored = load_model(results.folder / f"runs/{variant}/0").predict(frame.replace({MARKER: MARKER.upper()}))
    stored = predictions(results, variant).set_index("row")
    np.testing.assert_allclose(scored.set_index("row").loc[stored.index, "p_dos"], stored["p_dos"], atol=1e-5)


@pytest.mark.parametrize("split", ["random", "time"])
def test_a_real_site_splits_and_collapses_its_rows_as_if_it_were_alone(split):
    north = pd.concat([flows(), flows()[:50]]).assign(site="north", time=np.arange(750) * 7)
    keys = {"split": split, "time": "time"}
    together = by_sites(pd.concat([flows()[::2].assign(site="east", time=1), north], ignore_index=True), **keys).meta
    alone, own = by_sites(north.reset_index(drop=True), **keys).meta, together[together["site"] == "north"]
    assert len(own) == 700 and len(together) == 1050
    assert own["part"].set_axis(own.index - 350).equals(alone["part"])


def test_one_site_can_veto_an_identifier_and_any_can_clear_a_suspected_label():
    north, south = flows({"normal": 99, "dos": 99}), flows({"scan": 99, "dos": 99}, seed=1)
    north = north.assign(site="north", peer="10.0.0.1", flag=north["attack"] == "dos")
    south = south.assign(site="south", peer=np.resize(["a", "b", "c"], 198), flag=True)
    north["proto"] = np.where(north["attack"] == "dos", "udp", "tcp")  # by chance, at a site with two classes
    dropped = by_sites(pd.concat([north, south], ignore_index=True)).card.dropped
    assert dropped == {"site": "names the clients", "peer": "address", "flag": "restates the label"}


def test_a_site_too_small_to_judge_clears_no_finer_label():
    frame = pd.concat([flows().assign(site="north"), flows(seed=1)[::30].assign(site="south")], ignore_index=True)
    frame["subtype"] = frame["attack"] + np.resize(["-a", "-b", "-c"], len(frame))
    frame["f0"], frame["f1"] = (frame["attack"] == "dos") * 1, (frame["attack"] == "scan") * 1
    assert set(by_sites(frame).card.dropped) == {"site", "subtype", "f0", "f1"}


def test_a_site_without_normal_rows_clears_no_finer_one_hot_label():
    honeypot = flows({"scan": 99, "dos": 99}, seed=1).assign(site="south")
    frame = pd.concat([flows().assign(site="north"), honeypot], ignore_index=True)
    for k, (name, half) in enumerate([("dos", 0), ("dos", 1), ("scan", 0), ("scan", 1)]):
        frame[f"f{k}"] = ((frame["attack"] == name) & (frame.index % 2 == half)) * 1
    assert set(by_sites(frame).card.dropped) == {"site", "f0", "f1", "f2", "f3"}


def test_the_one_hot_flags_that_only_a_site_without_normal_rows_sets_are_named():
    honeypot = flows({"scan": 99, "ping": 50, "worm": 50}, seed=1).assign(site="south")
    frame = pd.concat([flows().assign(site="north"), honeypot], ignore_index=True)
    for k, name in enumerate(["dos", "scan", "ping", "worm"]):
        frame[f"f{k}"] = (frame["attack"] == name) * 1
    frame["attack"] = frame["attack"].where(frame["attack"] == "normal", "bad")
    card = by_sites(frame).card
    assert set(card.dropped) == {"site", "f0", "f1"}
    assert any("more of it: f2, f3." in warning for warning in card.warnings)
    assert not any("one-hot" in warning for warning in by_sites(frame.drop(columns=["f0", "f1"])).card.warnings)


def test_a_lone_flag_that_another_site_clears_is_used_with_a_warning():
    south = flows({"normal": 99, "dos": 99}, seed=1).assign(site="south")
    frame = pd.concat([flows().assign(site="north"), south], ignore_index=True)
    card = by_sites(frame.assign(syn=(frame["attack"] == "dos") * 1)).card
    assert set(card.dropped) == {"site"}
    assert any("'syn' gives the label away at south" in warning for warning in card.warnings)


def test_a_measurement_named_like_a_label_stays_at_small_sites():
    frame = pd.concat([flows().assign(site="north"), flows(seed=1).assign(site="south")], ignore_index=True)
    frame["target_latency"] = np.random.default_rng(0).normal(10, 2, len(frame))
    frame.loc[0, "target_latency"] = np.inf
    with warnings.catch_warnings(action="error"):
        assert set(by_sites(frame).card.dropped) == {"site"}


def test_a_column_named_like_a_label_goes_if_no_site_can_check_it():
    office, honeypot = flows({"normal": 99}).assign(site="a"), flows({"scan": 99, "dos": 99}, seed=1).assign(site="b")
    frame = pd.concat([office.assign(label=0), honeypot.assign(label=1)], ignore_index=True)
    frame["category"] = np.resize(["x", "y"], len(frame))  # the honeypot clears this one
    assert by_sites(frame).card.dropped == {"site": "names the clients", "label": UNCHECKED}
    assert "label" not in by_sites(frame, keep=["Label"]).card.dropped
    blank = flows(seed=2).assign(site="c", label=np.nan, category="x")
    assert "label" in by_sites(pd.concat([frame, blank], ignore_index=True)).card.dropped
    unrelated = blank.assign(label=np.arange(len(blank)) % 2)
    assert "label" not in by_sites(pd.concat([frame, unrelated], ignore_index=True)).card.dropped


@pytest.mark.parametrize("key", ["scaling=min_max", "encoding=ordinal", "pca=0.9", "best_features=3"])
def test_what_sums_cannot_give_is_refused(key):
    with pytest.raises(InputError, match=f"data.{key} needs the rows in one place.* Set data"):
        Study.load("compare", ["data.protocol=federated", f"data.{key}"])
