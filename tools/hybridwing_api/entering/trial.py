"""A trial run of a submission, and what its outcome means."""

import contextlib
import importlib.metadata
import math
import os
import re
import statistics
import sys
import sysconfig
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

import hybridwing_samples
from hybridwing_api.entering.findings import Findings
from hybridwing_ingest.platform_facts import (
    FINAL_PHOTOS,
    MODULES,
    PHOTO_SIZE,
    PREINSTALLED,
    TIME_LIMIT,
)
from hybridwing_ingest.process import Outcome, run_job
from hybridwing_ingest.requirements import whitelisted_as
from hybridwing_ingest.submission import SubmissionError

# Seconds that a stage may take, and may sit idle. A download has the platform's whole limit.
TIMEOUTS = {"load": 120.0, "predict": 30.0, "idle": 15.0, "download": float(TIME_LIMIT)}
FULL_SIZE = [f"colour-{number}.jpg" for number in range(3)]
# The challenge sends none of these, but a host's own competition might.
OTHER_MODES = {"grey.jpg": "L", "transparent.png": "RGBA"}
_CACHES = ("/huggingface/", "/torch/hub/", "/.keras/", "/.cache/clip/")


@dataclass(frozen=True)
class Trial:
    """What a run on full-size photos showed."""

    findings: Findings
    scores: dict[str, float]
    opened: set[Path]  # All that Python read, apart from its libraries.
    own_files: dict[str, bool]  # Each that Python opened in the folder, and whether to read it.

    @property
    def is_complete(self) -> bool:
        """Whether it scored all the photos that are like the challenge's."""
        return self.scores.keys() >= set(FULL_SIZE)


def agree(score: float, other: float | None) -> bool:
    """Whether two runs gave a photo the same score, but for rounding."""
    return other is not None and math.isclose(score, other, rel_tol=1e-3, abs_tol=1e-3)


def libraries_within(folder: Path) -> set[Path]:
    """The parts of this Python's environment that lie in a folder, as a `.venv` beside model.py does."""
    parts = [sys.prefix, os.path.join(sys.prefix, "pyvenv.cfg"), *sysconfig.get_paths().values()]
    return {path for part in parts if folder in (path := Path(part).resolve()).parents}


def _lacks_gpu(error: str) -> bool:
    if not re.search(r"\b(cuda|nvidia|gpu)\b", error, re.IGNORECASE) or error.startswith(
        "FileNotFound"
    ):
        return False
    import torch

    return not torch.cuda.is_available()


def _write_photos(folder: Path) -> list[Path]:
    with Image.open(min(hybridwing_samples.VAL.iterdir())) as drawn:
        for name, mode in OTHER_MODES.items():
            drawn.convert(mode).save(folder / name)
        large = np.asarray(drawn.resize(PHOTO_SIZE, Image.Resampling.BILINEAR)).clip(0, 245)
    # Sensor noise makes a camera's JPEG slow to decode.
    noise = np.random.default_rng(0).integers(0, 10, (*PHOTO_SIZE[::-1], 1), np.uint8)
    Image.fromarray(large + noise).save(folder / FULL_SIZE[0], quality=92)
    for name in FULL_SIZE[1:]:
        (folder / name).write_bytes((folder / FULL_SIZE[0]).read_bytes())
    return [folder / name for name in (*FULL_SIZE, *OTHER_MODES)]


def importable_with(requirements: list[str]) -> set[str]:
    """The modules that the platform has, once it has installed these."""
    listed = [line.partition("==")[0].strip() for line in requirements]
    allowed = {*sys.stdlib_module_names, *PREINSTALLED} - {"tomllib"}
    return allowed | {module for name in listed for module in MODULES.get(name, [name])}


def _importable_there(folder: Path, requirements: list[str]) -> set[str]:
    # Any depth: a submission may put its own subfolders on the path.
    paths = (path.relative_to(folder).with_suffix("") for path in folder.rglob("*.py"))
    return importable_with(requirements) | {part for path in paths for part in path.parts}


def _other_versions(requirements: list[str]) -> list[str]:
    differences = []
    for name, _, pinned in (line.strip().partition("==") for line in requirements):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError, ValueError):
            if pinned and (here := importlib.metadata.version(name).partition("+")[0]) != pinned:
                differences.append(f"{name} {here}, where the zip pins {pinned}")
    return differences


def _explain_failure(
    outcome: Outcome, folder: Path, requirements: list[str], findings: Findings
) -> None:
    failure = f"it failed in {outcome['stage']}: {outcome['error']}"
    module = (outcome.get("missing_module") or "").partition(".")[0]
    is_own = (folder / module).exists() if module else False
    if module and not is_own and module in _importable_there(folder, requirements):
        findings.unchecked.append(
            f"this machine lacks {outcome['missing_module']}, which the platform would have; install it and check again"
        )
    elif module and (name := whitelisted_as(module)):
        findings.faults.append(
            f"the code imports {module}, which is not listed; add {name} to requirements.txt"
        )
    elif module:
        findings.faults.append(
            f"the code imports {outcome['missing_module']}, which is neither whitelisted nor in the zip; "
            "add its source to the zip, or do without it"
        )
    elif any(name in outcome["stage"] for name in OTHER_MODES):
        findings.warnings.append(
            f"{failure}. The challenge sends only colour JPEGs, so it would still run"
        )
    elif outcome["used_network"]:
        findings.unchecked.append(
            f"{failure}. It had tried the network, which this machine may lack"
        )
    elif _lacks_gpu(outcome["error"]):
        findings.unchecked.append(
            f"{failure}. It needs a GPU, which this machine lacks and the platform may too; let it fall back to the CPU"
        )
    elif outcome["error"].startswith("FileNotFoundError"):
        findings.faults.append(
            f"{failure}. Put the file in the zip, and open it from Path(__file__).parent"
        )
    elif outcome.get("in_library") and (versions := _other_versions(requirements)):
        findings.unchecked.append(
            f"{failure}. This machine has {'; '.join(versions)}; install those and check again"
        )
    else:
        findings.faults.append(failure)


def run_trial(
    folder: Path, requirements: list[str], original: Path | None = None, photos: Sequence[Path] = ()
) -> Trial:
    """Run an unpacked submission under watch, on `photos` or else on full-size ones.

    `original` is the folder that it is a working copy of.
    """
    findings = Findings()
    with tempfile.TemporaryDirectory(prefix="trial-") as scratch:
        trial = {
            "allowed_imports": sorted(_importable_there(folder, requirements)),
            "timeouts": TIMEOUTS,
            "original": original and str(original),
            "libraries": list(map(str, libraries_within(folder))),
        }
        outcome = run_job(folder, photos or _write_photos(Path(scratch)), trial)
    if written := outcome.get("wrote_to_original"):
        raise SubmissionError(
            f"it would change {written}, which will not be on the platform; write to a temporary folder"
        )
    if "error" in outcome:
        _explain_failure(outcome, folder, requirements, findings)

    opened = set(map(Path, outcome["opened"]))
    outside = sorted(str(path) for path in opened if not path.is_relative_to(folder))
    settings = f"{Path.home()}{os.sep}."  # Where libraries keep files that they can make again.
    cached = [path for path in outside if any(cache in Path(path).as_posix() for cache in _CACHES)]
    if outcome["used_network"] or cached:
        findings.warnings.append(
            "it needs the network, or a download that this machine has cached; that counts against "
            f"the {TIME_LIMIT} s, and fails if the source is down. Put the weights in the zip"
        )
    findings.faults += [
        f"it opens {path}, which is outside the zip and will not be on the platform"
        for path in outside
        if path not in cached and not path.startswith(settings)
    ]
    times = outcome["seconds"][1 : len(FULL_SIZE)]  # The first photo also warms the model up.
    if times and not photos:
        findings.seconds = outcome["load_seconds"] + FINAL_PHOTOS * statistics.mean(times)
        if findings.seconds > TIME_LIMIT:
            findings.warnings.append(
                f"it is too slow on this machine: {FINAL_PHOTOS:,} full-size photos would take about "
                f"{findings.seconds:,.0f} s, and the limit is {TIME_LIMIT} s. The platform may have no GPU"
            )
    return Trial(findings, dict(outcome["scores"]), opened, outcome["own_files"])
