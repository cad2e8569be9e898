"""MLflow's servers, on loopback, for the length of a test."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

from fedbench.runs.tracking.store import QUIET

ROOT = Path(__file__).parents[1]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def request(port, path, body=None):
    """The status and text of the answer."""
    connection = HTTPConnection("127.0.0.1", port, timeout=120)
    try:
        connection.request("GET" if body is None else "POST", path, body, {"Content-Type": "application/json"})
        answer = connection.getresponse()
        return answer.status, answer.read().decode()
    finally:
        connection.close()


@contextmanager
def serving(port, *arguments, path=ROOT, **options):
    """Runs `python -m ARGUMENTS` until the block ends. It also imports from `path`."""
    paths = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",  # `models serve` calls `uvicorn`
        "PYTHONPATH": str(path),
    }
    environment = os.environ | QUIET | paths | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    command = [sys.executable, "-m", *map(str, arguments)]
    with subprocess.Popen(command, env=environment, start_new_session=True, text=True, **options) as server:
        try:
            _wait_for(server, port)
            yield server
        finally:
            if server.poll() is None:
                os.killpg(server.pid, signal.SIGKILL)


def _wait_for(server, port):
    for _ in range(1500):
        assert server.poll() is None, "the server ended"
        try:
            request(port, "/health")
        except ConnectionError:
            time.sleep(0.2)
        else:
            return
    raise TimeoutError("the server never answered")
