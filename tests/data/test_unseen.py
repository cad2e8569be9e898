"""`data.unseen`, up to the prepared rows."""

import numpy as np
import pandas as pd
import pytest

from fedbench.core.errors import InputError
from fedbench.data.prepare import prepare
from fedbench.data.settings import Data
from fedbench.data.split import TEST
from fedbench.study.study import Study
from tests.tables import dataset, flows, prepared

FLOWS = flows({"normal": 200, "DoS Hulk": 60, "DoS slow": 40, "scan": 60}).assign(time=np.arange(360) + 1.7e9)


@pytest.mark.parametrize(
    "keys",
    [{}, {"task": "binary"}, {"split": "time", "time": "time"}, {"protocol": "federated"}, {"train_on": "normal"}],
)
def test_only_the_attacks_training_and_validation_rows_go(keys):
    usual, without = prepared(FLOWS, **keys).meta, prepared(FLOWS, unseen="dos*", **keys).meta
    stays = ~FLOWS["attack"].loc[usual.index].str.startswith("DoS") | (usual["part"] == TEST)
    assert not stays.all()
    pd.testing.assert_series_equal(without["part"], usual["part"][stays])


@pytest.mark.parametrize("keys", [{}, {"protocol": "published"}])
def test_the_encoder_learns_nothing_of_them(keys):
    changed, scans = FLOWS.drop(columns="time"), FLOWS["attack"] == "scan"
    changed.loc[scans, "size"] *= 1000
    changed.loc[scans & (changed["rate"] > 0), "proto"] = "icmp"
    one, other = (prepared(frame, unseen=["scan"], **keys) for frame in (FLOWS.drop(columns="time"), changed))
    assert one.encoder == other.encoder
    assert np.array_equal(one.x[: one.test.start], other.x[: other.test.start])
    assert prepared(changed, **keys).encoder != other.encoder


def test_a_row_that_equals_an_unseen_one_stays_under_its_own_label():
    frame = pd.concat([FLOWS, FLOWS[FLOWS["attack"] == "scan"].assign(attack="probe")], ignore_index=True)
    meta = prepared(frame, unseen=["scan"]).meta
    assert (meta["label"] == "probe").sum() == 60
    assert meta["part"][meta["duplicate_group"].isin(meta["duplicate_group"][meta["unseen"]])].eq(TEST).all()


def test_a_test_file_keeps_all_its_rows_and_may_alone_have_the_attack(tmp_path):
    flows({"normal": 20, "scan": 10, "worm": 5}, seed=1).to_csv(tmp_path / "test.csv", index=False)
    data = prepared(FLOWS.drop(columns="time"), task="binary", test=tmp_path / "test.csv", unseen=["scan", "worm"])
    assert data.meta["label"][data.meta["unseen"]].astype(str).value_counts().to_dict() == {"scan": 10, "worm": 5}


def test_an_attack_without_test_rows_is_said():
    frame = FLOWS.assign(time=FLOWS["time"] - 1000 * (FLOWS["attack"] == "scan"))
    notes = prepared(frame, split="time", time="time", unseen=["scan"]).card.notes
    assert "data.unseen keeps 60 rows of 'scan' out of training and validation." in notes
    assert "This split has no test rows of 'scan' to catch." in notes


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"unseen": "scam"}, "fits no class in the column 'attack'. Did you mean 'scan'"),
        ({"unseen": ["each"]}, "fits no class"),
        ({"unseen": "NORMAL", "task": "binary"}, "fits the normal class 'normal'"),
        ({"unseen": "*"}, "write data.unseen=each"),
        ({"unseen": ["dos*", "scan"]}, "no attack is left in the training rows"),
        ({"unseen": "scan", "classes": {"normal": "quiet"}}, "needs the normal class"),
    ],
)
def test_what_cannot_be_kept_out_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        prepare(dataset(FLOWS, **keys), Data(**keys), 0)


def test_the_keys_forms():
    forms = {"each": "each", "[each]": ("each",), "7": ("7",), "[dos,scan]": ("dos", "scan"), "null": ()}
    for text, value in forms.items():
        assert Study.load({}, [f"data.unseen={text}"]).variants["default"].data.unseen == value
    with pytest.raises(InputError, match="must list attacks"):
        Study.load({}, ["data.unseen.dos=1"])
    with pytest.raises(InputError, match="no kind to keep out"):
        Study.load("calibration", ["data.unseen=dos"])
