"""What is installed, and where it may lie."""

import subprocess
import sys
import tomllib
from importlib import import_module
from importlib.metadata import requires
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from fedbench import Study

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
PINS = {
    canonicalize_name(name): version
    for name, version in (line.split("==") for line in (ROOT / "requirements.lock").read_text().split())
}


def needed(lines):
    """The names of these requirements, and of all that they need in turn."""
    found = list(map(Requirement, lines))
    for parent in found:  # grows as it is read
        for child in map(Requirement, requires(parent.name) or ()):
            wanted = not child.marker or any(child.marker.evaluate({"extra": e}) for e in ("", *parent.extras))
            if wanted and child not in found:
                found.append(child)
    return {canonicalize_name(each.name) for each in found}


def test_the_lock_satisfies_every_requirement():
    for lines in (PROJECT["dependencies"], *EXTRAS.values()):
        for each in map(Requirement, lines):
            assert PINS[canonicalize_name(each.name)] in each.specifier, each


def test_the_pipeline_needs_only_pinned_packages_and_neither_torch_nor_tools():
    names = needed(PROJECT["dependencies"] + EXTRAS["pipeline"])
    assert {"dvc", "mlflow", "llvmlite"} <= names
    assert not names & {"torch", "opacus", "distributed", "pytest", "mypy"}
    assert sys.platform != "linux" or sys.version_info[:2] != (3, 11) or names <= PINS.keys()


@pytest.mark.parametrize(("target", "whole_lock"), [("repro", False), ("ui", False), ("test", True), ("bench", True)])
def test_make_installs_the_whole_lock_only_for_the_checks(target, whole_lock):
    plan = subprocess.check_output(["make", "--dry-run", "--always-make", target], cwd=ROOT, text=True)
    assert ("-r requirements.lock" in plan, "-c requirements.lock" in plan) == (whole_lock, not whole_lock)


def test_a_study_that_needs_torch_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ValueError, match=r"needs PyTorch\. Install it with: .*python.* -m pip install torch"):
        Study.load({"train": {"backend": "torch"}})


def test_compiled_code_needs_no_writable_package_or_home(workspace, monkeypatch):
    blocked = workspace / "read_only" / "__pycache__"
    blocked.parent.mkdir()
    blocked.touch()  # a file in a folder's place stops root too
    source = "from fedbench.core.arrays import compiled\n@compiled()\ndef seven(): return 7\n"
    blocked.with_name("__init__.py").write_text(source)
    monkeypatch.syspath_prepend(workspace)
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(blocked))

    def value_and_cache_hits(cache):
        monkeypatch.setenv("FEDBENCH_CACHE", str(cache))
        seven = import_module("read_only").seven
        result = seven(), seven.stats.cache_hits.total()
        del sys.modules["read_only"]
        return result

    assert [value_and_cache_hits(cache) for cache in ("cache", "cache", blocked)] == [(7, 0), (7, 1), (7, 0)]
