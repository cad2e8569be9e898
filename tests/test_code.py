"""Rules about the code itself."""

import ast
import inspect
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import fedbench
from fedbench.runs import cache

SOURCES = sorted(Path(fedbench.__file__).parent.rglob("*.py"))


def test_no_two_classes_share_a_name():
    nodes = [node for path in SOURCES for node in ast.parse(path.read_text()).body]
    counts = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in counts.items() if count > 1] == []


def test_every_public_name_has_a_docstring_with_an_example():
    for name in fedbench.__all__:
        value = getattr(fedbench, name)
        assert "Example:" in value.__doc__, name
        for member, function in inspect.getmembers(value, inspect.isfunction):
            assert member.startswith("_") or function.__doc__, (name, member)


def test_the_cache_key_has_the_version_of_every_library_that_trains():
    assert {"numba", "torch", "opacus", "lightgbm", "scikit-learn"} <= cache.versions().keys()


def test_compiled_code_sees_an_edited_constant_two_imports_away(tmp_path):
    package = tmp_path / "sample"
    package.mkdir()
    (package / "__init__.py").touch()
    (package / "near.py").write_text("from sample import far\nSTEP = far.UNIT + 1\n")
    (package / "code.py").write_text(
        "from fedbench.core.arrays import compiled\nfrom sample.near import STEP\n"
        "@compiled()\ndef step():\n    return STEP\n"
    )

    def result(unit):
        (package / "far.py").write_text(f"UNIT = {unit}\n")
        script = "from sample.code import step; print(step(), sum(step.stats.cache_hits.values()))"
        environment = os.environ | {"PYTHONPATH": f"{tmp_path}{os.pathsep}{Path(fedbench.__file__).parents[1]}"}
        return subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).split()

    assert [result(1), result(1), result(20)] == [["2", "0"], ["2", "1"], ["21", "0"]]
