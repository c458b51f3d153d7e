"""Finding what the platform would trip over in a submission."""

import ast
import contextlib
import re
from collections.abc import Iterable
from pathlib import Path

import vermin

from hybridwing_api.entering.descriptions import description_in
from hybridwing_api.entering.findings import Findings
from hybridwing_api.entering.pins import check_pins
from hybridwing_api.entering.runnable import runnable
from hybridwing_api.entering.trial import Trial, run_trial
from hybridwing_ingest.platform_facts import PYTHON
from hybridwing_ingest.requirements import read_requirements, requirement_faults
from hybridwing_ingest.submission import SubmissionError, require_model_file, unpacked
from hybridwing_io.outputs import PathLike

BACKSLASHES = (
    "the zip was made on Windows with backslashes in its paths, such as {}, which the platform takes "
    "for part of a file's name; zip it with `hybridwing pack FOLDER`"
)


def _check_metadata(folder: Path, findings: Findings) -> None:
    """The platform reads the first of the two that is there."""
    path = next(filter(Path.is_file, (folder / "metadata.yaml", folder / "metadata")), None)
    if path is None:
        findings.warnings.append("there is no `metadata` file; the platform only logs that")
    elif re.search(
        r"^\W?command\W?\s*:", path.read_text(encoding="utf-8-sig", errors="replace"), re.MULTILINE
    ):
        findings.faults.append(
            f"{path.name} has a `command:` line, which would run beside the ingestion program; delete it"
        )


def _check_learning(folder: Path, findings: Findings) -> None:
    """Only our own models say how they did on held-out photos, and older ones don't."""
    with contextlib.suppress(LookupError, TypeError):
        if caveat := description_in(folder)["calibration"]["held_out"]["near_chance"]:
            findings.warnings.append(caveat)
            findings.near_chance = True


def syntax_errors(folder: Path) -> dict[Path, str]:
    """Each file that the platform's Python could not read, with the cause."""
    errors = {}
    for path in sorted(folder.rglob("[!.]*.py")):
        try:
            ast.parse(path.read_bytes(), feature_version=PYTHON)
        except SyntaxError as error:
            errors[path] = (
                f"{path.relative_to(folder)}, line {error.lineno}, is not valid Python 3.10: {error.msg}"
            )
    return errors


def too_new(folder: Path, files: Iterable[Path]) -> list[str]:
    """A line for each file that uses a part of the standard library which the platform's lacks."""
    lines = []
    for path in sorted(files):
        try:
            needed = max(filter(None, vermin.detect(path.read_bytes())), default=PYTHON)
        except RecursionError:  # Generated code, such as a forest of trees, nests too deeply.
            continue
        if needed > PYTHON:
            lines.append(
                f"{path.relative_to(folder)} uses something that came with Python {needed[0]}.{needed[1]}, "
                "and the platform has 3.10; `vermin -vvv FILE` names it. "
                "If that line is guarded, end it with `# novermin`"
            )
    return lines


def examine(submission: PathLike) -> tuple[Findings, Trial]:
    """`check`, with its trial run."""
    findings = Findings()
    with runnable(Path(submission)) as ready, unpacked(ready) as folder:
        mangled = min((path.name for path in folder.iterdir() if "\\" in path.name), default=None)
        if mangled and not (folder / "model.py").exists():
            raise SubmissionError(BACKSLASHES.format(mangled))
        require_model_file(folder)
        requirements = read_requirements(folder)
        _check_metadata(folder, findings)
        _check_learning(folder, findings)
        findings.faults += requirement_faults(requirements)
        findings.add(check_pins([line for line in requirements if not requirement_faults([line])]))
        trial = run_trial(folder, requirements)
        # A file that is never imported harms nothing, whatever it holds.
        errors = syntax_errors(folder)
        findings.warnings += [error for path, error in errors.items() if path not in trial.opened]
        imported = trial.opened & {*folder.rglob("*.py")} - errors.keys()
        findings.warnings += too_new(folder, imported)
        if causes := [error for path, error in errors.items() if path in trial.opened]:
            findings.faults += causes
        elif mangled and (trial.findings.faults or trial.findings.unchecked):
            findings.faults.append(BACKSLASHES.format(mangled))
        else:
            findings.add(trial.findings)
    return findings, trial


def check(submission: PathLike) -> Findings:
    """Check a zip, a folder, a run or a saved model. This runs its code."""
    return examine(submission)[0]
