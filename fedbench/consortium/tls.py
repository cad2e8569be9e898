"""The TLS settings of both ends, and what their failures mean.

FLARE's own settings let a site trust every authority that its system trusts, and check no host name.
"""

import socket
import ssl
from collections.abc import Callable

from fedbench.consortium.kits import CERTIFICATE, KEY, ROOT, Kit

_ANY_CONSORTIUM = "fedbench"
_WRONG_DATES = (9, 10)  # OpenSSL's codes: not yet valid, expired
_WRONG_HOST = (62, 64)  # and: another name, another address


def site_context(kit: Kit) -> ssl.SSLContext:
    return _context(kit, ssl.PROTOCOL_TLS_CLIENT)


def coordinator_context(kit: Kit, on_stranger: Callable[[], None]) -> ssl.SSLContext:
    """`on_stranger` is called for each attempt with a kit that is not valid here, and not for a port scan."""

    class Watched(ssl.SSLObject):  # asyncio tells nobody of a failed handshake
        def do_handshake(self) -> None:
            try:
                super().do_handshake()
            except ssl.SSLError as error:
                if isinstance(error, ssl.SSLCertVerificationError) or self.selected_alpn_protocol() == _ANY_CONSORTIUM:
                    on_stranger()
                raise

    context = _context(kit, ssl.PROTOCOL_TLS_SERVER)
    context.sslobject_class = Watched
    return context


def _context(kit: Kit, protocol: int) -> ssl.SSLContext:
    context = ssl.SSLContext(protocol)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_verify_locations(kit.folder / ROOT)
    context.load_cert_chain(kit.folder / CERTIFICATE, kit.folder / KEY)
    # A foreign site hangs up before it shows a certificate. Agreeing on the second name is the only sign of it.
    context.set_alpn_protocols([f"{_ANY_CONSORTIUM}-{kit.consortium}", _ANY_CONSORTIUM])
    return context


def explain(error: BaseException, kit: Kit) -> str:
    """Why a site's attempt to connect failed."""
    cause = error.__cause__ or error  # aiohttp wraps the socket's errors
    if isinstance(cause, ssl.SSLCertVerificationError):
        return f"the certificate of the coordinator at {kit.address} {_fault(cause)}"
    if isinstance(cause, ConnectionRefusedError):
        return f"nobody listens at {kit.address}"
    if isinstance(cause, socket.gaierror):
        return f"the name {kit.host} cannot be looked up"
    if isinstance(cause, TimeoutError):
        return silent(kit)
    if isinstance(cause, OSError) and not isinstance(cause, ssl.SSLError | ConnectionError):
        return f"{kit.address} cannot be reached: {cause.strerror or cause}"
    return f"the program at {kit.address} refused this kit, or is not a coordinator"


def is_wrong_certificate(error: BaseException) -> bool:
    return isinstance(error.__cause__ or error, ssl.SSLCertVerificationError)


def silent(kit: Kit) -> str:
    return f"no answer has come from {kit.address}"


def _fault(error: ssl.SSLCertVerificationError) -> str:
    if error.verify_code in _WRONG_DATES:
        return "has expired, or this machine's clock is wrong"
    if error.verify_code in _WRONG_HOST:
        return "was made for another host"
    return "is of another consortium"
