"""Known data sets, as data: how to recognise a header, and what its columns mean."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import pandas as pd

from fedbench.core.errors import InputError, suggest
from fedbench.data.reading import as_text, fold


@dataclass(frozen=True)
class Layout:
    name: str  # also its folder under a data root
    title: str
    origin: str
    licence: str  # second-hand: users check with the publisher
    signatures: tuple[tuple[str, ...], ...]  # a header that has all the columns of one of these is this layout
    label: str
    alerts: tuple[str, ...] = ()  # if given, a row is normal only where all these columns say so
    restating: tuple[str, ...] = ()  # other forms of the label
    unused: tuple[str, ...] = ()  # columns that its users leave out, beyond the identifiers
    blank_is_normal: bool = False  # normal rows have no label, and the first restating column names their class
    # For files without a header, whose signature is all their columns' numbers: what some columns may hold.
    values: Mapping[str, set[str]] = field(default_factory=dict)
    clock: str | None = None  # a column that holds a time of day in every row whose cells are in place
    official_digest: str | None = None  # SHA-256 of its publisher's file
    layout_only: bool = False  # no rows to train on were at hand to check the reader with


TON_IOT = "N. Moustafa, UNSW Canberra: research.unsw.edu.au/projects/toniot-datasets", "free for academic use"
DEVICES = ("fridge_temperature", "latitude", "door_state", "FC1_Read_Input_Register", "motion_status",
           "thermostat_status", "humidity")  # fmt: skip
EDGE_UNUSED = ("frame.time", "ip.src_host", "ip.dst_host", "arp.src.proto_ipv4", "arp.dst.proto_ipv4",
               "http.file_data", "http.request.full_uri", "icmp.transmit_timestamp", "http.request.uri.query",
               "tcp.options", "tcp.payload", "tcp.srcport", "tcp.dstport", "udp.port", "mqtt.msg")  # fmt: skip
KDD_FLAGS = {"sf", "s0", "s1", "s2", "s3", "rej", "rsto", "rstos0", "rstr", "sh", "oth"}
ALERTS = ("Heart Rate Alert", "SpO2 Level Alert", "Blood Pressure Alert", "Temperature Alert")

KNOWN = [
    Layout(
        "ton_iot_network",
        "ToN_IoT network flows",
        *TON_IOT,
        signatures=(("conn_state", "src_ip_bytes", "dns_qclass", "weird_notice"),),
        label="type",
        restating=("label",),
        official_digest="26ddc513552de36de6428b2e578efaed2b57504c716dfba847cc0109a64e1974",
    ),
    Layout(
        "ton_iot_telemetry",
        "ToN_IoT device telemetry",
        *TON_IOT,
        signatures=tuple(("date", "time", "label", "type", column) for column in DEVICES),
        label="type",
        restating=("label",),
    ),
    Layout(
        "ton_iot_linux",
        "ToN_IoT Linux counters",
        *TON_IOT,
        signatures=tuple(("PID", "CMD", "type", column) for column in ("RDDSK", "MINFLT", "TRUN")),
        label="type",
        restating=("label", "attack"),
    ),
    Layout(
        "ton_iot_windows",
        "ToN_IoT Windows counters",
        *TON_IOT,
        signatures=(("Processor_DPC_Rate", "type"), ("Processor(_Total) DPC Rate", "type")),
        label="type",
        restating=("label",),
        layout_only=True,
    ),
    Layout(
        "edge_iiotset",
        "Edge-IIoTset",
        "M. A. Ferrag et al., on IEEE DataPort and Kaggle: ML-EdgeIIoT-dataset.csv",
        "see its publisher's page",
        signatures=(("Attack_type", "mqtt.conflags", "mbtcp.len"),),
        label="Attack_type",
        restating=("Attack_label",),
        unused=EDGE_UNUSED,
        clock="frame.time",
        official_digest="53101fad091af20bee815860962a5016b802ee45d456a141042f6183094c3c1a",
        layout_only=True,
    ),
    Layout(
        "iomt_alerts",
        "Patient vitals and alerts (itself simulated)",
        "Kaggle: prokashbarmancu/iomt-alert",
        "none stated",
        signatures=(ALERTS,),
        label="any alert",
        alerts=ALERTS,
        unused=("Fall Detection", "Predicted Disease", "Data Accuracy (%)"),
    ),
    Layout(
        "cicids2017",
        "CIC-IDS-2017",
        "I. Sharafaldin et al., University of New Brunswick: unb.ca/cic/datasets/ids-2017.html",
        "cite its paper",
        signatures=(("Flow Duration", "Fwd Header Length", "Init_Win_bytes_forward", "Label"),),
        label="Label",
        unused=("Fwd Header Length.1",),
    ),
    Layout(
        "nf_bot_iot",
        "NF-BoT-IoT, or another NetFlow set of its family",
        "M. Sarhan et al., University of Queensland: NF-BoT-IoT-v2",
        "see its publisher's page",
        signatures=(("L7_PROTO", "IN_BYTES", "OUT_PKTS", "FLOW_DURATION_MILLISECONDS", "Attack"),),
        label="Attack",
        restating=("Label",),
    ),
    Layout(
        "kdd99",
        "KDD Cup 1999",
        "The UCI KDD Archive: kddcup.data_10_percent.gz",
        "see its publisher's page",
        signatures=(tuple(map(str, range(42))),),
        label="41",
        values={"1": {"tcp", "udp", "icmp"}, "3": KDD_FLAGS},
    ),
    Layout(
        "iot23",
        "IoT-23",
        "S. Garcia et al., Stratosphere Laboratory: a capture's conn.log.labeled",
        "see its publisher's page",
        signatures=(("conn_state", "orig_pkts", "label", "detailed-label"),),
        label="detailed-label",
        restating=("label",),
        blank_is_normal=True,
    ),
]
LAYOUTS = {layout.name: layout for layout in KNOWN}


def layout_named(name: str) -> Layout:
    if name not in LAYOUTS:
        raise InputError(f"Unknown data set '{name}'. {suggest(name, LAYOUTS)}")
    return LAYOUTS[name]


def recognise(columns: Iterable[str]) -> Layout | None:
    """The layout of a header."""
    names = {fold(column) for column in columns}
    named = [layout for layout in KNOWN if not layout.values]
    return next((x for x in named for each in x.signatures if names.issuperset(map(fold, each))), None)


def layout_of(frame: pd.DataFrame) -> Layout | None:
    """The layout of a table: by its header, or else by its width and its values."""
    for layout in KNOWN:
        if layout.values and tuple(frame.columns) in layout.signatures:
            found = {name: set(map(fold, as_text(frame[name]).categories)) for name in layout.values}
            if all(found[name] and found[name] <= allowed for name, allowed in layout.values.items()):
                return layout
    return recognise(frame.columns)
