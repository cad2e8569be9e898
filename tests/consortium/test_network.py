"""Hubs and spokes on loopback, over real TLS."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from fedbench.consortium.kits import Kit, write_kits
from fedbench.consortium.network import MOST_BYTES, Hub, SiteLostError, Spoke
from fedbench.consortium.parts import PART_BYTES, Signal, WirePart
from fedbench.core.errors import InputError
from fedbench.federation.messages import MalformedError

pytest.importorskip("nvflare")
psutil = pytest.importorskip("psutil")
pytestmark = pytest.mark.filterwarnings("ignore:ssl_context is deprecated")

PARTY = """
import signal, sys, time
from pathlib import Path
from fedbench.consortium.kits import Kit
from fedbench.consortium.network import Hub, Spoke
from dataclasses import replace

signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job inherits it as ignored

def handle(request):
    print("busy", flush=True)
    time.sleep(60)

kit = replace(Kit.open(Path(sys.argv[1])), port=int(sys.argv[2]))
try:
    with Hub(kit, print) if kit.is_coordinator else Spoke(kit, handle):
        time.sleep(60)
except KeyboardInterrupt:
    pass
"""


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def echo(request):
    return request


@pytest.fixture(scope="module")
def consortia(tmp_path_factory):
    found = []
    for host in ("127.0.0.1", "localhost"):
        folder = tmp_path_factory.mktemp("kits")
        write_kits(folder, host, 1, ["a", "b"])
        found.append({name: Kit.open(folder / name) for name in ("coordinator", "a", "b")})
    return found


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture
def kits(consortia, port):
    return {name: replace(kit, port=port) for name, kit in consortia[0].items()}


@pytest.fixture
def others(consortia, port):
    return {name: replace(kit, port=port) for name, kit in consortia[1].items()}


@pytest.fixture(autouse=True)
def tidy(monkeypatch, capfd):
    """Every test also shows that nothing is printed and that no thread stays."""
    monkeypatch.setattr("fedbench.consortium.driver.REDIAL_SECONDS", 0.05)
    before = set(threading.enumerate())
    yield
    until(lambda: set(threading.enumerate()) <= before)
    assert capfd.readouterr() == ("", "")


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def hub(kits, warnings):
    with Hub(kits["coordinator"], warnings.append) as hub:
        yield hub


@contextmanager
def joined(hub, kit, handle=echo):
    with Spoke(kit, handle) as spoke:
        until(lambda: spoke.connected() and kit.name in hub.connected())
        yield spoke


@contextmanager
def process(kit, folder):
    command = [sys.executable, "-c", PARTY, str(kit.folder), str(kit.port)]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=folder, env=environment, text=True, **pipes) as child:
        try:
            yield child
        finally:
            child.kill()


def test_payloads_of_every_size_reach_their_own_site(hub, kits):
    with joined(hub, kits["a"]) as a, joined(hub, kits["b"], lambda r: r[::-1]), ThreadPoolExecutor() as pool:
        assert (hub.connected(), a.trouble()) == ({"a", "b"}, None)
        for size in (0, 1, PART_BYTES, 2 * PART_BYTES + 1):
            payload = os.urandom(size)
            calls = [pool.submit(hub.call, site, payload, 30) for site in "ab"]
            assert [call.result() for call in calls] == [payload, payload[::-1]]


def test_a_small_call_is_one_round_trip(hub, kits, monkeypatch):
    with joined(hub, kits["a"]):
        seen, receive = [], hub.on_message
        monkeypatch.setattr(hub, "on_message", lambda *message: (seen.append(message), receive(*message)))
        hub.call("a", bytes(2_000_000), float("inf"))
        assert len(seen) == 1


def test_a_dns_name_verifies_and_proxies_are_ignored(others, monkeypatch):
    for name in ("http_proxy", "https_proxy", "wss_proxy", "all_proxy"):
        monkeypatch.setenv(name, "not a proxy")
    with Hub(others["coordinator"], print) as hub, joined(hub, others["a"]):
        assert hub.call("a", b"x", 30) == b"x"
        listening = [each.laddr for each in psutil.Process().net_connections() if each.status == "LISTEN"]
        assert [address.ip for address in listening if address.port == others["a"].port] == ["127.0.0.1"]


def test_a_port_in_use_and_the_wrong_kind_of_kit(hub, kits):
    with pytest.raises(InputError, match="is in use"), Hub(kits["coordinator"], print):
        pass
    with pytest.raises(InputError, match="Name the coordinator's kit"):
        Hub(kits["a"], print)
    with pytest.raises(InputError, match="Name a site's kit"):
        Spoke(kits["coordinator"], echo)


def test_an_absent_site_and_an_oversized_request(hub):
    with pytest.raises(SiteLostError, match="a is not connected") as lost:
        hub.call("a", b"", 30)
    assert lost.value.site == "a"
    with pytest.raises(InputError, match="over the limit"):
        hub.call("a", bytes(MOST_BYTES + 1), 30)


def test_a_late_reply_is_not_taken_for_the_next(hub, kits):
    started, release = threading.Event(), threading.Event()
    with joined(hub, kits["a"], lambda request: (started.set(), release.wait(), request)[-1]):
        with pytest.raises(SiteLostError, match=r"did not answer within 0\.2 s"):
            hub.call("a", b"first", 0.2)
        threading.Timer(0.1, release.set).start()
        assert hub.call("a", b"second", 30) == b"second"


def test_a_failing_handler_fails_only_its_call(hub, kits, caplog):
    with joined(hub, kits["a"], lambda request: bytes([request[0]])):
        with pytest.raises(SiteLostError, match="a failed while answering"):
            hub.call("a", b"", 30)
        assert hub.call("a", b"xy", 30) == b"x"
    assert "IndexError" in caplog.text


def test_leaving_sends_the_reply_that_is_under_way(hub, kits):
    started, reply = threading.Event(), bytes(3 * PART_BYTES)
    with ThreadPoolExecutor() as pool:
        with joined(hub, kits["a"], lambda _: (started.set(), time.sleep(0.1), reply)[-1]):
            call = pool.submit(hub.call, "a", b"", 30)
            assert started.wait(30)
        assert call.result() == reply
    until(lambda: not hub.connected())


def test_leaving_the_hub_ends_its_calls(kits):
    started, release = threading.Event(), threading.Event()
    with ThreadPoolExecutor() as pool, ExitStack() as sites:
        sites.callback(release.set)
        with Hub(kits["coordinator"], print) as hub:
            sites.enter_context(joined(hub, kits["a"], lambda _: (started.set(), release.wait(), b"")[-1]))
            call = pool.submit(hub.call, "a", b"", 60)
            assert started.wait(30)
        assert isinstance(call.exception(5), SiteLostError)


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_site_that_is_stopped_is_lost_at_once(hub, kits, tmp_path, stop):
    with process(kits["a"], tmp_path) as child, ThreadPoolExecutor() as pool:
        until(hub.connected)
        call = pool.submit(hub.call, "a", b"", 40)
        assert child.stdout.readline() == "busy\n"
        assert [each.status for each in psutil.Process(child.pid).net_connections()] == ["ESTABLISHED"]
        child.send_signal(stop)
        assert str(call.exception(10)) == "a disconnected"
        assert child.communicate(timeout=10) == ("", "")
    assert not any(tmp_path.iterdir())


def test_a_site_outlives_a_killed_hub(kits, tmp_path):
    with Spoke(kits["a"], echo) as spoke:
        until(lambda: spoke.trouble() == f"nobody listens at 127.0.0.1:{kits['a'].port}")
        with process(kits["coordinator"], tmp_path):
            until(spoke.connected)
        with Hub(kits["coordinator"], print) as hub:
            until(hub.connected)
            assert hub.call("a", b"x", 30) == b"x"


def test_leaving_does_not_wait_for_a_silent_listener(kits):
    with socket.create_server(("127.0.0.1", kits["a"].port)) as listener, ExitStack() as stack:
        with Spoke(kits["a"], echo) as spoke:
            stack.enter_context(listener.accept()[0])
            assert "no answer" in spoke.trouble()
        assert not [thread for thread in threading.enumerate() if thread.name.startswith("consortium")]


def test_a_kit_in_use_twice_keeps_the_newer_process(hub, kits, warnings):
    started, release = threading.Event(), threading.Event()
    with (
        ThreadPoolExecutor() as pool,
        joined(hub, kits["a"], lambda _: (started.set(), release.wait(), b"")[-1]) as old,
    ):
        call = pool.submit(hub.call, "a", b"", 30)
        assert started.wait(30)
        with joined(hub, kits["a"]):
            assert str(call.exception(10)) == "a connected anew"
            release.set()
            time.sleep(0.3)
            assert "another process" in old.trouble()
            assert hub.call("a", b"new", 30) == b"new"
    assert len(warnings) == 1
    assert "two processes" in warnings[0]


def test_a_foreign_kit_is_reported_once_at_both_ends(hub, kits, others, warnings, monkeypatch):
    socket.create_connection(("127.0.0.1", kits["a"].port)).close()
    with joined(hub, kits["b"]):
        assert warnings == []
    # Even if the site's system trusts the coordinator's root.
    monkeypatch.setenv("SSL_CERT_FILE", str(kits["a"].folder / "root.crt"))
    with Spoke(replace(others["a"], host="127.0.0.1"), echo) as spoke:
        until(lambda: "is of another consortium" in spoke.trouble())
        time.sleep(0.3)
    assert len(warnings) == 1
    assert "not of this consortium" in warnings[0]


def test_the_hub_checks_certificates_too(hub, kits, others, warnings, tmp_path, monkeypatch):
    from fedbench.consortium.tls import site_context

    mixed = shutil.copytree(others["a"].folder, tmp_path / "a")
    shutil.copy(kits["a"].folder / "root.crt", mixed)
    monkeypatch.setattr("fedbench.consortium.spoke.site_context", lambda kit: site_context(replace(kit, folder=mixed)))
    with Spoke(kits["a"], echo) as spoke:
        until(lambda: "refused this kit" in spoke.trouble())
    assert (len(warnings), hub.connected()) == (1, set())


def test_a_site_checks_the_host(hub, kits):
    with Spoke(replace(kits["a"], host="localhost"), echo) as spoke:
        until(lambda: "made for another host" in spoke.trouble())


@pytest.mark.parametrize("name", ["b", "a.child"])
def test_a_false_name_is_refused(hub, kits, warnings, name):
    with Spoke(replace(kits["a"], name=name), echo):
        until(lambda: warnings)
        assert hub.connected() == set()


def test_only_plain_bytes_for_the_hub_pass_its_gate(hub, kits, monkeypatch):
    from nvflare.fuel.f3.cellnet.defs import MessageHeaderKey as Key
    from nvflare.fuel.f3.message import Message

    seen = []
    with joined(hub, kits["a"]) as a, joined(hub, kits["b"]):
        for name in ("_forward", "_add_adhoc_connector"):
            monkeypatch.setattr(hub._cell, name, lambda *_, name=name: seen.append(name))
        monkeypatch.setattr("nvflare.fuel.utils.fobs.loads", lambda *_, **__: seen.append("fobs"))
        monkeypatch.setattr(hub, "on_message", lambda *message: seen.append(message))
        plain = {Key.MSG_TYPE: "req", Key.ORIGIN: "a", Key.DESTINATION: "server", Key.PAYLOAD_ENCODING: "bytes"}
        plain |= {Key.CHANNEL: "fedbench", Key.TOPIC: "part"}
        changes = [{Key.DESTINATION: "b"}, {Key.ORIGIN: "b"}, {Key.PAYLOAD_ENCODING: "fobs"}, {Key.TOPIC: "bulk"}]
        for change in [*changes, {Key.CONN_URL: "nowhere"}]:
            payload = b"refused" if change in changes else b"stripped"
            a._cell.communicator.send(a._cell.agents["server"].endpoint, 1, Message(plain | change, payload))
        until(lambda: seen)
        assert seen == [("a", b"stripped")]


BAD_PARTS = [
    {"total": MOST_BYTES + 1, "data": bytes(PART_BYTES)},
    {"total": 2},
    {"total": 0},
    {"offset": 1},
    {"signal": Signal.MORE},
    {"signal": 99},
]


def test_malformed_replies(hub, kits, monkeypatch):
    with joined(hub, kits["a"]) as spoke:
        send = spoke._send
        for change in BAD_PARTS:
            monkeypatch.setattr(spoke, "_send", lambda part, change=change: send(part._replace(**change)))
            with pytest.raises(MalformedError):
                hub.call("a", b"x", 30)
        monkeypatch.setattr(spoke, "_send", lambda part: send(part._replace(data=bytes(5 * 2**20))))
        with pytest.raises(SiteLostError, match="disconnected"):
            hub.call("a", b"x", 30)
    with pytest.raises(MalformedError):
        WirePart.unpack(b"short")


def test_malformed_requests_do_not_reach_the_handler(hub, kits, monkeypatch):
    seen, exchange = [], hub._exchange
    with joined(hub, kits["a"], seen.append):
        for change in BAD_PARTS:
            monkeypatch.setattr(hub, "_exchange", lambda call, part, c=change: exchange(call, part._replace(**c)))
            with pytest.raises(SiteLostError, match="refused the request"):
                hub.call("a", b"x", 30)
    assert seen == []
