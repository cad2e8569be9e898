"""What is installed, and where it may lie."""

import os
import subprocess
import sys
import tomllib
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


def test_compiled_code_needs_no_writable_package_or_home(tmp_path):
    package, blocked = tmp_path / "sample", tmp_path / "sample" / "__pycache__"
    package.mkdir()
    blocked.touch()  # a file in a folder's place stops root too
    (package / "__init__.py").write_text("from fedbench.core.arrays import compiled\n@compiled()\ndef f(): return 7\n")
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))

    def value_and_cache_hits(cache):
        script = "from sample import f; print(f(), f.stats.cache_hits.total())"
        environment = os.environ | places | {"PYTHONPATH": str(ROOT), "FEDBENCH_CACHE": str(cache)}
        return subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True)

    assert [value_and_cache_hits(cache) for cache in ("cache", "cache", blocked)] == ["7 0\n", "7 1\n", "7 0\n"]
