"""Keys and certificates, made by FLARE's provisioning."""

import logging
from collections.abc import Sequence
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path
from typing import NamedTuple

from nvflare.lighter.entity import Project
from nvflare.lighter.impl.cert import CertBuilder
from nvflare.lighter.impl.workspace import WorkspaceBuilder
from nvflare.lighter.provisioner import Provisioner


class Credentials(NamedTuple):
    """One party's files, as PEM."""

    root: bytes
    certificate: bytes
    key: bytes


class _ForgetfulCertBuilder(CertBuilder):  # type: ignore[misc]
    def finalize(self, project: object, ctx: object) -> None:
        """FLARE would now write every private key, the root's too, to one file that anyone can read."""


def provision(scratch: Path, coordinator: str, host: str, sites: Sequence[str]) -> dict[str, Credentials]:
    """Every party's credentials by name. Copies stay in `scratch`, which must be private and be removed afterwards."""
    project = Project("fedbench", "A fedbench consortium")
    # Set afterwards, since FLARE's check of a new party refuses an IPv6 address that its certificates can hold.
    project.set_server(coordinator, "consortium", {}).set_prop("default_host", host)
    for site in sites:
        project.add_client(site, "consortium", {})
    provisioner = Provisioner(str(scratch), [WorkspaceBuilder(), _ForgetfulCertBuilder()])
    with redirect_stderr(StringIO()):  # a failure prints its traceback, and raises nothing
        outcome = provisioner.provision(project, logger=logging.getLogger("nvflare.lighter"))
    if outcome.get_errors():
        raise OSError(" ".join(outcome.get_errors()))
    made = Path(outcome.get_result_location())
    roles = {coordinator: "server"} | dict.fromkeys(sites, "client")
    return {name: _read(made / name / "startup", role) for name, role in roles.items()}


def _read(folder: Path, role: str) -> Credentials:
    return Credentials(*((folder / file).read_bytes() for file in ("rootCA.pem", f"{role}.crt", f"{role}.key")))
