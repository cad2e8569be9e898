"""A consortium on loopback, with its sites on threads of this process, or in processes of their own."""

import atexit
import json
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from fedbench import Study
from fedbench.consortium import wire
from fedbench.consortium.coordinator import run_consortium
from fedbench.consortium.join import Desk, take_part
from fedbench.consortium.kits import Kit, write_kits
from fedbench.consortium.member import Member
from fedbench.consortium.own_rows import OwnRows
from fedbench.consortium.policy import Policy, write_policies
from fedbench.data.settings import Data
from fedbench.runs.execute import Options
from tests.tables import flows

MARKER = "ward-7.clinic.example"
NAMES = ["east", "north", "south"]
SMALL = {"seeds": [0], "rounds": 3, "variants.federated_trees.model.trees": 3, "variants.alone_trees.model.trees": 3}
WITHOUT_REPORT = "import fedbench.cli, fedbench.runs.execute as e; e.write_report = id; fedbench.cli.main()"


def write_exports():
    """`north` has never seen a scan, calls its normal rows benign, and has the marker as a category and an address."""
    Path("exports").mkdir()
    tables = {
        "east": flows({"normal": 1200, "dos": 200, "scan": 200}, seed=1),
        "north": flows({"Benign": 1100, "dos": 300}, seed=2).replace({"udp": MARKER}),
        "south": flows({"normal": 1300, "scan": 300}, seed=3),
    }
    for k, (name, table) in enumerate(tables.items()):
        table = table.assign(src_ip=MARKER if name == "north" else "10.0.0.1")
        table[np.roll(table.columns, k)].to_csv(f"exports/{name}.csv", index=False)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@cache
def _first_kits(names):
    folder = TemporaryDirectory()
    atexit.register(folder.cleanup)
    write_kits(Path(folder.name), "127.0.0.1", 1, names)
    return folder.name


def copy_kits(folder, port, names):
    """Keys are slow to make, and no certificate holds the port."""
    shutil.copytree(_first_kits(tuple(names)), folder)
    for path in folder.glob("*/kit.json"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"port": port}))


def desk_of(name, say=print, kits="kits", **keys):
    kit, keys, out = Kit.open(Path(kits, name)), {"label": "attack", **keys}, Path(f"at_{name}")
    own = OwnRows(name, Path(f"exports/{name}.csv"), Data(protocol="federated", **keys))
    out.mkdir(exist_ok=True)
    return Desk(partial(Member, kit, Policy.of(kit), own, keys, out, say), out, say)


class Parties(ExitStack):
    """On leaving, every thread and process has ended."""

    def __init__(self, names=NAMES):
        super().__init__()
        self.port, self.said, self.crossed, self.sites = free_port(), [], [], {}
        write_exports()
        copy_kits(Path("kits"), self.port, names)
        write_policies(Path("kits"), names)
        self.threads = self.enter_context(ThreadPoolExecutor(8))

    def join(self, *names, before=None, after=None, kits="kits", **keys):
        """`before` sees each call's requests, and `after` may change the reply."""
        for name in names or NAMES:
            desk = desk_of(name, kits=kits, **keys)
            desk.handle = partial(self._watched, desk.handle, before, after)
            self.sites[name] = self.threads.submit(take_part, desk.member.kit, desk.member.policy, desk)
            self.callback(desk.ended.set)

    def _watched(self, handle, before, after, call):
        request = wire.unpack(call)[1][-1]
        if before:
            before(request)
        reply = handle(call)
        self.crossed += [call, reply]
        return after(request, reply) if after else reply

    def run(self, study="sites", overrides=SMALL, only=(), track=False):
        options = Options(out=Path("coordinator"), track=track)
        return run_consortium(Study.load(study, overrides, only), Kit.open(Path("kits/coordinator")), options, self.say)

    def say(self, line):
        self.said.append(line)

    def ending(self, name):
        """What the site's command ends with: nothing, or its error."""
        error = self.sites[name].exception(30)
        return error and str(error)

    def start(self, *words):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        process = self.enter_context(subprocess.Popen([sys.executable, "-c", WITHOUT_REPORT, *words], **pipes))
        self.callback(process.kill)
        return process
