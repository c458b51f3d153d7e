"""Finding what the platform would trip over in a submission."""

import ast
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

import hybridwing_samples
from hybridwing_ingest.platform_facts import MODULES, PREINSTALLED, PYTHON, TIME_LIMIT
from hybridwing_ingest.process import MissingModuleError, run_model
from hybridwing_ingest.requirements import read_requirements, requirement_faults, whitelisted_as
from hybridwing_ingest.submission import SubmissionError, require_model_file, unpacked
from hybridwing_io.outputs import PathLike


def _metadata_faults(folder: Path) -> Iterator[str]:
    path = folder / "metadata"
    text = path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""
    if not re.search(r"^description\s*:", text, re.MULTILINE):
        yield "the root needs a file named `metadata`, with no extension, and a line `description: ...`"
    if re.search(r"^command\s*:", text, re.MULTILINE):
        yield "metadata has a `command:` line, which would replace the ingestion program; delete it"


def _syntax_faults(folder: Path) -> Iterator[str]:
    for path in sorted(folder.rglob("[!.]*.py")):
        try:
            ast.parse(path.read_bytes(), feature_version=PYTHON)
        except SyntaxError as error:
            yield f"{path.relative_to(folder)}, line {error.lineno}, is not valid Python 3.10: {error.msg}"


def _trial_faults(folder: Path, requirements: list[str]) -> Iterator[str]:
    listed = [line.partition("==")[0] for line in requirements]
    allowed = {*sys.stdlib_module_names, *PREINSTALLED} - {"tomllib"}
    allowed |= {module for name in listed for module in MODULES.get(name, [name])}
    # Any depth: a submission may put its own subfolders on the path.
    own = {
        part
        for path in folder.rglob("*.py")
        for part in path.relative_to(folder).with_suffix("").parts
    }
    with tempfile.TemporaryDirectory() as scratch:
        photos = [Path(scratch, name) for name in ("colour.jpg", "grey.jpg", "transparent.png")]
        with Image.open(min(hybridwing_samples.VAL.iterdir())) as drawn:
            for path, mode in zip(photos, ("RGB", "L", "RGBA"), strict=True):
                drawn.convert(mode).save(path)
        try:
            run_model(folder, photos, allowed_imports=sorted(allowed | own), seconds=TIME_LIMIT)
        except MissingModuleError as error:
            module = error.module.partition(".")[0]
            if module in allowed:
                yield f"the trial run needs {error.module}, which is not installed here; install it and check again"
            elif name := whitelisted_as(module):
                yield f"the code imports {module}, which is not listed; add {name} to requirements.txt"
            else:
                yield (
                    f"the code imports {error.module}, which is neither whitelisted nor in the zip; "
                    "add its source to the zip, or do without it"
                )
        except SubmissionError as error:
            yield f"{error}. predict() must take a PIL image in any mode, and return a float"


def check(submission: PathLike) -> list[str]:
    """Each fault with its remedy; none if the platform would run the submission. This runs its code."""
    with unpacked(Path(submission)) as folder:
        require_model_file(folder)
        requirements = read_requirements(folder)
        faults = [*_metadata_faults(folder), *requirement_faults(requirements)]
        return faults + (list(_syntax_faults(folder)) or list(_trial_faults(folder, requirements)))
