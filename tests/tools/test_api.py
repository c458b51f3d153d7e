import re
import shutil

import pytest

import hybridwing_samples as samples
from helpers import ROOT
from hybridwing.errors import PhotoError

pytestmark = pytest.mark.slow


def test_the_notebook_example_in_the_docs_runs(tmp_path, monkeypatch):
    example = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)[
        1
    ]
    shutil.copytree(samples.FOLDER, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(example, names)
    assert names["findings"].faults == [] and names["result"]["photos"] == 33


def test_embeddings_put_like_wings_together(tmp_path, detector):
    first, same, other = (
        detector.embed(str(samples.VAL / f"drawn_val_{n}.jpg")) for n in ("01", "02", "13")
    )
    assert ((first - same) ** 2).sum() < ((first - other) ** 2).sum() / 2
    with pytest.raises(PhotoError):
        detector.embed(tmp_path / "missing.jpg")
