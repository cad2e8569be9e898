"""Synthetic data in the layouts of Edge-IIoTset, the patient alerts and CIC-IDS-2017."""

from typing import Any

import numpy as np
import pandas as pd

from fedbench.core.arrays import Array
from fedbench.data.synthetic.clouds import Clouds

EDGE_HEADER = """
    frame.time ip.src_host ip.dst_host arp.dst.proto_ipv4 arp.opcode arp.hw.size arp.src.proto_ipv4
    icmp.checksum icmp.seq_le icmp.transmit_timestamp icmp.unused http.file_data http.content_length
    http.request.uri.query http.request.method http.referer http.request.full_uri http.request.version
    http.response http.tls_port tcp.ack tcp.ack_raw tcp.checksum tcp.connection.fin tcp.connection.rst
    tcp.connection.syn tcp.connection.synack tcp.dstport tcp.flags tcp.flags.ack tcp.len tcp.options
    tcp.payload tcp.seq tcp.srcport udp.port udp.stream udp.time_delta dns.qry.name dns.qry.name.len
    dns.qry.qu dns.qry.type dns.retransmission dns.retransmit_request dns.retransmit_request_in
    mqtt.conack.flags mqtt.conflag.cleansess mqtt.conflags mqtt.hdrflags mqtt.len mqtt.msg_decoded_as
    mqtt.msg mqtt.msgtype mqtt.proto_len mqtt.protoname mqtt.topic mqtt.topic_len mqtt.ver mbtcp.len
    mbtcp.trans_id mbtcp.unit_id
"""
CIC_HEADER = (
    " Destination Port, Flow Duration, Total Fwd Packets, Total Backward Packets,"
    "Total Length of Fwd Packets, Total Length of Bwd Packets, Fwd Packet Length Max,"
    " Fwd Packet Length Min, Fwd Packet Length Mean, Fwd Packet Length Std,Bwd Packet Length Max,"
    " Bwd Packet Length Min, Bwd Packet Length Mean, Bwd Packet Length Std,Flow Bytes/s, Flow Packets/s,"
    " Flow IAT Mean, Flow IAT Std, Flow IAT Max, Flow IAT Min,Fwd IAT Total, Fwd IAT Mean, Fwd IAT Std,"
    " Fwd IAT Max, Fwd IAT Min,Bwd IAT Total, Bwd IAT Mean, Bwd IAT Std, Bwd IAT Max, Bwd IAT Min,"
    "Fwd PSH Flags, Bwd PSH Flags, Fwd URG Flags, Bwd URG Flags, Fwd Header Length, Bwd Header Length,"
    "Fwd Packets/s, Bwd Packets/s, Min Packet Length, Max Packet Length, Packet Length Mean,"
    " Packet Length Std, Packet Length Variance,FIN Flag Count, SYN Flag Count, RST Flag Count,"
    " PSH Flag Count, ACK Flag Count, URG Flag Count, CWE Flag Count, ECE Flag Count, Down/Up Ratio,"
    " Average Packet Size, Avg Fwd Segment Size, Avg Bwd Segment Size, Fwd Header Length,"
    "Fwd Avg Bytes/Bulk, Fwd Avg Packets/Bulk, Fwd Avg Bulk Rate, Bwd Avg Bytes/Bulk,"
    " Bwd Avg Packets/Bulk,Bwd Avg Bulk Rate,Subflow Fwd Packets, Subflow Fwd Bytes,"
    " Subflow Bwd Packets, Subflow Bwd Bytes,Init_Win_bytes_forward, Init_Win_bytes_backward,"
    " act_data_pkt_fwd, min_seg_size_forward,Active Mean, Active Std, Active Max, Active Min,Idle Mean,"
    " Idle Std, Idle Max, Idle Min"
)


def edge(rng: np.random.Generator) -> dict[str, pd.DataFrame]:
    c = Clouds(rng, {"Backdoor": 400, "DDoS_TCP": 800, "Normal": 2000, "Password": 500, "XSS": 300})
    columns: dict[str, Any] = dict.fromkeys(EDGE_HEADER.split(), 0.0)
    columns |= {name: c.count(30) for name in ("tcp.ack", "tcp.len", "tcp.seq", "mqtt.len", "icmp.seq_le")}
    columns |= {name: [f"0x{value:08x}" for value in c.count(20)] for name in ("tcp.checksum", "tcp.flags")}
    columns |= {
        "frame.time": c.times(" %Y %H:%M:%S.%f "),
        "ip.src_host": c.address(),
        "ip.dst_host": c.address(),
        "tcp.srcport": c.port(),
        "http.request.method": c.category(["0", "0.0", "GET", "POST"]),
        "Attack_label": c.is_attack("Normal"),
        "Attack_type": c.labels,
    }
    return {"ML-EdgeIIoT-dataset.csv": pd.DataFrame(columns)}


def alerts(rng: np.random.Generator, rows: int = 3000) -> dict[str, pd.DataFrame]:
    """Alerts are thresholds on the vitals, as in the workbook."""
    pulse, oxygen = rng.integers(60, 120, rows), rng.integers(86, 101, rows)
    systolic, diastolic = rng.integers(100, 160, rows), rng.integers(60, 100, rows)
    temperature = rng.uniform(36, 37.6, rows).round(2)

    def alert(raised: Array, word: str) -> Array:
        return np.where(raised, word, "Normal")

    columns = {
        "Patient Number": np.arange(1, rows + 1),
        "Heart Rate (bpm)": pulse,
        "SpO2 Level (%)": oxygen,
        "Systolic Blood Pressure (mmHg)": systolic,
        "Diastolic Blood Pressure (mmHg)": diastolic,
        "Body Temperature (°C)": temperature,
        "Fall Detection": rng.choice(["Yes", "No"], rows),
        "Predicted Disease": rng.choice(["Normal", "Asthma", "Hypertension"], rows),
        "Data Accuracy (%)": rng.integers(85, 100, rows),
        "Heart Rate Alert": alert(pulse > 100, "High"),
        "SpO2 Level Alert": alert(oxygen < 90, "Low"),
        "Blood Pressure Alert": alert((systolic > 140) | (diastolic > 90), "High"),
        "Temperature Alert": alert((temperature < 36.1) | (temperature > 37.2), "Abnormal"),
    }
    return {"patients_data_with_alerts.csv": pd.DataFrame(columns)}


def cicids(rng: np.random.Generator) -> dict[str, pd.DataFrame]:
    """Day files with the real header: leading spaces, and one name twice. Some rates are not finite."""
    c = Clouds(rng, {"BENIGN": 4000, "DDoS": 400, "DoS Hulk": 500, "PortScan": 400, "Web Attack – XSS": 30})
    names = CIC_HEADER.split(",")
    columns: dict[str, Any] = {name: c.amount(50, digits=2) for name in names}
    columns |= {name: 0 for name in names if "Bulk" in name}
    columns[" Destination Port"] = c.category([80, 443, 53, 22])
    columns["Flow Bytes/s"][rng.choice(len(c), 10)] = [np.inf] * 7 + [np.nan] * 3
    frame = pd.DataFrame(columns | {" Label": c.labels})[[*names, " Label"]]
    late = rng.random(len(c)) < 0.5
    return {"Thursday-WorkingHours.csv": frame[~late], "Friday-WorkingHours.csv": frame[late]}
