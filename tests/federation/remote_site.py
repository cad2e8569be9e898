"""A site in a process of its own. It reads frames of bytes from standard input, and writes one for each."""

import json
import sys
from pathlib import Path

import numpy as np

from fedbench.core.classes import Classes
from fedbench.federation.kinds import method_for
from fedbench.federation.messages import Request
from fedbench.federation.plan import Job, Plan
from fedbench.federation.poison.hostility import Hostility
from fedbench.federation.rows import HeldOut, Rows
from fedbench.federation.site import Site


def write(pipe, frame):
    pipe.write(len(frame).to_bytes(8) + frame)
    pipe.flush()


def read(pipe):
    return pipe.read(int.from_bytes(pipe.read(8)))


def open_site(folder, name):
    """From the job that all parties share, and the one file of rows that is this site's."""
    about, own = json.loads((folder / "job.json").read_text()), np.load(folder / f"{name}.npz")
    plan = Plan(**about["plan"])
    job = Job(plan, about["seed"], own["x"].shape[1], Classes(*about["classes"]))
    held_out = HeldOut(own["held_x"], own["held_y"], own["ends"])
    rows = Rows(own["x"], own["y"], noise_seed=int(own["noise_seed"]))
    site = about["hostile"].get(name)
    hostility = None if site is None else Hostility(job, about["features"], site, plan.poison["start"])
    return Site(job, method_for(plan), rows, held_out, hostility)


def main():
    while frame := read(sys.stdin.buffer):
        if frame.startswith(b"open "):
            file = Path(frame.removeprefix(b"open ").decode())
            site = open_site(file.parent, file.stem)
            continue
        write(sys.stdout.buffer, site.answer(Request.decode(frame)).encode())
    assert not any(name.startswith(("fedbench.data", "fedbench.partition")) for name in sys.modules)


if __name__ == "__main__":
    main()
