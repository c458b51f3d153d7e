"""What the zip of a saved model holds."""

import logging
from pathlib import Path

import hybridwing
from hybridwing.saved import MODEL_FILES, ModelSource, load_model, model_files
from hybridwing_api.entering.archives import PACKED_MODEL, shipped_folder
from hybridwing_ingest.platform_facts import OPEN_CLIP, TIMM

# The platform has torch and transformers, which brings safetensors.
REQUIREMENTS = {"timm": [TIMM], "open_clip": [TIMM, OPEN_CLIP], "dinov2": [TIMM]}


def zip_contents(model: ModelSource) -> dict[str, Path | bytes]:
    """The inference code, the model and their requirements, by name in the zip."""
    saved = load_model(model, "hybrid")
    if saved.recipe.get("outside_data"):
        logging.getLogger("hybridwing").warning(
            "This zip is not a lawful entry: its model learned from more than the challenge's training table."
        )
    if caveat := saved.calibration.get("held_out", {}).get("near_chance"):
        logging.getLogger("hybridwing").warning("Warning: %s", caveat)
    family = saved.method.settings.backbone.family
    requirements = ["numpy", "Pillow", "scipy", "transformers", *REQUIREMENTS.get(family, [])]
    package, root = Path(hybridwing.__file__).parent, shipped_folder("hybridwing_zip.model")
    code, own = package.rglob("*.py"), model_files(model)
    return {
        **{name: root / name for name in ("model.py", "metadata")},
        **{f"hybridwing/{path.relative_to(package).as_posix()}": path for path in code},
        **{f"{PACKED_MODEL}/{path.name}": path for path in own if path.name in MODEL_FILES},
        "requirements.txt": "".join(f"{line}\n" for line in requirements).encode(),
    }
