"""Which method and seed gave an entry, where it says so. Finding out runs no code."""

import contextlib
import hashlib
import json
import zipfile
from pathlib import Path
from typing import Any

from hybridwing_api.entering.archives import PACKED_MODEL
from hybridwing_api.entering.runnable import is_model
from hybridwing_io.files import checksum
from hybridwing_score.seeds import Provenance

DETAILS = "details.json"
MOST_BYTES = 10**8  # Of a description in a stranger's zip.


def _description(submission: Path) -> Any:
    if is_model(submission):
        from hybridwing.saved.models import DESCRIPTION, model_folder  # It needs torch.

        return json.loads((model_folder(submission) / DESCRIPTION).read_bytes())
    with zipfile.ZipFile(submission) as archive, archive.open(f"{PACKED_MODEL}/model.json") as file:
        return json.loads(file.read(MOST_BYTES))


def provenance_of_submission(submission: Path) -> Provenance | None:
    """That of a run, a saved model or its zip. An entrant's own code may do anything with a model."""
    with contextlib.suppress(Exception):  # A stranger's zip may hold anything.
        description = _description(submission)
        recipe = {key: value for key, value in description["recipe"].items() if value is not None}
        recipe["plugins"] = sorted(recipe.get("plugins", ()))  # Their checksums, not their names.
        facts = [description["method"], description["classes"], recipe]
        digest = hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:16]
        return Provenance(digest, int(description["seed"]))
    return None


def record_provenance(submission: Path, predictions: Path) -> dict[str, Any]:
    """For details.json. The checksum shows if the predictions beside it are replaced."""
    if not (provenance := provenance_of_submission(submission)):
        return {}
    return {"origin": provenance._asdict() | {"predictions": checksum(predictions)}}


def provenance_of_predictions(file: Path) -> Provenance | None:
    """That which `evaluate` recorded."""
    with contextlib.suppress(Exception):  # The file may be missing, or another program's.
        provenance = json.loads(file.with_name(DETAILS).read_bytes())["origin"]
        if provenance["predictions"] == checksum(file):
            return Provenance(str(provenance["method"]), int(provenance["seed"]))
    return None
