"""Packing a saved model, or any folder with a model.py, as a Codabench submission."""

import logging
from pathlib import Path

import hybridwing
from hybridwing.photo_files import walk_files
from hybridwing.saved import BUILT_IN, MODEL_FILES, ModelSource, load_model, model_files
from hybridwing_api.entering.archives import shipped_folder, write_zip
from hybridwing_api.entering.check import check
from hybridwing_ingest.platform_facts import OPEN_CLIP, TIMM
from hybridwing_ingest.submission import SubmissionError
from hybridwing_io.outputs import Output, PathLike, claim_file

ZIP_KIND = "submission"
# The platform has torch and transformers, which brings safetensors.
REQUIREMENTS = {"timm": [TIMM], "open_clip": [TIMM, OPEN_CLIP], "dinov2": [TIMM]}
log = logging.getLogger("hybridwing")


def _pack_model(model: ModelSource, out: Path, force: bool) -> None:
    package, root = Path(hybridwing.__file__).parent, shipped_folder("hybridwing_zip.model")
    files = {name: root / name for name in ("model.py", "metadata")}
    files |= {
        f"hybridwing/{path.relative_to(package).as_posix()}": path for path in package.rglob("*.py")
    }
    own = model_files(model)
    files |= {
        f"hybridwing/built_in/challenge/{path.name}": path
        for path in own
        if path.name in MODEL_FILES
    }
    with claim_file(out, ZIP_KIND, [*files.values(), *own], force) as output:
        saved = load_model(model, "hybrid")
        if saved.recipe.get("outside_data"):
            log.warning(
                "This zip is not a lawful entry: its model learned from more than the challenge's training table."
            )
        requirements = [
            "numpy",
            "Pillow",
            "scipy",
            "transformers",
            *REQUIREMENTS[saved.method.settings.backbone.family],
        ]
        with output.replacing() as draft:
            write_zip(
                draft,
                {
                    **files,
                    "requirements.txt": "".join(f"{line}\n" for line in requirements).encode(),
                },
            )


def _belongs_in_zip(path: Path, folder: Path) -> bool:
    """Hidden files and the system's litter are gone already; this drops Python's, and earlier zips."""
    parents = [folder / parent for parent in path.relative_to(folder).parents]
    if any(
        parent.name == "__pycache__" or (parent / "pyvenv.cfg").exists() for parent in parents[:-1]
    ):
        return False
    return not (path.suffix == ".zip" and Output(path, ZIP_KIND).is_ours())


def _pack_folder(folder: Path, out: Path, force: bool) -> None:
    files = {
        path.relative_to(folder).as_posix(): path
        for path in walk_files(folder)
        if _belongs_in_zip(path, folder)
    }
    with claim_file(out, ZIP_KIND, files.values(), force) as output, output.replacing() as draft:
        write_zip(draft, files)
        findings = check(draft)
        if findings.faults:
            raise SubmissionError(
                "\n  ".join(
                    [
                        f"{folder} would fail on the platform, so no zip was written:",
                        *findings.faults,
                    ]
                )
            )
        for remark in (*findings.warnings, *findings.unchecked):
            log.warning("Warning: %s", remark)


def pack(source: ModelSource | None, out: PathLike, *, force: bool = False) -> Path:
    """Zip a model, the built-in `challenge` if None; or zip and check a folder with a model.py."""
    if source and Path(source, "model.py").is_file():
        _pack_folder(Path(source), Path(out), force)
    else:
        _pack_model(source or BUILT_IN["challenge"], Path(out), force)
    return Path(out)
