"""Writing and opening kits."""

import json
import os
import shutil
import sys
from datetime import UTC, datetime, timedelta

import pytest

from fedbench.consortium import kits
from fedbench.consortium.kits import Kit, write_kits
from fedbench.core.errors import InputError

pytest.importorskip("nvflare")


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """Two consortia: one in a new folder, and one in an empty folder that was open to all."""
    first, second = tmp_path_factory.mktemp("kits") / "new" / "kits", tmp_path_factory.mktemp("kits")
    second.chmod(0o777)
    before = os.umask(0)
    try:
        write_kits(first, "hub.example", 8443, ["west", "East_1"])
        write_kits(second, "2001:db8::1", 8443, ["west", "East_1"])
    finally:
        os.umask(before)
    return first, second


@pytest.fixture
def west(written, tmp_path):
    return shutil.copytree(written[0] / "west", tmp_path / "west")


def test_kits_know_their_party_and_consortium(written):
    coordinator, west, foreign = map(Kit.open, (written[0] / "coordinator", written[0] / "west", written[1] / "west"))
    assert (west.name, west.host, west.port, west.sites) == ("west", "hub.example", 8443, ("East_1", "west"))
    assert (coordinator.is_coordinator, west.is_coordinator) == (True, False)
    assert coordinator.consortium == west.consortium != foreign.consortium
    assert foreign.address == "[2001:db8::1]:8443"


def test_each_kit_is_private_and_holds_one_key(written):
    for folder in written:
        paths = [folder, *folder.rglob("*")]
        assert {(path.is_dir(), path.stat().st_mode & 0o777) for path in paths} == {(True, 0o700), (False, 0o600)}
        assert len(paths) == 1 + 3 * 5
        keys = [path for path in paths if path.is_file() and b"PRIVATE" in path.read_bytes()]
        assert [key.name for key in keys] == ["party.key"] * 3
        assert len({key.read_bytes() for key in keys}) == 3


def test_the_root_key_never_reaches_the_disk(tmp_path, capfd):
    from fedbench.consortium.provisioning import provision

    parties = provision(tmp_path, "coordinator", "localhost", ["a"])
    secret = {path.read_bytes() for path in tmp_path.rglob("*") if path.is_file() and b"PRIVATE" in path.read_bytes()}
    assert secret == {party.key for party in parties.values()}
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        *(({"sites": ["a", name]}, "cannot name a site") for name in ("", "a.b", "../b", "-b", "b\n", "é", "b" * 65)),
        *(({"sites": ["a", name]}, "reserved") for name in ("Server", "coordinator", "root_cert", "root_pri_key")),
        ({"sites": ["a", "A"]}, "named twice"),
        ({"sites": ["a"]}, "2 to 100 sites, not 1"),
        ({"sites": [f"s{n}" for n in range(101)]}, "not 101"),
        *(({"port": port}, "port must be") for port in (0, 65536, True, "80")),
        *(({"host": host}, "not a host") for host in ("", "a:80", "http://a", "0.0.0.0", "::", "10.0.0.256", "a..b")),
    ],
)
def test_bad_arguments_write_nothing(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        write_kits(tmp_path / "kits", **{"host": "localhost", "port": 8443, "sites": ["a", "b"]} | change)
    assert not any(tmp_path.iterdir())


def test_nothing_is_overwritten(west):
    for target in (west, west / "kit.json"):
        with pytest.raises(InputError, match="not an empty folder"):
            write_kits(target, "localhost", 8443, ["a", "b"])


@pytest.mark.parametrize("step", ["nvflare.lighter.impl.cert.generate_keys", "fedbench.consortium.kits._write_private"])
def test_a_failure_leaves_nothing(tmp_path, monkeypatch, capfd, step):
    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(step, fail)
    with pytest.raises(InputError, match=r"could not be written.*No space left"):
        write_kits(tmp_path / "new" / "kits", "localhost", 8443, ["a", "b"])
    assert not any(tmp_path.iterdir())
    assert capfd.readouterr() == ("", "")


def test_without_flare_the_error_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "nvflare", None)
    with pytest.raises(InputError, match=r"pip install nvflare==2\.9\.0"):
        write_kits(tmp_path, "localhost", 8443, ["a", "b"])


def test_no_kit(written, tmp_path):
    with pytest.raises(InputError, match="There is no kit at"):
        Kit.open(tmp_path / "absent")
    with pytest.raises(InputError, match="a folder of kits"):
        Kit.open(written[0])


@pytest.mark.parametrize("file", ["kit.json", "root.crt", "party.crt", "party.key"])
def test_a_missing_or_cut_file(west, file):
    (west / file).write_bytes((west / file).read_bytes()[:50])
    with pytest.raises(InputError, match="is damaged"):
        Kit.open(west)
    (west / file).unlink()
    with pytest.raises(InputError, match=f"{file} is missing"):
        Kit.open(west)


@pytest.mark.parametrize(("file", "message"), [("root.crt", "different consortia"), ("party.key", "does not belong")])
def test_a_file_from_another_kit(written, west, file, message):
    shutil.copy(written[1] / "west" / file, west)
    with pytest.raises(InputError, match=message):
        Kit.open(west)


@pytest.mark.parametrize("change", [{"name": "coordinator"}, {"name": "x"}, {"port": "1"}, {"sites": [1, 2]}])
def test_edited_settings(west, change):
    (west / "kit.json").write_text(json.dumps(json.loads((west / "kit.json").read_text()) | change))
    with pytest.raises(InputError, match="is damaged"):
        Kit.open(west)


@pytest.mark.parametrize(("days", "message"), [(361, "expired on"), (-1, "Check this machine's clock")])
def test_dates(west, monkeypatch, days, message):
    monkeypatch.setattr(kits, "_now", lambda: datetime.now(UTC) + timedelta(days))
    with pytest.raises(InputError, match=message):
        Kit.open(west)


def test_a_key_that_others_can_read(west):
    (west / "party.key").chmod(0o640)
    with pytest.raises(InputError, match="chmod 600"):
        Kit.open(west)
