"""Packing a saved model as a Codabench submission."""

import importlib.util
import shutil
import zipfile
from pathlib import Path

import hybridwing
from hybridwing.errors import HybridwingError
from hybridwing.files import replacing
from hybridwing.saved import BUILT_IN, CARD, DESCRIPTION, WEIGHTS, load_model, model_folder

# The platform has torch and transformers, which brings safetensors. These versions accept its
# torch; open-clip-torch 4 would replace it, and spend the time limit doing so.
_TIMM, _OPEN_CLIP = "timm==1.0.22", "open-clip-torch==3.2.0"
REQUIREMENTS = {"timm": [_TIMM], "open_clip": [_TIMM, _OPEN_CLIP], "dinov2": [_TIMM]}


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


def pack(model: Path | None, out: Path) -> None:
    if out.is_dir():
        raise HybridwingError(f"{out} is a folder; --out names the zip to write")
    folder = model_folder(model or BUILT_IN)
    family = load_model(folder, "hybrid").network.backbone_spec.family
    package = Path(hybridwing.__file__).parent
    files = {name: _zip_root() / name for name in ("model.py", "metadata")}
    files |= {
        f"hybridwing/{path.relative_to(package).as_posix()}": path for path in package.rglob("*.py")
    }
    files |= {f"hybridwing/built_in/{name}": folder / name for name in (DESCRIPTION, WEIGHTS, CARD)}
    requirements = ["numpy", "Pillow", "scipy", "transformers", *REQUIREMENTS[family]]

    with replacing(out) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(_entry("requirements.txt"), "".join(f"{line}\n" for line in requirements))
        for name, path in sorted(files.items()):
            entry = _entry(name)
            entry.file_size = path.stat().st_size  # Tells zipfile when it needs 64-bit sizes.
            with path.open("rb") as source, archive.open(entry, "w") as target:
                shutil.copyfileobj(source, target)
