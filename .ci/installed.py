"""Installs the project from a wheel, and uses it outside the checkout.

The wheel is built from the last commit. It borrows this environment's dependencies, but not its
editable install of the project. oldest.py installs from git.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOURCE = f"git+{ROOT.as_uri()}"


def run(*command: object, folder: Path) -> None:
    subprocess.run([str(part) for part in command], cwd=folder, check=True)


def try_app(python: Path, tests: str) -> None:
    """The tests run here, and start the app with that Python."""
    command = [sys.executable, "-m", "pytest", "-q", f"tests/tools/curating/{tests}"]
    subprocess.run(command, cwd=ROOT, env=os.environ | {"APP_PYTHON": str(python)}, check=True)


def use(requirement: object, folder: Path) -> None:
    folder.mkdir()
    run(sys.executable, "-m", "venv", "venv", folder=folder)
    run(
        "venv/bin/python",
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        requirement,
        folder=folder,
    )
    packages = next(folder.glob("venv/lib/python*/site-packages"))
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    samples = packages / "hybridwing_samples"
    for command in (
        ["predict", samples / "val", "--out", "photos.csv", "--report", "photos.html"],
        [
            "train",
            samples / "train.csv",
            samples / "train",
            "--out",
            "run",
            "--recipe",
            "demo",
            "--set",
            "epochs=1",
        ],
        ["init", "entry"],
        ["pack", "entry", "--out", "entry.zip"],
        ["bundle", samples / "val", samples / "ref_val.csv", "--out", "competition.zip"]
        + ["--training", samples / "train", samples / "train.csv"],
        ["pack", "--out", "built-in.zip"],
        ["check", "built-in.zip"],
        ["evaluate", "built-in.zip", samples / "val", samples / "ref_val.csv", "--out", "scores"],
    ):
        run("venv/bin/hybridwing", *command, folder=folder)
    # The bundle's renamed photos must match its own reference.
    shutil.unpack_archive(folder / "competition.zip", folder / "hosted")
    hosted = ["hosted/input_data", "hosted/reference_data/ref_val.csv"]
    run("venv/bin/hybridwing", "evaluate", "entry.zip", *hosted, "--out", "entered", folder=folder)
    try_app(folder / "venv/bin/python", "test_whole_job.py")


def main(scratch: Path) -> None:
    run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", SOURCE, folder=scratch)
    wheel = next(scratch.glob("*.whl"))
    with zipfile.ZipFile(wheel) as archive:
        names = {name.partition("/")[0] for name in archive.namelist()}
    assert all(name.startswith("hybridwing") for name in names), names
    use(wheel, scratch / "from-wheel")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="wheel-") as temporary:
        main(Path(temporary))
