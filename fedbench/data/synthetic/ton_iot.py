"""Stand-ins in the layouts of ToN_IoT."""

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
        **{
            f"ssl_{name}": "-"
            for name in ("version", "cipher", "resumed", "established", "subject", "issuer")
        },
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
