"""Imports go one way, and `hybridwing` hands on the commands without loading them."""

import ast
import pkgutil
import re
import shutil
import subprocess
import sys

import pytest

import hybridwing
import hybridwing_api
from helpers import ROOT

LAYERS = re.findall(
    r"^\|[^|]*\| `(hybridwing\w*)` \|", (ROOT / "docs/architecture.md").read_text("utf-8"), re.M
)
FRONT_DOOR = ROOT / "submission/hybridwing/__init__.py"


def packages_imported_by(path):
    """A command that is taken from `hybridwing` is an import of `hybridwing_api`."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        names = []
        if isinstance(node, ast.Import):
            names = [each.name for each in node.names]
        elif isinstance(node, ast.ImportFrom) and not node.level:
            names = [f"{node.module}.{each.name}" for each in node.names]
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "hybridwing":
            names = [f"hybridwing.{node.attr}"]
        for package, _, rest in (name.partition(".") for name in names):
            is_command = package == "hybridwing" and rest in hybridwing.COMMANDS
            yield "hybridwing_api" if is_command else package


def test_a_package_imports_only_those_above_it_in_the_docs():
    folders = {path.parent.name: path.parent for path in ROOT.glob("*/hybridwing*/__init__.py")}
    assert sorted(folders) == sorted(LAYERS)
    upward = {
        (path, package)
        for place, layer in enumerate(LAYERS)
        for path in folders[layer].rglob("*.py")
        for package in packages_imported_by(path)
        if package in LAYERS[place + 1 :]
    }
    assert upward == {(FRONT_DOOR, "hybridwing_api")}


def test_every_command_is_in_both_packages():
    assert sorted(hybridwing.COMMANDS) == hybridwing_api.__all__
    modules = {module.name for module in pkgutil.iter_modules(hybridwing.__path__)}
    assert modules.isdisjoint(
        hybridwing.COMMANDS
    )  # Importing such a module would hide the command.
    for name in hybridwing.COMMANDS:
        assert getattr(hybridwing, name) is getattr(hybridwing_api, name) and name in dir(
            hybridwing
        )
    with pytest.raises(AttributeError, match="trian"):
        _ = hybridwing.trian


def python(code, *options, **arguments):
    return subprocess.run(
        [sys.executable, *options, "-c", code], capture_output=True, text=True, **arguments
    )


def test_only_what_is_asked_for_is_imported():
    code = """
import sys, hybridwing
assert [name for name in sys.modules if name.startswith(("hybridwing", "lazy"))] == ["hybridwing"]
from hybridwing import score
assert "torch" not in sys.modules
"""
    assert python(code).stderr == ""


def test_a_bare_zip_says_why_it_has_no_commands(tmp_path):
    shutil.copytree(
        FRONT_DOOR.parent, tmp_path / "hybridwing", ignore=shutil.ignore_patterns("built_in")
    )
    said = python("from hybridwing import Status, errors, train", "-S", "-E", cwd=tmp_path).stderr
    assert "hybridwing.train needs the whole of hybridwing" in said.splitlines()[-1]
