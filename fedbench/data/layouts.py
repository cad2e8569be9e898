"""Known data sets, as data: how to recognise a header, and what its columns mean."""

from collections.abc import Iterable
from dataclasses import dataclass

from fedbench.core.errors import InputError, suggest
from fedbench.data.reading import fold


@dataclass(frozen=True)
class Layout:
    name: str  # also its folder under a data root
    title: str
    signature: tuple[str, ...]  # columns that together identify it
    label: str
    normal: str
    restating: tuple[str, ...] = ()  # other forms of the label
    official_digest: str | None = None  # SHA-256 of its publisher's file


LAYOUTS = {
    layout.name: layout
    for layout in [
        Layout(
            name="ton_iot_network",
            title="ToN_IoT network flows",
            signature=("conn_state", "src_ip_bytes", "dns_qclass", "weird_notice"),
            label="type",
            normal="normal",
            restating=("label",),
            official_digest="26ddc513552de36de6428b2e578efaed2b57504c716dfba847cc0109a64e1974",
        ),
    ]
}


def layout_named(name: str) -> Layout:
    if name not in LAYOUTS:
        raise InputError(f"Unknown data set '{name}'. {suggest(name, LAYOUTS)}")
    return LAYOUTS[name]


def recognise(columns: Iterable[str]) -> Layout | None:
    names = {fold(column) for column in columns}
    return next((x for x in LAYOUTS.values() if names.issuperset(map(fold, x.signature))), None)
