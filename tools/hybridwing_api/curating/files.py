"""All that the app hands out of a collection: its own results, and pictures of the photos."""

import base64
import io
from pathlib import Path

from hybridwing.errors import HybridwingError
from hybridwing.photos.reading import read_photo
from hybridwing_api.curating.workspace import Workspace
from hybridwing_collection.origins import OVERVIEWS, find_crops

LARGE_SIDE = 2000  # A photo is shown with at least this many pixels a side, if it has them.
_RESULTS = (
    "decisions.csv", "cut/boxes.csv", f"cut/{OVERVIEWS}/*.png", "patterns/*.csv", "patterns/measure.*",
    *(f"{model}/{name}" for model in ("built-in", "taught-*") for name in ("*.csv", "report.html")),
)  # fmt: skip


def results(workspace: Workspace) -> dict[str, Path]:
    """By their names below the folder of results. No link leads out of it."""
    folder = workspace.folder
    found = (path for pattern in _RESULTS for path in sorted(folder.glob(pattern)))
    return {
        path.relative_to(folder).as_posix(): path
        for path in found
        if path.is_file() and path.resolve().is_relative_to(folder.resolve())
    }


def result(workspace: Workspace, name: str) -> Path:
    """One of `results`."""
    if not (path := results(workspace).get(name)):
        raise HybridwingError(f"{name} is not among this collection's results")
    return path


def picture(workspace: Workspace, model: str, name: str, kind: str) -> tuple[bytes, str]:
    """One of a screened photo's pictures, and its media type."""
    report, path = workspace.report(model), workspace.paths.get(name)
    if path and kind == "overview":
        crop = find_crops([path]).get(path)
        path = crop.overview if crop else None
    if path and kind in ("original", "overview"):
        # Decoded here, since a browser shows no TIFF or HEIC; and so only pixels can ever leave.
        content = io.BytesIO()
        read_photo(path, LARGE_SIDE).save(content, "JPEG", quality=92)
        return content.getvalue(), "image/jpeg"
    address = report.pictures(name).get(kind, "") if report and name in report.photos else ""
    if not address.startswith("data:"):
        raise HybridwingError(f"there is no such picture of {name}")
    return base64.b64decode(address.partition(",")[2]), "image/webp"
