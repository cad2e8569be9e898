"""A real consortium on one Linux machine: each site is a process with a folder and a network namespace of its own.

    unshare -rn python benchmarks/consortium/measure.py TON_IOT_CSV NEW_FOLDER SITES DELAY_MS [run's arguments]

The sites are cut from the file by class, with Dirichlet α = 0.5. The delay is each way, so a round trip has it twice.
"""

import asyncio
import json
import os
import resource
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd

FEDBENCH = [sys.executable, "-m", "fedbench"]
BRIDGE, BEHIND_DELAY, PORT = "10.9.0.1", "10.9.0.2", 8443


def cut(file, names):
    rows, rng = pd.read_csv(file, dtype=str, keep_default_na=False), np.random.default_rng(0)
    site = np.empty(len(rows), int)
    for own in rows.groupby("type").indices.values():
        site[own] = rng.choice(len(names), len(own), p=rng.dirichlet([0.5] * len(names)))
    for k, name in enumerate(names):
        Path(name).mkdir()
        rows[site == k].to_csv(f"{name}/{name}.csv", index=False)


def in_namespace(address, folder, arguments):
    """It waits for its cable before it starts."""
    setup = f'echo; read _; ip addr add {address}/24 dev eth0; ip link set eth0 up; exec "$@" > terminal.log 2>&1'
    command = ["unshare", "-n", "sh", "-c", setup, "-", *FEDBENCH, *arguments]
    process = subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    process.stdout.readline()
    ip(f"link add name v{process.pid} type veth peer name eth0 netns {process.pid}")
    ip(f"link set v{process.pid} master br0 up")
    process.stdin.close()
    return process


def ip(words):
    subprocess.run(["ip", *words.split()], check=True)


async def relay(seconds):
    """Stands in for `tc netem`, which not every kernel has."""

    async def carry(reader, writer):
        due = asyncio.Queue()

        async def deliver():
            while (item := await due.get())[1]:
                await asyncio.sleep(item[0] - time.monotonic())
                writer.write(item[1])
            writer.close()

        delivering = asyncio.create_task(deliver())
        while data := await reader.read(2**20):
            due.put_nowait((time.monotonic() + seconds, data))
        due.put_nowait((0, b""))
        await delivering

    async def connect(reader, writer):
        try:
            far_reader, far_writer = await asyncio.open_connection(BEHIND_DELAY, PORT)
            await asyncio.gather(carry(reader, far_writer), carry(far_reader, writer))
        except OSError:
            writer.close()

    await (await asyncio.start_server(connect, BRIDGE, PORT)).serve_forever()


def traffic(name):
    lines = [line.split() for line in Path(name, "out", "messages.log").read_text().splitlines()]
    sizes = {way: [int(line[3].replace(",", "")) for line in lines if line[2] == way] for way in ("sent", "received")}
    return {"mb_up": sum(sizes["sent"]) / 1e6, "mb_down": sum(sizes["received"]) / 1e6, "trips": len(sizes["sent"])}


def main(file, folder, sites, delay, *arguments):
    file, names, delay = Path(file).resolve(), [f"site{k + 1:02}" for k in range(int(sites))], float(delay) / 1000
    Path(folder, "coordinator").mkdir(parents=True)
    os.chdir(folder)
    cut(file, names)
    for words in ("link add name br0 type bridge", f"addr add {BRIDGE}/24 dev br0", "link set br0 up"):
        ip(words)
    host = BRIDGE if delay else BEHIND_DELAY
    subprocess.run([*FEDBENCH, "consortium", "kits", "--host", host, "--port", str(PORT), "--sites", ",".join(names)])
    if delay:
        threading.Thread(target=lambda: asyncio.run(relay(delay)), daemon=True).start()
    start, study = time.monotonic(), ["run", *(arguments or ["sites", "seeds=[0]"]), "--no-track", "--out", "out"]
    processes = [in_namespace(BEHIND_DELAY, "coordinator", [*study, "--consortium", "../kits/coordinator"])]
    for k, name in enumerate(names):
        joining = ["join", f"../kits/{name}", "--data", f"{name}.csv", "--out", "out"]
        processes.append(in_namespace(f"10.9.0.{k + 3}", name, joining))
    statuses, used = [process.wait() for process in processes], resource.getrusage(resource.RUSAGE_CHILDREN)
    measured = {"seconds": time.monotonic() - start, "cpu_seconds": used.ru_utime + used.ru_stime}
    measured |= pd.DataFrame(map(traffic, names)).mean().to_dict()
    print(json.dumps({"sites": len(names), "delay": delay, "failed": sum(map(bool, statuses))} | measured))


if __name__ == "__main__":
    main(*sys.argv[1:])
