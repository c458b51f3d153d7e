"""Runs our zips in a twin of the platform, and compares their scores with this environment's.

The twin is Python 3.10 with late-2024 packages and without this project. Set PLATFORM_PYTHON if
python3.10 is not on the path. The environment is built afresh in a temporary folder.
Afterwards it serves to try the project with the oldest dependencies that it declares.
"""

import datetime
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

import hybridwing_samples as samples
from hybridwing_api.entering.pack import pack
from hybridwing_api.hosting.bundle import bundle
from hybridwing_ingest.platform_facts import VERSIONS
from hybridwing_ingest.program import list_files, run_submission
from hybridwing_io.tables import read_table
from hybridwing_score.metrics import LEADERBOARD
from hybridwing_score.program import find_reference

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests"))

from oldest import use_oldest_dependencies  # noqa: E402
from tiny import FAMILIES, train_tiny  # noqa: E402

PLATFORM = [f"{name}=={version}" for name, version in VERSIONS.items()]
TOLERANCE = 0.001
FINALISTS = ("starting-kit", "challenge")  # These go through the final phase too.


def find_python() -> str:
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    candidates = [
        os.environ.get("PLATFORM_PYTHON"),
        shutil.which("python3.10"),
        *pyenv.glob("versions/3.10*/bin/python"),
    ]
    for candidate in filter(None, candidates):
        if subprocess.run([candidate, "--version"], capture_output=True).stdout.startswith(
            b"Python 3.10."
        ):
            return str(candidate)
    sys.exit("The twin needs Python 3.10: install it, or set PLATFORM_PYTHON.")


def run_program(program: Path, places: dict[str, Path], environment: dict[str, str]) -> None:
    """Run a bundle's ingestion or scoring program by the command in its metadata.yaml."""
    command = yaml.safe_load((program / "metadata.yaml").read_text())["command"]
    for variable, path in (places | {"$ingestion_program": program, "$program": program}).items():
        command = command.replace(variable, shlex.quote(str(path)))
    subprocess.run(shlex.split(command), cwd=program, env=environment, check=True)


def host(scratch: Path) -> Path:
    """An unpacked bundle of two phases, each with every other one of the sample's photos."""
    header, *rows = samples.REFERENCE.read_text().splitlines()
    tables = [scratch / "development.csv", scratch / "final.csv"]
    for phase, table in enumerate(tables):
        table.write_text("\n".join([header, *rows[phase::2]]))
    written = bundle(
        samples.VAL,
        tables[0],
        scratch / "bundle.zip",
        final=(samples.VAL, tables[1]),
        training=(samples.TRAIN, samples.TRAIN_TABLE),
        final_start=datetime.date.today() + datetime.timedelta(days=30),
        credit="Drawn by a program",
    )
    shutil.unpack_archive(written, scratch / "bundle")
    return scratch / "bundle"


def largest_difference(
    submission: Path, competition: Path, phase: int, work: Path, environment: dict[str, str]
) -> float:
    """Take a zip through a phase of an unpacked bundle, finding each part by its competition.yaml."""
    description = yaml.safe_load((competition / "competition.yaml").read_text())
    [index] = description["phases"][phase]["tasks"]
    task = {part: competition / str(path) for part, path in description["tasks"][index].items()}
    shutil.unpack_archive(submission, work / "submission")
    places = {
        "$input": task["input_data"],
        "$output": work / "res",
        "$submission_program": work / "submission",
    }
    run_program(task["ingestion_program"], places, environment)
    shutil.copytree(task["reference_data"], work / "ref")
    run_program(task["scoring_program"], {"$input": work, "$output": work / "scores"}, environment)
    columns = {column["key"] for column in description["leaderboards"][0]["columns"]}
    assert (
        json.loads((work / "scores/scores.json").read_text()).keys() == columns == set(LEADERBOARD)
    )

    # The bundle renames and strips the photos; here they are scored as they were.
    originals = read_table(find_reference(work / "ref"), ["filename", "original_filename"]).columns
    scores = dict(
        line.rsplit(",", 1) for line in (work / "res/predictions.txt").read_text().splitlines()
    )
    there = {
        original: scores[name]
        for name, original in zip(
            originals["filename"], originals["original_filename"], strict=True
        )
    }
    here = run_submission(submission, list_files(samples.VAL)[phase::2])
    assert there.keys() == here.keys() and len(set(here.values())) > 1
    return max(abs(float(there[name]) - score) for name, score in here.items())


def main(scratch: Path) -> None:
    subprocess.run([find_python(), "-m", "venv", scratch / "twin"], check=True)
    pip = [str(scratch / "twin/bin/python"), "-m", "pip"]
    subprocess.run([*pip, "install", "--quiet", "--no-compile", *PLATFORM], check=True)
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTHON")}
    environment |= {"PATH": f"{scratch / 'twin/bin'}{os.pathsep}{os.environ['PATH']}"}
    environment |= {"HF_HUB_OFFLINE": "1", "HF_HOME": str(scratch / "empty-hub")}

    competition = host(scratch)
    # The order puts the fewest requirements first, so that no zip leans on an earlier one's.
    sources = {
        "starting-kit": competition / "starting_kit",
        "challenge": "challenge",
        "collections": "collections",
    }
    differences = {}
    for name in (*sources, "plugin", *FAMILIES):
        work = scratch / name
        submission = pack(sources.get(name) or train_tiny(name, work), work / "submission.zip")
        for phase in range(2 if name in FINALISTS else 1):
            differences[name, phase] = largest_difference(
                submission, competition, phase, work / f"phase-{phase}", environment
            )
    installed = (
        subprocess.run([*pip, "freeze"], capture_output=True, text=True, check=True)
        .stdout.lower()
        .split()
    )
    assert {pin.lower() for pin in PLATFORM} <= set(installed), (
        "a zip replaced a package of the platform"
    )
    print("Largest difference in score between the twin and here:", differences)
    assert max(differences.values()) <= TOLERANCE
    # The twin already holds the oldest torch that we declare, which is most of that download.
    use_oldest_dependencies(scratch / "twin/bin/python", scratch / "oldest", environment)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="twin-") as folder:
        main(Path(folder))
