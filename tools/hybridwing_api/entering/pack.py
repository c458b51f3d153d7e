"""Packing a saved model, or any folder with a model.py, as a Codabench submission."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

from hybridwing.saved import BUILT_IN, ModelSource, model_files
from hybridwing_api.entering.archives import write_zip
from hybridwing_api.entering.check import check
from hybridwing_api.entering.model_zip import zip_contents
from hybridwing_api.entering.selection import ZIP_KIND, select
from hybridwing_ingest.submission import SubmissionError
from hybridwing_io.outputs import PathLike, claim_file

log = logging.getLogger("hybridwing")


def _pack_model(model: ModelSource, out: Path, force: bool) -> None:
    contents = zip_contents(model)
    inputs = [*model_files(model), *(each for each in contents.values() if isinstance(each, Path))]
    with claim_file(out, ZIP_KIND, inputs, force) as output, output.replacing() as draft:
        write_zip(draft, contents)


def _pack_folder(folder: Path, out: Path, include: Sequence[PathLike], force: bool) -> None:
    selection = select(folder, include)
    for name in ("model.py", "requirements.txt"):
        if reason := selection.left_out.get(name):
            raise SubmissionError(
                f"no zip was written, as {folder / name} would be left out ({reason}); "
                f"mend that, or pass --include {name}"
            )
    if selection.left_out:
        reasons = [f"{name}: {reason}" for name, reason in selection.left_out.items()]
        log.warning("\n  ".join(["Left out (--include NAME puts one in):", *reasons]))
    inputs = selection.files.values()
    with claim_file(out, ZIP_KIND, inputs, force) as output, output.replacing() as draft:
        write_zip(draft, selection.files)
        findings = check(draft)
        if findings.faults:
            heading = f"{folder} would fail on the platform, so no zip was written:"
            raise SubmissionError("\n  ".join([heading, *findings.faults]))
        for remark in findings.warnings:
            log.warning("Warning: %s", remark)
        for remark in findings.unchecked:
            log.warning("Unchecked: %s", remark)


def pack(
    source: ModelSource | None,
    out: PathLike,
    *,
    include: Sequence[PathLike] = (),
    force: bool = False,
) -> Path:
    """Zip a model, the built-in `challenge` if None; or zip and check a folder with a model.py.

    `include` names what to take from that folder though it would be left out.
    """
    if source and Path(source, "model.py").is_file():
        wanted = [include] if isinstance(include, str | os.PathLike) else include
        _pack_folder(Path(source), Path(out), wanted, force)
    elif include:
        raise SubmissionError("--include is for a folder with a model.py")
    else:
        _pack_model(source or BUILT_IN["challenge"], Path(out), force)
    return Path(out)
