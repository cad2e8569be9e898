"""Synthetic data in the layouts of NF-BoT-IoT, KDD Cup 1999 and IoT-23."""

from typing import Any

import numpy as np
import pandas as pd

from fedbench.data.synthetic.clouds import Clouds

NETFLOW_COUNTS = """
    L7_PROTO IN_BYTES IN_PKTS OUT_BYTES OUT_PKTS TCP_FLAGS CLIENT_TCP_FLAGS SERVER_TCP_FLAGS
    FLOW_DURATION_MILLISECONDS DURATION_IN DURATION_OUT MIN_TTL MAX_TTL LONGEST_FLOW_PKT SHORTEST_FLOW_PKT
    MIN_IP_PKT_LEN MAX_IP_PKT_LEN SRC_TO_DST_SECOND_BYTES DST_TO_SRC_SECOND_BYTES RETRANSMITTED_IN_BYTES
    RETRANSMITTED_IN_PKTS RETRANSMITTED_OUT_BYTES RETRANSMITTED_OUT_PKTS SRC_TO_DST_AVG_THROUGHPUT
    DST_TO_SRC_AVG_THROUGHPUT NUM_PKTS_UP_TO_128_BYTES NUM_PKTS_128_TO_256_BYTES NUM_PKTS_256_TO_512_BYTES
    NUM_PKTS_512_TO_1024_BYTES NUM_PKTS_1024_TO_1514_BYTES TCP_WIN_MAX_IN TCP_WIN_MAX_OUT ICMP_TYPE ICMP_IPV4_TYPE
    DNS_QUERY_ID DNS_QUERY_TYPE DNS_TTL_ANSWER FTP_COMMAND_RET_CODE
"""


def netflow(rng: np.random.Generator) -> dict[str, pd.DataFrame]:
    c = Clouds(rng, {"Benign": 1500, "DDoS": 900, "DoS": 1000, "Reconnaissance": 500, "Theft": 100})
    columns = {
        "IPV4_SRC_ADDR": c.address(),
        "L4_SRC_PORT": c.port(),
        "IPV4_DST_ADDR": c.address("10.0.1"),
        "L4_DST_PORT": c.category([80, 443, 53, 22]),
        "PROTOCOL": c.category([6, 17, 1]),
        **{name: c.count(40) for name in NETFLOW_COUNTS.split()},
        "Label": c.is_attack("Benign"),
        "Attack": c.labels,
    }
    return {"NF-BoT-IoT-v2.csv": pd.DataFrame(columns)}


def kdd(rng: np.random.Generator) -> dict[str, str]:
    """No header, and every label ends in a full stop."""
    c = Clouds(rng, {"back.": 200, "neptune.": 800, "normal.": 1800, "satan.": 300, "smurf.": 900})
    columns = [
        c.count(2),
        c.category(["tcp", "icmp", "udp"]),
        c.category(["http", "ecr_i", "private", "smtp"]),
        c.category(["SF", "S0", "REJ"]),
        *(c.count(20) for _ in range(20)),
        *(c.normal(0.5, 0.2, 2).clip(0, 1) for _ in range(17)),
        c.labels,
    ]
    rows = pd.DataFrame(dict(enumerate(columns)))
    return {"kddcup.data": rows.to_csv(index=False, header=False, lineterminator="\n")}


def iot23(rng: np.random.Generator) -> dict[str, str]:
    """A Zeek log whose two labels are appended with spaces, not tabs. Benign rows have no detailed label."""
    c = Clouds(rng, {"-": 1500, "C&C": 900, "DDoS": 1200, "PartOfAHorizontalPortScan": 400})
    verdict = np.where(c.labels == "-", "Benign", "Malicious")
    fields: list[tuple[str, str, Any]] = [
        ("ts", "time", 1_578_268_800.5 + 5 * np.arange(len(c))),
        ("uid", "string", [f"C{number:x}" for number in rng.integers(1 << 60, size=len(c))]),
        ("id.orig_h", "addr", c.address()),
        ("id.orig_p", "port", c.port()),
        ("id.resp_h", "addr", c.address("10.0.1")),
        ("id.resp_p", "port", c.category([23, 80, 6667])),
        ("proto", "enum", c.category(["tcp", "udp"])),
        ("service", "string", c.category(["-", "irc", "dns"])),
        ("duration", "interval", c.amount(1)),
        *((name, "count", c.count(200)) for name in ("orig_bytes", "resp_bytes")),
        ("conn_state", "string", c.category(["S0", "OTH", "SF"])),
        *((name, "bool", "-") for name in ("local_orig", "local_resp")),
        ("missed_bytes", "count", 0),
        ("history", "string", c.category(["S", "D", "d", "ShAdDaf"])),
        *((name, "count", c.count(30)) for name in ("orig_pkts", "orig_ip_bytes", "resp_pkts", "resp_ip_bytes")),
        (
            "tunnel_parents   label   detailed-label",
            "set[string]   string   string",
            "-   " + verdict + "   " + c.labels,
        ),
    ]
    names, types, values = zip(*fields, strict=True)
    header = ["#separator \\x09", "#set_separator\t,", "#empty_field\t(empty)", "#unset_field\t-", "#path\tconn"]
    header += ["\t".join(["#fields", *names]), "\t".join(["#types", *types])]
    rows = pd.DataFrame(dict(enumerate(values))).to_csv(sep="\t", index=False, header=False, lineterminator="\n")
    return {"conn.log.labeled": "\n".join([*header, rows])}
