"""GBIF's parser shares the name `nameparser` with a parser of people's names."""

import os
import shutil
import subprocess
import sys
from importlib import metadata

import pytest

READ = """
import nameparser
from hybridwing_collection.names import read_name
print(read_name("Heliconius erato ssp. hydara Hewitson, 1867"), nameparser.HumanName)
"""


@pytest.mark.parametrize("in_one_folder", [True, False])
def test_names_are_read_though_the_other_package_has_the_import(tmp_path, in_one_folder):
    (tmp_path / "nameparser").mkdir()
    for file in metadata.files("gbif-name-parser") if in_one_folder else ():
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        if file.suffix != ".pyc":
            shutil.copy(file.locate(), tmp_path / file)
    (tmp_path / "nameparser/__init__.py").write_text("HumanName = 'theirs'")
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    said = subprocess.check_output([sys.executable, "-c", READ], env=environment, text=True)
    assert said.split() == ["hydara", "theirs"]
