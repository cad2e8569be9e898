import json

import numpy as np
import pandas as pd
import pytest

from fedbench.core.errors import InputError
from fedbench.data.audit import audit
from fedbench.data.settings import Data
from fedbench.data.sources import Located
from tests.tables import dataset, flows

RNG = np.random.default_rng(0)


def test_unknown_columns_get_sound_defaults():
    frame = flows()
    n, attack = len(frame), frame["attack"] != "normal"
    dropped = {
        "peer": ("address", [f"10.1.{i % 7}.{i % 5}" for i in range(n)]),
        "SRCMAC": ("address", RNG.choice(["aa:bb:cc:00:11:22", "aa:bb:cc:00:11:23"], n)),
        "id.resp_p": ("port", RNG.integers(1, 999, n)),
        "L4_DST_PORT": ("port", RNG.integers(1, 999, n)),
        "when": ("time", pd.date_range("2024-01-01", periods=n, freq="min").astype(str)),
        "first_seen": ("time", RNG.integers(1.6e12, 1.7e12, n)),
        "seq": ("row number", np.arange(n) + 5),
        "Flow ID": ("identifier", RNG.integers(1, 9999, n)),
        "comment": ("free text", [f"note {i} on this" for i in range(n)]),
        "bad": ("restates the label", attack.astype(int)),
        "family": ("restates the label", frame["attack"].map({"normal": "x", "dos": "y", "scan": "z"})),
        "subtype": ("restates the label", frame["attack"] + RNG.choice(["-a", "-b"], n)),
    }
    kept = {name: RNG.integers(0, 50, n) for name in ("src_ip_bytes", "ct_src_dport_ltm", "Idle Time", "transport")}
    kept["strength"] = attack + RNG.random(n) / 2  # a measurement that separates the classes is no restatement
    frame = frame.assign(**{name: values for name, (_, values) in dropped.items()}, **kept)
    assert dataset(frame).card.dropped == {name: why for name, (why, _) in dropped.items()}
    assert {"peer", "bad"} <= set(dataset(frame, keep=["PEER", "bad"]).frame)
    assert any(warning.startswith("'strength' alone") for warning in dataset(frame).card.warnings)


@pytest.mark.parametrize(
    ("labels", "normal", "expected"),
    [
        (["DoS", "BENIGN"], (), ["BENIGN"]),
        (["smurf.", "normal."], (), ["normal."]),
        ([1, 0], (), ["0"]),
        ([True, False], ("false",), ["0"]),
        (["scan", "mqtt", "bulb"], ("MQTT", "bulb"), ["bulb", "mqtt"]),
        (["dos", "normal", "BENIGN"], (), ["BENIGN", "normal"]),
        ([True, False], False, ["0"]),
        (["a", "b"], (), []),
    ],
)
def test_the_normal_class(labels, normal, expected):
    classes = dataset(flows().assign(attack=RNG.choice(labels, 700)), normal=normal).classes
    assert list(classes.names[: classes.normal]) == expected


def test_repetition_by_hand():
    rows = [(1, "a", "normal")] * 3 + [(1, "b", "dos"), (2, "c", "dos"), (2, "d", "dos"), (3, "e", "normal")]
    found = audit(Located(pd.DataFrame(rows, columns=["v", "uid", "attack"]), "rows"), Data(label="attack"))
    expected = {"rows": 7, "duplicate_rows": 2, "repeated_rows": 3, "conflicting_rows": 4, "accuracy_ceiling": 6 / 7}
    assert {key: found[key] for key in expected} == expected


def test_the_command_finds_a_leaking_column_and_a_leaking_spelling(cli):
    frame = flows()
    attack = frame["attack"] != "normal"
    frame["host"] = np.where(attack, "10.0.0.6", RNG.choice(["10.0.0.1", "10.0.0.2"], 700))
    frame["proto"] = RNG.choice(["tcp", "udp"], 700) + np.where(attack, " ", "")
    frame.to_csv("flows.csv", index=False)
    found = json.loads(cli("audit", "flows.csv", "--label", "attack", "--json").out)
    assert found["classes"] == {"normal": 400, "dos": 200, "scan": 100}
    assert (found["leaks"], found["dropped"]) == ({"host": 1, "proto": 1}, {"host": "address"})
    assert "How values are spelled in 'proto'" in cli("audit", "flows.csv", "--label", "attack").out


@pytest.mark.parametrize(
    ("path", "label", "leaks"),
    [
        ("ton_iot_network", None, {"src_ip", "label"}),
        ("ton_iot_telemetry/Train_Test_IoT_Fridge.csv", None, {"date", "time", "temp_condition", "label"}),
        ("ton_iot_telemetry/Train_Test_IoT_Garage_Door.csv", None, {"date", "time", "sphone_signal", "label"}),
        ("wustl_ehms", "Attack Category", {"SrcMac", "Label"}),
    ],
)
def test_the_known_leaks_are_found(real_data, path, label, leaks):
    assert leaks <= set(audit(Located(real_data / path, path), Data(label=label))["leaks"])


def test_public_layouts_keep_their_measurements_and_lose_their_giveaways():
    kept = ["N_IN_Conn_P_SrcIP", "TnBPSrcIP", "TnP_PDstIP", "TnP_Per_Dport", "AR_P_Proto_P_Sport", "is_sm_ips_ports"]
    dropped = ["seq", "difficulty_level", "Dataset", "DNS_QUERY_ID", "dsport"]
    frame = flows().assign(**{name: RNG.integers(0, 40, 700) for name in kept + dropped})
    frame["7"] = RNG.integers(1.42e9, 1.43e9, 700)
    frame["type"] = frame["attack"].factorize()[0]
    frame.loc[0, "type"] = (frame.loc[0, "type"] + 1) % 3  # one slip does not make it a feature
    assert list(dataset(frame).card.dropped) == [*dropped, "7", "type"]


def test_blank_labels_can_be_the_normal_class():
    frame = flows().replace({"attack": {"normal": None}})
    with pytest.raises(InputError, match=r"400 rows have no value.*--normal '\(missing\)'"):
        dataset(frame)
    assert dataset(frame, normal="(missing)").card.classes_before == {"(missing)": 400, "dos": 200, "scan": 100}
