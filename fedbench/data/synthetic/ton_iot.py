"""Synthetic data in the layouts of ToN_IoT."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from fedbench.data.synthetic.clouds import Clouds

FLOWS = {"backdoor": 500, "ddos": 1400, "dos": 900, "injection": 1100, "mitm": 100, "normal": 4500,
         "password": 1000, "ransomware": 250, "scanning": 1300, "xss": 700}  # fmt: skip


def network(rng: np.random.Generator) -> dict[str, pd.DataFrame]:
    c = Clouds(rng, FLOWS)
    flags = ["-", "F", "T"]
    columns = {
        "src_ip": c.address(),
        "src_port": c.port(),
        "dst_ip": c.address("10.0.1"),
        "dst_port": c.category([80, 443, 53, 22, 1883]),
        "proto": c.category(["tcp", "udp", "icmp"]),
        "service": c.category(["-", "http", "dns", "ssl", "ftp"]),
        "duration": c.amount(0.2),
        "src_bytes": c.count(200),
        "dst_bytes": c.count(600),
        "conn_state": c.category(["SF", "S0", "REJ", "OTH", "SH"]),
        "missed_bytes": c.count(0.1),
        "src_pkts": c.count(6),
        "src_ip_bytes": c.count(400),
        "dst_pkts": c.count(5),
        "dst_ip_bytes": c.count(800),
        "dns_query": c.category(["-", "broker.example", "time.example", "update.example"]),
        **{f"dns_{name}": c.category([0, 1, 3]) for name in ("qclass", "qtype", "rcode")},
        **{f"dns_{name}": c.category(flags) for name in ("AA", "RD", "RA", "rejected")},
        **{f"ssl_{name}": "-" for name in ("version", "cipher", "resumed", "established", "subject", "issuer")},
        "http_trans_depth": "-",
        "http_method": c.category(["-", "GET", "POST"]),
        "http_uri": "-",
        "http_version": "-",
        "http_request_body_len": c.count(0.3),
        "http_response_body_len": c.count(0.5),
        "http_status_code": c.category([0, 200, 404]),
        **{f"http_{name}": "-" for name in ("user_agent", "orig_mime_types", "resp_mime_types")},
        **{f"weird_{name}": "-" for name in ("name", "addl", "notice")},
        "label": c.is_attack("normal"),
        "type": c.labels,
    }
    frame = pd.DataFrame(columns)
    # Repeated flows give the strict protocol something to collapse.
    repeats = np.where(rng.random(len(frame)) < 0.1, 2, 1)
    return {"train_test_network.csv": frame.loc[frame.index.repeat(repeats)]}


ATTACKS = {"backdoor": 300, "ddos": 400, "injection": 400, "normal": 1500, "password": 300, "xss": 100}


def telemetry(rng: np.random.Generator) -> dict[str, pd.DataFrame]:
    registers = (
        "FC1_Read_Input_Register",
        "FC2_Read_Discrete_Value",
        "FC3_Read_Holding_Register",
        "FC4_Read_Coil",
    )
    devices: dict[str, Callable[[Clouds], dict[str, Any]]] = {
        "Fridge": lambda c: {
            "fridge_temperature": c.normal(7, 3, 1),
            "temp_condition": c.category(["high", "low "]),
        },
        "GPS_Tracker": lambda c: {"latitude": c.normal(40, 9), "longitude": c.normal(50, 9)},
        "Garage_Door": lambda c: {
            "door_state": c.category(["closed", "open"]),
            "sphone_signal": c.category(["0", "1", "false", "true"]),
        },
        "Modbus": lambda c: {name: c.count(9000) for name in registers},
        "Motion_Light": lambda c: {
            "motion_status": c.category([0, 1]),
            "light_status": c.category([" off", " on"]),
        },
        "Thermostat": lambda c: {
            "current_temperature": c.normal(28, 2),
            "thermostat_status": c.category([1, 0]),
        },
        "Weather": lambda c: {
            "temperature": c.normal(30, 8),
            "pressure": c.normal(),
            "humidity": c.normal(50, 9),
        },
    }
    files = {}
    for device, readings in devices.items():
        c = Clouds(rng, {name: count // 2 for name, count in ATTACKS.items()})
        when = {"date": c.times("%d-%b-%y"), "time": c.times(" %H:%M:%S ")}
        files[f"Train_Test_IoT_{device}.csv"] = _labelled(c, when | readings(c))
    return files


def linux(rng: np.random.Generator) -> dict[str, pd.DataFrame]:
    counters = {
        "disk": ("attack", ["RDDSK", "WRDSK", "WCANCL", "DSK"]),
        "memory": ("label", ["MINFLT", "MAJFLT", "VSTEXT", "VSIZE", "RSIZE", "VGROW", "RGROW", "MEM"]),
    }
    files = {}
    for part, (flag, names) in counters.items():
        c = Clouds(rng, ATTACKS)
        columns = {
            "PID": c.port(),
            **{name: c.count(40) for name in names},
            "CMD": c.category(["sshd", "cron"]),
        }
        files[f"Train_test_linux_{part}.csv"] = _labelled(c, columns, flag)
    return files


def windows(rng: np.random.Generator) -> dict[str, pd.DataFrame]:
    """The real file has about 130 counters. Only the first name here is known to be one of them."""
    c = Clouds(rng, {name: 2 * count for name, count in ATTACKS.items()})
    names = ["Processor_DPC_Rate", *(f"Counter_{i}" for i in range(1, 12))]
    return {"Train_Test_Windows_10.csv": _labelled(c, {name: c.amount(20) for name in names})}


def _labelled(c: Clouds, columns: dict[str, Any], flag: str = "label") -> pd.DataFrame:
    return pd.DataFrame(columns | {flag: c.is_attack("normal"), "type": c.labels})
