"""What is measured in one photo."""

import base64
from dataclasses import dataclass

import numpy as np
from PIL import Image

from hybridwing.atlas import Atlas
from hybridwing.detector import Detector, Trace, Verdict
from hybridwing.methods.specimens import SpecimenView
from hybridwing.photos import thumbnail_jpeg
from hybridwing.status import StatusKind
from hybridwing.wings.finder import KINDS, SIDES, Wing
from hybridwing.wings.plates import pair_by_side, pair_up
from hybridwing.wings.specimen_finder import Specimen
from hybridwing_api.measuring.marks import SIDE, Marks, find_marks
from hybridwing_api.measuring.outlines import aligned_outline, length_and_area
from hybridwing_api.measuring.traits import trait_values
from hybridwing_api.screening.journal import Row
from hybridwing_api.screening.pictures import on_card
from hybridwing_io.pages import data_url

EDITION = 2  # Raise it when a photo would get another row, so that no run mixes old and new ones.
SURE_SPECIES = 0.75  # With a lesser chance, the wings may as well be those of a mimic.
VIEWS = ("dorsal", "ventral")
PATTERN_SHAPE = 2, 3, SIDE // 4, SIDE // 2  # (Fore, hind), (red, pale, wing), and the cells.


def pattern_of(marks: Marks, weights: np.ndarray) -> np.ndarray:
    """uint8 PATTERN_SHAPE: the mean of the plates, by their [plates, (fore, hind)] weights."""
    layers = np.concatenate([marks.colours, np.ones_like(marks.colours[:, :, :1])], axis=2)
    shares = (weights / weights.sum(axis=0)).astype(np.float32)[..., None, None, None]
    mean = (layers * marks.inside[:, :, None] * shares).sum(axis=0)
    rows = mean[..., ::2, :] + mean[..., 1::2, :]
    return ((rows[..., ::2] + rows[..., 1::2]) * 255 / 4).round().astype(np.uint8)


def cells_of(patterns: np.ndarray) -> np.ndarray:
    """[N, 1152] red and pale shares. They are coarse, so that a slight shift of a mark counts little."""
    marks = patterns[:, :, :2].astype(np.float32) / (4 * 255)
    rows = marks[..., ::2, :] + marks[..., 1::2, :]
    return (rows[..., ::2] + rows[..., 1::2]).reshape(len(patterns), -1).astype(float)


def stored_pattern(side: Row) -> np.ndarray:
    """The pattern of one of a row's `sides`."""
    return np.frombuffer(base64.b64decode(side["pattern"]), np.uint8).reshape(PATTERN_SHAPE)


@dataclass(frozen=True)
class Reading:
    """A photo's row, and what its pictures are made from: each of the row's wings, with its marks."""

    row: Row
    specimen: Specimen | None = None
    wings: tuple[tuple[Wing, np.ndarray], ...] = ()


def _thumbnail(plates: np.ndarray) -> str:
    """As JPEG, since WebP would take as long as all the measuring."""
    picture = Image.fromarray(on_card(plates).clip(0, 255).astype(np.uint8))
    return data_url(thumbnail_jpeg(picture, 2 * SIDE), "image/jpeg")


def _describe_wing(specimen: Specimen, wing: Wing, marks: np.ndarray, view: str) -> Row:
    length, area = length_and_area(specimen, wing)
    outline = np.asarray(aligned_outline(wing, (SIDE, SIDE // 2)), np.float32)
    red, pale = ((marks * outline).sum(axis=(1, 2)) / outline.sum()).tolist()
    return {
        "view": view,
        "kind": wing.kind,
        "side": SIDES[SIDES.index(wing.side) ^ (view == "ventral")],
        "quality": wing.quality,
        "length_px": length,
        "area_px": area,
        "red": red,
        "pale": pale,
    }


def _seen_species(verdict: Verdict, atlas: Atlas) -> str:
    """The species that the model names, if it is sure; otherwise empty."""
    chances = verdict.probabilities.items()
    chance = sum(share for name, share in chances if atlas.species.get(name) == verdict.species)
    return verdict.species if chance > SURE_SPECIES else ""


def read(detector: Detector, trace: Trace, stated_view: str = "") -> Reading:
    """Measure a photo's wings, and each side that they show.

    The stated view is believed before the model's, unless one pair of wings is turned over.
    """
    verdict, sample, prediction = trace.verdict, trace.sample, trace.prediction
    row: Row = {"status": verdict.status, "seen_view": verdict.view, "wings": [], "sides": {}}
    if not (sample and sample.located and prediction and prediction.ventral is not None):
        return Reading(row)
    row["seen_species"] = _seen_species(verdict, detector.model.atlas)
    row["photo_size"] = sorted(sample.located.photo_size)  # Whichever way the camera was held.
    views = [VIEWS[below] for below in prediction.ventral[0].tolist()]
    if stated_view and len(set(views)) == 1:
        views = [stated_view] * 2
    marks = find_marks(sample.pixels, [view == "ventral" for view in views], sample.quality)

    plating = detector.method.settings.view
    assert isinstance(plating, SpecimenView)
    paired = (pair_by_side if plating.mixed_views else pair_up)(sample.wings)
    found = {}
    for wing in sorted(sample.wings, key=lambda wing: (wing.kind, wing.side)):
        plate = paired.index(wing) // 2
        found[wing] = marks.colours[plate, KINDS.index(wing.kind)]
        described = _describe_wing(sample.located, wing, found[wing], views[plate])
        row["wings"].append(described | {"mount": sample.mount})
    if verdict.status.kind == StatusKind.GREYSCALE:
        row["wings"] = [wing | {"red": None, "pale": None} for wing in row["wings"]]
        return Reading(row, sample.located, tuple((wing, 0 * own) for wing, own in found.items()))

    for view in set(views):
        shown = np.equal(views, view)
        weights = sample.quality * shown[:, None]
        row["sides"][view] = {
            "weight": float(weights.mean()),
            "values": trait_values(marks, weights),
            "pattern": base64.b64encode(pattern_of(marks, weights).tobytes()).decode(),
            "picture": _thumbnail(sample.pixels[shown]),
        }
    return Reading(row, sample.located, tuple(found.items()))
