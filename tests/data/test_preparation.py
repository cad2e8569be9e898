import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from fedbench.core.errors import InputError
from fedbench.data.encoding import Encoder
from fedbench.data.load import load_dataset
from fedbench.data.reading import read_table
from fedbench.data.settings import Data
from fedbench.data.split import stratified_split
from tests.tables import dataset, flows, prepared


def test_the_split_is_70_10_20_in_every_class():
    data = prepared()
    assert pd.crosstab(data.meta["label"], data.meta["part"]).to_numpy().tolist() == [
        [280, 40, 80],
        [140, 20, 40],
        [70, 10, 20],
    ]


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 30)), min_size=1, max_size=200), st.integers(0, 99))
def test_duplicates_never_straddle_the_split(rows, seed):
    strata, duplicate_group = np.array(rows).T
    part = stratified_split(strata, duplicate_group, np.random.default_rng(seed))
    assert pd.Series(part).groupby(duplicate_group).nunique().max() == 1


def test_strict_collapses_duplicates_and_ties_conflicting_labels():
    frame = flows()
    conflicting = frame.iloc[:100].assign(attack="other")
    data = prepared(pd.concat([frame, frame.iloc[:50], conflicting], ignore_index=True))
    part = data.meta["part"].sort_index()
    assert part.index.tolist() == [*range(700), *range(750, 850)]
    assert part.loc[:99].tolist() == part.loc[750:].tolist()
    assert "Collapsed 50 duplicate rows, leaving 800." in data.card.notes


def test_duplicates_stay_where_repetition_is_the_signal():
    rng = np.random.default_rng(0)
    door = pd.DataFrame({"state": rng.choice(["open", "shut"], 500), "attack": rng.choice(["normal", "dos"], 500)})
    data = prepared(door)
    assert len(data.x) == 500
    assert "repetition is the signal" in data.card.notes[0]


def test_strict_scaling_is_fitted_on_training_rows():
    frame = flows()
    data = prepared(frame)
    raw = frame.loc[data.meta.index, ["rate", "size"]].to_numpy()
    logged = np.sign(raw) * np.log1p(np.abs(raw))
    columns = [data.encoder.names.index(name) for name in ("rate", "size")]
    expected = StandardScaler().fit(logged[data.train]).transform(logged)
    np.testing.assert_allclose(data.x[:, columns], expected, atol=1e-6)


def test_published_keeps_ports_and_drops_the_later_correlated_column():
    frame = flows()
    frame = frame.assign(copy=frame["rate"] * -2, flat=1, src_port=frame.index % 97 * 7, src_ip="10.0.0.1")
    data = prepared(frame, protocol="published")
    assert data.encoder.names == ["size", "rate", "noise", "proto", "src_port"]
    assert data.card.dropped == {
        "src_ip": "address",
        "flat": "constant in training rows",
        "copy": "correlated with rate",
    }
    raw = frame.loc[data.meta.index, ["size"]].to_numpy()
    np.testing.assert_allclose(data.x[:, :1], MinMaxScaler().fit(raw[data.train]).transform(raw), atol=1e-6)


def test_held_out_values_change_no_fitted_value():
    frame = flows()
    first = prepared(frame)
    frame.loc[first.meta.index[first.train.stop :], ["size", "proto"]] = [1e9, "sctp"]
    assert prepared(frame).encoder == first.encoder


def test_only_the_commonest_categories_get_a_column():
    frame = flows().assign(service=[f"s{min(i % 40, 25)}" for i in range(700)])
    names = [name for name in prepared(frame).encoder.names if name.startswith("service")]
    assert (len(names), names[0], names[-1]) == (17, "service=s25", "service=(other)")


def test_missing_and_infinite_values_take_the_training_median():
    frame = flows()
    data = prepared(frame)
    median = frame.loc[data.meta.index[data.train], "rate"].median()
    rows = frame.iloc[[0] * 4].assign(rate=[median, np.nan, np.inf, -np.inf])
    x = Encoder.model_validate_json(data.encoder.model_dump_json()).transform(read_table(rows).frame)
    np.testing.assert_allclose(x, x[[0] * 4], atol=1e-5)


def test_classes_too_rare_to_split_are_named():
    data = prepared(flows({"normal": 50, "dos": 50, "once": 1, "twice": 2}))
    assert data.card.notes == [
        "The class 'once' is too rare to split (1 row): it has no validation or test rows.",
        "The class 'twice' is too rare to split (2 rows): it has no validation rows.",
    ]


def test_unlabelled_rows_are_counted_and_row_numbers_stay():
    frame = flows()
    frame.loc[[0, 5], "attack"] = None
    data = dataset(frame)
    assert data.frame.index[:5].tolist() == [1, 2, 3, 4, 6]
    assert "Left out 2 rows with no value in 'attack'." in data.card.notes


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"label": "atack"}, "Did you mean 'attack'"),
        ({"label": None}, "--label"),
        ({"label": "size"}, "limit is 200 classes"),
        ({"normal": "nromal"}, "Did you mean 'normal'"),
        ({"drop": ["size", "rate", "noise", "proto"]}, "No column is left"),
        ({"drop": ["sise"]}, "data.drop names the column 'sise'"),
    ],
)
def test_mistakes_name_their_cause(settings, message):
    with pytest.raises(InputError, match=message):
        dataset(flows(), **settings)


def test_the_synthetic_data_has_the_real_header(real_data, tmp_path):
    load_dataset(None, Data(), tmp_path)
    name = "ton_iot_network/train_test_network.csv"
    assert list(pd.read_csv(tmp_path / name, nrows=0)) == list(pd.read_csv(real_data / name, nrows=0))


def test_strict_on_real_ton_iot(real_data, tmp_path):
    card = load_dataset(real_data, Data(), tmp_path).card
    assert (card.rows_read, sum(card.classes_after.values())) == (211_043, 93_925)
    assert card.classes_after["ransomware"] == 260
    assert set(card.dropped) == {"src_ip", "dst_ip", "src_port", "dst_port", "label"}
