"""What is measured in one photo."""

import base64
from dataclasses import dataclass

import numpy as np
from PIL import Image

from hybridwing.detector import Detector, Trace, Verdict
from hybridwing.methods.specimens import Specimens
from hybridwing.photos.colour import is_greyscale
from hybridwing.photos.reading import Photo, thumbnail_jpeg
from hybridwing.saved.atlas import Atlas
from hybridwing.status import GREYSCALE, Status, StatusKind
from hybridwing.wings.finder import KINDS, SIDES, Wing
from hybridwing.wings.lone import find_lone
from hybridwing.wings.plates import pair_by_side, pair_up
from hybridwing.wings.specimen import Specimen
from hybridwing_api.measuring.frames import as_picture
from hybridwing_api.measuring.marks import SIDE, Marks, find_marks
from hybridwing_api.measuring.outlines import Outline
from hybridwing_api.measuring.refining import refine
from hybridwing_api.measuring.traits import trait_values
from hybridwing_api.screening.journal import Row
from hybridwing_api.screening.pictures import on_card
from hybridwing_io.pages import data_url

EDITION = 4  # Raise it when a photo would get another row, so that no run mixes old and new ones.
SURE_SPECIES = 0.75  # With a lesser chance, the wings may as well be those of a mimic.
VIEWS = ("dorsal", "ventral")
PATTERN_SHAPE = 2, 3, SIDE // 4, SIDE // 2  # (Fore, hind), (red, pale, wing), and the cells.


def pattern_of(marks: Marks, weights: np.ndarray) -> np.ndarray:
    """uint8 PATTERN_SHAPE: the mean of the plates, by their [plates, (fore, hind)] weights."""
    layers = np.concatenate([marks.colours, np.ones_like(marks.colours[:, :, :1])], axis=2)
    shares = (weights / weights.sum(axis=0).clip(1e-9)).astype(np.float32)[..., None, None, None]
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
    wings: tuple[tuple[Outline, np.ndarray], ...] = ()


def _thumbnail(plates: np.ndarray) -> str:
    """As JPEG, since WebP would take as long as all the measuring."""
    picture = Image.fromarray(on_card(plates).clip(0, 255).astype(np.uint8))
    return data_url(thumbnail_jpeg(picture, 2 * SIDE), "image/jpeg")


def _describe_wing(outline: Outline, marks: np.ndarray, view: str) -> Row:
    wing, shown = outline.wing, outline.on_plate(as_picture(outline.alpha))
    red, pale = ((marks * shown).sum(axis=(1, 2)) / max(shown.sum(), 1)).tolist()
    return {
        "view": view,
        "kind": wing.kind,
        "side": SIDES[SIDES.index(wing.side) ^ (view == "ventral")],
        "quality": wing.quality,
        "length_px": outline.length,
        "area_px": outline.area,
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
    row["flagged"] = bool(verdict.flagged)
    assert isinstance(method := detector.method, Specimens)
    if verdict.path and (
        lone := find_lone(Photo(verdict.path), verdict.status.kind, method.finder)
    ):
        return _read_lone(row, lone, stated_view or VIEWS[0])
    if not (sample and sample.located and prediction and prediction.ventral is not None):
        return Reading(row)
    row["seen_species"] = _seen_species(verdict, detector.model.atlas)
    views = [VIEWS[below] for below in prediction.ventral[0].tolist()]
    if stated_view and len(set(views)) == 1:
        views = [stated_view] * 2
    paired = (pair_by_side if method.settings.view.mixed_views else pair_up)(sample.wings)
    return _measure(row, sample.located, [paired[:2], paired[2:]], views)


def _read_lone(row: Row, specimen: Specimen, view: str) -> Reading:
    """The model needs both kinds of wing, so it says nothing of these: not their side, nor their species."""
    missing = KINDS[1 - KINDS.index(specimen.wings[0].kind)]
    status = Status(StatusKind.LONE_WING, f"no {missing}")
    row |= {"status": GREYSCALE if is_greyscale(specimen.picture) else status, "seen_species": ""}
    return _measure(
        row, specimen, [[wing] for wing in specimen.wings], [view] * len(specimen.wings)
    )


def _measure(row: Row, specimen: Specimen, plated: list[list[Wing]], views: list[str]) -> Reading:
    """Fill in the row, given the wings of each plate and the side that they show."""
    outlines = {each.wing: each for each in refine(specimen, views[0] == "ventral")}
    halves = np.zeros((len(plated), len(KINDS), SIDE // 2, SIDE, 4), np.uint8)
    quality = np.zeros(halves.shape[:2], np.float32)
    places: dict[Wing, tuple[int, int]] = {}
    for plate, wings in enumerate(plated):
        for wing in wings:
            place = plate, KINDS.index(wing.kind)
            halves[place], quality[place] = outlines[wing].plate(), wing.quality
            places.setdefault(wing, place)
    plates = halves.reshape(-1, SIDE, SIDE, 4)
    marks = find_marks(plates, [view == "ventral" for view in views], quality)

    row["photo_size"] = sorted(specimen.photo_size)  # Whichever way the camera was held.
    found = []
    for wing in sorted(specimen.wings, key=lambda wing: (wing.kind, wing.side)):
        found.append((outlines[wing], marks.colours[places[wing]]))
        described = _describe_wing(*found[-1], views[places[wing][0]])
        row["wings"].append(described | {"mount": specimen.mount})
    if row["status"] == GREYSCALE:
        row["wings"] = [wing | {"red": None, "pale": None} for wing in row["wings"]]
        return Reading(row, tuple((outline, 0 * own) for outline, own in found))

    for view in set(views):
        shown = np.equal(views, view)
        weights = quality * shown[:, None]
        row["sides"][view] = {
            "weights": (weights.sum(axis=0) / 2).tolist(),  # Of the forewings and the hindwings.
            "values": trait_values(marks, weights),
            "pattern": base64.b64encode(pattern_of(marks, weights).tobytes()).decode(),
            "picture": _thumbnail(plates[shown]),
        }
    return Reading(row, tuple(found))
