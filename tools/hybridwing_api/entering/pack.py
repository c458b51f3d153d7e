"""Packing a saved model, or any folder with a model.py, as a Codabench submission."""

import os
from collections.abc import Sequence
from pathlib import Path

from hybridwing.saved import BUILT_IN, ModelSource, model_files
from hybridwing_api.entering.archives import ZIP_KIND, write_zip
from hybridwing_api.entering.model_zip import zip_contents
from hybridwing_api.entering.pack_folder import pack_folder
from hybridwing_ingest.submission import SubmissionError
from hybridwing_io.outputs import PathLike, claim_file


def _pack_model(model: ModelSource, out: Path, force: bool) -> None:
    contents = zip_contents(model)
    inputs = [*model_files(model), *(each for each in contents.values() if isinstance(each, Path))]
    with claim_file(out, ZIP_KIND, inputs, force) as output, output.replacing() as draft:
        write_zip(draft, contents)


def _as_list(names: Sequence[PathLike]) -> Sequence[PathLike]:
    return [names] if isinstance(names, str | os.PathLike) else names


def pack(
    source: ModelSource | None,
    out: PathLike,
    *,
    include: Sequence[PathLike] = (),
    allow_secret: Sequence[PathLike] = (),
    force: bool = False,
) -> Path:
    """Zip a model, the built-in `challenge` if None; or zip and check a folder with a model.py.

    `include` names what to take from that folder besides what a trial run reads, and `allow_secret`
    the files that are not to be searched for secrets.
    """
    if source and Path(source, "model.py").is_file():
        pack_folder(Path(source), Path(out), _as_list(include), _as_list(allow_secret), force)
    elif include or allow_secret:
        raise SubmissionError("--include and --allow-secret are for a folder with a model.py")
    else:
        _pack_model(source or BUILT_IN["challenge"], Path(out), force)
    return Path(out)
