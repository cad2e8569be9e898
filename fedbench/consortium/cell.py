"""FLARE's CoreCell, narrowed to raw bytes between the coordinator and a site.

This module and `driver` lean on the insides of one version of FLARE. Read both again before the pin moves.
"""

import ipaddress
import ssl
import time
from collections.abc import Callable
from threading import Lock
from typing import Any, Protocol

from nvflare.fuel.f3.cellnet.core_cell import CoreCell
from nvflare.fuel.f3.cellnet.defs import Encoding, MessageHeaderKey, MessageType
from nvflare.fuel.f3.comm_config import CommConfigurator
from nvflare.fuel.f3.drivers.connector_info import Mode
from nvflare.fuel.f3.message import Message
from nvflare.fuel.f3.sfm.constants import HandshakeKeys
from nvflare.fuel.f3.stats_pool import StatsPoolManager

from fedbench.consortium.driver import SocketDriver
from fedbench.consortium.kits import CERTIFICATE, COORDINATOR, KEY, ROOT, Kit
from fedbench.consortium.parts import Signal, WirePart

CHANNEL, TOPIC = "fedbench", "part"
_SERVER = "server"  # FLARE's name for the coordinator
_PING_SECONDS = 15  # keeps a quiet connection in a firewall's table, and finds out that the other end has rebooted
_BUILDING = Lock()

# Or FLARE would search the working folder for a comm_config.json, and obey it.
CommConfigurator._config_loaded = True


class CellOwner(Protocol):
    """What a cell reports, in order, on the thread that reads the network. None of these may block."""

    def on_message(self, peer: str, message: bytes) -> None: ...
    def on_lost(self, peer: str) -> None: ...
    def on_replaced(self, peer: str) -> None: ...
    def on_impostor(self) -> None: ...


class BytesCell(CoreCell):  # type: ignore[misc]
    """One party's end. Peers go by the names in their certificates."""

    def __init__(self, kit: Kit, context: ssl.SSLContext, owner: CellOwner) -> None:
        # Cells that find each other in FLARE's shared table skip the network, and with it the certificates.
        self.ALL_CELLS: dict[str, Any] = {}
        self._kit, self._owner = kit, owner
        self._peers = {site: site for site in kit.sites} if kit.is_coordinator else {_SERVER: COORDINATOR}
        with _BUILDING:
            known = set(StatsPoolManager.pools)
            super().__init__(
                _SERVER if kit.is_coordinator else kit.name,
                f"http://{kit.address}",
                secure=True,
                credentials={"connection_security": "mtls"},
                auth_identity=kit.name,
                auth_identity_map={_SERVER: COORDINATOR},
            )
            for pool in set(StatsPoolManager.pools) - known:  # or a process could open a kit only twice
                del StatsPoolManager.pools[pool]
        self.driver = SocketDriver(context)
        self._manager = self.communicator.conn_manager
        self._manager.heartbeat_monitor.interval = _PING_SECONDS
        # FLARE's pool of threads lets a message overtake the greeting before it, and queues without limit.
        self._manager.process_frame, self._heard_at = self._on_frame, time.monotonic()
        self._register, self._manager.update_endpoint = self._manager.update_endpoint, self._admit
        self.register_request_cb(CHANNEL, TOPIC, self._deliver)
        self.set_cell_disconnected_cb(self._disconnected)

    def listen(self) -> None:
        """Raises OSError if the port cannot be bound."""
        self.driver.start_listening(self._connector(Mode.PASSIVE, _interface(self._kit.host)))

    def dial(self, on_failure: Callable[[Exception], None]) -> None:
        host = self._kit.address.rpartition(":")[0]  # with the brackets of an IPv6 address
        self.driver.start_dialling(self._connector(Mode.ACTIVE, host), on_failure)

    def close(self) -> None:
        self.running = False
        self._manager.heartbeat_monitor.stop()
        if self._manager.heartbeat_monitor.is_alive():
            self._manager.heartbeat_monitor.join()
        self.driver.close()
        self.agents.clear()

    def connected(self) -> set[str]:
        return {self._peers[name] for name in self.agents.copy()}

    def is_silent(self) -> bool:
        """Whether pings go unanswered, as by a frozen peer. FLARE sends them, but never looks for an answer."""
        return time.monotonic() - self._heard_at > 3 * _PING_SECONDS

    def send(self, peer: str, part: WirePart) -> bool:
        """Queues the part and returns at once: False if there is no connection to put it on."""
        target = _SERVER if peer == COORDINATOR else peer
        try:
            return not self.fire_and_forget(CHANNEL, TOPIC, target, Message(payload=part.pack()))[target]
        except RuntimeError:  # closed
            return False

    def process_message(self, endpoint: Any, connection: Any, app_id: int, message: Any) -> None:
        """The gate for all that arrives. FLARE's own filters come too late: it has acted on some headers by then.

        Other headers would have it forward the message, decode it with FOBS, or dial an address of the sender's choice.
        """
        allowed = {
            MessageHeaderKey.MSG_TYPE: MessageType.REQ,
            MessageHeaderKey.ORIGIN: endpoint.name,
            MessageHeaderKey.DESTINATION: self.get_fqcn(),
            MessageHeaderKey.CHANNEL: CHANNEL,
            MessageHeaderKey.TOPIC: TOPIC,
            MessageHeaderKey.PAYLOAD_ENCODING: Encoding.BYTES,
        }
        if all(message.get_header(key) == value for key, value in allowed.items()):
            super().process_message(endpoint, connection, app_id, Message(allowed, message.payload))

    def _connector(self, mode: Any, host: str | None) -> Any:
        params = {"scheme": "http", "url": f"http://{self._kit.address}", "host": host, "port": self._kit.port}
        params |= _files(self._kit)  # given to the cell, they would set up a slow cipher that nothing uses
        handle = self.communicator.add_connector_advanced(self.driver, mode, params, secure=True)
        self._manager.heartbeat_monitor.start()
        self.running = True
        return self._manager.connectors[handle]

    def _on_frame(self, link: Any, frame: Any) -> None:
        self._heard_at = time.monotonic()
        self._manager.process_frame_task(link, frame)

    def _admit(self, link: Any, greeting: dict[str, Any]) -> None:
        """FLARE alone lets a site go by further names, and swaps two connections of one name without a word."""
        name = str(greeting.get(HandshakeKeys.ENDPOINT_NAME))
        certified = link.conn.get_conn_properties().get("peer_cn")
        if link.sfm_endpoint or name not in self._peers or self._peers[name] != certified:
            link.conn.close()
            self._owner.on_impostor()
            return
        replaces = name in self.agents
        if replaces:
            self.send(certified, WirePart(Signal.REPLACED))
        self._register(link, greeting)
        if replaces:
            self._owner.on_replaced(certified)

    def _deliver(self, message: Any) -> None:
        self._owner.on_message(self._peers[message.get_header(MessageHeaderKey.ORIGIN)], bytes(message.payload or b""))

    def _disconnected(self, agent: Any) -> None:
        self._owner.on_lost(self._peers[agent.get_fqcn()])


def _files(kit: Kit) -> dict[str, str]:
    role = "server" if kit.is_coordinator else "client"
    files = {"ca_cert": ROOT, f"{role}_cert": CERTIFICATE, f"{role}_key": KEY}
    return {key: str(kit.folder / file) for key, file in files.items()}


def _interface(host: str) -> str | None:
    """None is every interface: behind NAT, the address that the sites dial is none of this machine's."""
    if host.lower() == "localhost":
        return "127.0.0.1"
    try:
        return host if ipaddress.ip_address(host).is_loopback else None
    except ValueError:
        return None
