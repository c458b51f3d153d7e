"""Packing a saved model, or any folder with a model.py, as a Codabench submission."""

from collections.abc import Sequence
from pathlib import Path

from hybridwing.plugins.loading import PACKED_PLUGINS, loaded_plugins
from hybridwing.saved.models import BUILT_IN, ModelSource, model_files
from hybridwing_api.entering.archives import ZIP_KIND, write_zip
from hybridwing_api.entering.model_check import verify_zip
from hybridwing_api.entering.model_zip import open_for_entry, zip_contents
from hybridwing_api.entering.pack_folder import pack_folder, require_no_secret
from hybridwing_api.screening.listing import as_paths
from hybridwing_ingest.submission import SubmissionError, unpacked
from hybridwing_io.outputs import PathLike, claim_file


def _pack_model(model: ModelSource, out: Path, allow_secret: list[Path], force: bool) -> None:
    saved = open_for_entry(model)
    contents = zip_contents(model, saved)
    inputs = [*model_files(model), *(each for each in contents.values() if isinstance(each, Path))]
    inputs += [plugin.path for plugin in loaded_plugins()]
    with claim_file(out, ZIP_KIND, inputs, force) as output, output.replacing() as draft:
        write_zip(draft, contents)
        with unpacked(draft) as folder:
            plugins = {name for name in contents if name.startswith(f"{PACKED_PLUGINS}/")}
            allowed = {path.name for path in allow_secret}
            require_no_secret(folder, {name for name in plugins if Path(name).name not in allowed})
            verify_zip(folder, saved)


def pack(
    source: ModelSource | None,
    out: PathLike,
    *,
    include: Sequence[PathLike] = (),
    allow_secret: Sequence[PathLike] = (),
    force: bool = False,
) -> Path:
    """Zip a model, the built-in `challenge` if None; or a folder with a model.py. The zip is tried first.

    `include` names what to take from that folder besides what a trial run reads, and `allow_secret`
    the files that are not to be searched for secrets.
    """
    if source and Path(source, "model.py").is_file():
        pack_folder(Path(source), Path(out), as_paths(include), as_paths(allow_secret), force)
    elif include or (allow_secret and not loaded_plugins()):
        raise SubmissionError("--include and --allow-secret are for a folder with a model.py")
    else:
        _pack_model(source or BUILT_IN["challenge"], Path(out), as_paths(allow_secret), force)
    return Path(out)
