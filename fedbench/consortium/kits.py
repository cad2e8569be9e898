"""A kit is the folder that makes a party a member: its key, its certificate, the root certificate and an address."""

import ipaddress
import json
import os
import re
import shlex
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from fedbench.consortium.flare import require_flare
from fedbench.core.errors import InputError

COORDINATOR = "coordinator"
SETTINGS, ROOT, CERTIFICATE, KEY = "kit.json", "root.crt", "party.crt", "party.key"
FEWEST_SITES, MOST_SITES = 2, 100
# FLARE calls the coordinator "server", and files the root's key and certificate among the parties' names.
_RESERVED = (COORDINATOR, "server", "root_cert", "root_pri_key")
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
_LABEL = re.compile(r"[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?")


@dataclass(frozen=True)
class Kit:
    """One party's kit.

    Attributes:
        folder: Where it lies, as an absolute path.
        name: The site's name, or "coordinator".
        host: The name or address at which the sites reach the coordinator.
        port: The coordinator's port.
        sites: Every site's name, sorted. The coordinator is not among them.
        consortium: A short fingerprint of the root certificate, the same in all kits that were written together.
    """

    folder: Path
    name: str
    host: str
    port: int
    sites: tuple[str, ...]
    consortium: str

    @property
    def is_coordinator(self) -> bool:
        return self.name == COORDINATOR

    @property
    def address(self) -> str:
        """The coordinator's `host:port`."""
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Read and check a kit. Raises InputError if it is missing, damaged, out of date or open to other users."""
        try:
            if not any((folder / file).exists() for file in (SETTINGS, KEY)):
                raise InputError(_no_kit(folder))
            name, host, port, sites = _read_settings(folder)
            root, certificate = _read_certificates(folder, name)
        except PermissionError as error:
            raise InputError(f"{error.filename} cannot be read. Run as the user who owns the kit.") from None
        _check_dates(folder, [root, certificate])
        _check_private(folder / KEY)
        return cls(folder.resolve(), name, host, port, tuple(sorted(sites)), root.fingerprint(SHA256()).hex()[:16])


def write_kits(folder: Path, host: str, port: int, sites: Sequence[str]) -> None:
    """Found a consortium: write `folder/coordinator` and `folder/<site>` for each site, or else nothing.

    The root's key is never stored, so no site can be added later. Raises InputError for a bad argument, and for a
    folder that is not empty or cannot be written.
    """
    _check_address(host, port)
    _check_sites(sites)
    require_flare()
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"{folder} is not an empty folder. Name a new one, so that no kit in use is overwritten.")
        _write_all(folder, host, port, sorted(sites))
    except OSError as error:
        raise InputError(f"The kits could not be written to {folder}: {error.strerror or error}") from None


def _write_all(folder: Path, host: str, port: int, sites: list[str]) -> None:
    from fedbench.consortium.provisioning import provision

    with ExitStack() as undo:
        for each in reversed([folder, *folder.parents]):
            if not each.exists():
                each.mkdir(0o700)
                undo.callback(each.rmdir)
        folder.chmod(0o700)
        with TemporaryDirectory(prefix="partial-", dir=folder) as scratch:
            parties = provision(Path(scratch), COORDINATOR, host, sites)
        for name, party in parties.items():
            (folder / name).mkdir(0o700)
            undo.callback(shutil.rmtree, folder / name)
            settings = json.dumps({"name": name, "host": host, "port": port, "sites": sites}, indent=2) + "\n"
            files = {ROOT: party.root, CERTIFICATE: party.certificate, KEY: party.key, SETTINGS: settings.encode()}
            for file, content in files.items():
                _write_private(folder / name / file, content)
        undo.pop_all()


def _write_private(path: Path, content: bytes) -> None:
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(content)


def _check_address(host: str, port: int) -> None:
    if type(port) is not int or not 1 <= port <= 65535:
        raise InputError(f"The port must be a whole number from 1 to 65535, not {port!r}.")
    if not _is_host(host):
        raise InputError(
            f"{host!r} is not a host that sites can dial. Give the coordinator's DNS name or IP address, "
            "without a scheme or port."
        )


def _is_host(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        labels = host.split(".")  # a last label of digits is a mistyped address
        return len(host) <= 253 and all(map(_LABEL.fullmatch, labels)) and not labels[-1].isdigit()
    return not (address.is_unspecified or address.is_multicast or "%" in host)


def _check_sites(sites: Sequence[str]) -> None:
    if not FEWEST_SITES <= len(sites) <= MOST_SITES:
        raise InputError(f"A consortium has {FEWEST_SITES} to {MOST_SITES} sites, not {len(sites)}.")
    seen = set()
    for site in sites:
        if not _NAME.fullmatch(site):
            raise InputError(
                f"{site!r} cannot name a site. Use 1 to 64 of A-Z, a-z, 0-9, '_' and '-', with a letter or digit first."
            )
        if site.lower() in _RESERVED:
            raise InputError(f"The name '{site}' is reserved. Give that site another.")
        if site.lower() in seen:  # some file systems would merge their folders
            raise InputError(f"The site '{site}' is named twice. Names must differ by more than their case.")
        seen.add(site.lower())


def _no_kit(folder: Path) -> str:
    inside = sorted(folder.glob(f"*/{SETTINGS}"))
    if inside:
        return f"{folder} is a folder of kits. Name your own, such as {inside[0].parent}."
    return f"There is no kit at {folder}. Name the folder that holds {SETTINGS}."


def _damaged(folder: Path, fault: str) -> InputError:
    return InputError(f"The kit at {folder} is damaged: {fault}. Copy the whole kit again from whoever made it.")


def _read_file(folder: Path, file: str) -> bytes:
    if not (folder / file).is_file():
        raise _damaged(folder, f"{file} is missing")
    return (folder / file).read_bytes()


def _read_settings(folder: Path) -> tuple[str, str, int, list[str]]:
    content = _read_file(folder, SETTINGS)
    try:
        match json.loads(content):
            case {"name": str(name), "host": str(host), "port": int(port), "sites": list(sites)}:
                _check_address(host, port)
                _check_sites(sites)
                if name in (COORDINATOR, *sites):
                    return name, host, port, sites
    except (ValueError, TypeError):
        pass
    raise _damaged(folder, f"{SETTINGS} does not hold a valid name, host, port and list of sites")


def _read_certificates(folder: Path, name: str) -> tuple[x509.Certificate, x509.Certificate]:
    root_pem, certificate_pem, key_pem = (_read_file(folder, file) for file in (ROOT, CERTIFICATE, KEY))
    try:
        root, certificate = map(x509.load_pem_x509_certificate, (root_pem, certificate_pem))
        key = load_pem_private_key(key_pem, password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise _damaged(folder, "a certificate or the key cannot be read") from None
    try:
        certificate.verify_directly_issued_by(root)
    except (ValueError, TypeError, InvalidSignature):
        raise _damaged(folder, f"{CERTIFICATE} and {ROOT} are of different consortia") from None
    if key.public_key() != certificate.public_key():
        raise _damaged(folder, f"{KEY} does not belong to {CERTIFICATE}")
    if [each.value for each in certificate.subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)] != [name]:
        raise _damaged(folder, f"{CERTIFICATE} is not that of '{name}'")
    return root, certificate


def _now() -> datetime:
    return datetime.now(UTC)


def _check_dates(folder: Path, certificates: list[x509.Certificate]) -> None:
    start = max(each.not_valid_before_utc for each in certificates)
    end = min(each.not_valid_after_utc for each in certificates)
    if _now() > end:
        raise InputError(f"The kit at {folder} expired on {end:%Y-%m-%d}. Every party needs a new kit.")
    if _now() < start:
        raise InputError(
            f"The kit at {folder} is not valid until {start:%Y-%m-%d %H:%M:%S} UTC. Check this machine's clock."
        )


def _check_private(key: Path) -> None:
    if key.stat().st_mode & 0o077:
        raise InputError(f"Other users can read or change the key {key}. Run: chmod 600 {shlex.quote(str(key))}")
