"""Packing a saved model as a Codabench submission."""

import importlib.util
import logging
import shutil
import zipfile
from pathlib import Path

import hybridwing
from hybridwing.saved import BUILT_IN, MODEL_FILES, ModelSource, load_model, model_files
from hybridwing_ingest.platform_facts import OPEN_CLIP, TIMM
from hybridwing_io.outputs import PathLike, claim_file

ZIP_KIND = "submission"
# The platform has torch and transformers, which brings safetensors.
REQUIREMENTS = {"timm": [TIMM], "open_clip": [TIMM, OPEN_CLIP], "dinov2": [TIMM]}


def _zip_root() -> Path:
    """The folder of model.py and metadata, in a checkout and in an installed wheel alike."""
    spec = importlib.util.find_spec("hybridwing_zip.model")
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).parent


def _entry(name: str) -> zipfile.ZipInfo:
    """An entry with no trace of the clock or the system, so one model always gives one zip."""
    entry = zipfile.ZipInfo(name, date_time=(1980, 1, 1, 0, 0, 0))
    entry.create_system, entry.external_attr = 3, 0o100644 << 16
    return entry


def pack(model: ModelSource | None, out: PathLike, *, force: bool = False) -> Path:
    """Zip a run or saved model, or the built-in `challenge` if None. Returns the zip's path."""
    model = model or BUILT_IN["challenge"]
    package = Path(hybridwing.__file__).parent
    files = {name: _zip_root() / name for name in ("model.py", "metadata")}
    files |= {
        f"hybridwing/{path.relative_to(package).as_posix()}": path for path in package.rglob("*.py")
    }
    files |= {
        f"hybridwing/built_in/challenge/{path.name}": path
        for path in model_files(model)
        if path.name in MODEL_FILES
    }

    with claim_file(Path(out), ZIP_KIND, [*files.values(), *model_files(model)], force) as output:
        saved = load_model(model, "hybrid")
        if saved.recipe.get("outside_data"):
            logging.getLogger("hybridwing").warning(
                "This zip is not a lawful entry: its model learned from more than the challenge's training table."
            )
        family = saved.method.settings.backbone.family
        requirements = ["numpy", "Pillow", "scipy", "transformers", *REQUIREMENTS[family]]
        with output.replacing() as draft, zipfile.ZipFile(draft, "w") as archive:
            archive.writestr(
                _entry("requirements.txt"), "".join(f"{line}\n" for line in requirements)
            )
            for name, path in sorted(files.items()):
                entry = _entry(name)
                entry.file_size = path.stat().st_size  # Tells zipfile when it needs 64-bit sizes.
                with path.open("rb") as source, archive.open(entry, "w") as target:
                    shutil.copyfileobj(source, target)
    return output.path
