"""Installs the project with each dependency at its declared minimum, and uses it."""

import subprocess
from pathlib import Path

import tomli

import hybridwing_samples as samples
from installed import try_app

ROOT = Path(__file__).resolve().parent.parent


def use_oldest_dependencies(python: Path, folder: Path, environment: dict[str, str]) -> None:
    def run(*arguments: object) -> None:
        subprocess.run([python, *map(str, arguments)], cwd=folder, env=environment, check=True)

    folder.mkdir()
    declared = tomli.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    oldest = [requirement.replace(">=", "==") for requirement in declared]
    run("-m", "pip", "install", "--quiet", "--no-compile", f"git+{ROOT.as_uri()}", *oldest)
    for command in (
        ["--help"],
        ["species", "train", "--help"],
        ["demo", "--out", "demo"],
        ["adapt", samples.TRAIN_TABLE, samples.TRAIN, "--out", "adapted"],
        ["predict", samples.VAL, "--model", "adapted", "--labels", samples.REFERENCE]
        + ["--out", "photos.csv", "--report", "photos.html"],
    ):
        run("-m", "hybridwing_cli", *command)
    try_app(python, "test_app_safety.py")
