"""Specimens and detached wings, cut from real photos with model-labelled masks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage
from scipy.spatial import ConvexHull

from hybridwing.errors import PhotoError
from hybridwing.photos.reading import Photo, PhotoSource, read_photo
from hybridwing.status import StatusKind
from hybridwing.tensors import to_images
from hybridwing.wings.finder import Wing, WingFinder
from hybridwing.wings.masks import bounds, connected_components, dilate, erode
from hybridwing.wings.networks import FRAME, STRIDE
from hybridwing.wings.search import FOREWINGS, HINDWINGS, THORAX, WING
from hybridwing.wings.specimen_finder import SpecimenFinder

PINNED_WIDTH = 256
LEAST_QUALITY, LEAST_SYMMETRY = 0.6, 0.88  # Of a pinned specimen whose masks are trusted.
BODY_SHADES = 0.4, 0.72  # Of the card's brightness: what is surely body, and what may be shadow.


@dataclass(frozen=True)
class Piece:
    """A detached wing, or a whole pinned specimen."""

    cutout: Image.Image  # RGBA
    # Forewings, hindwings and thorax as three channels, hidden parts included. A lone wing is in the first.
    parts: Image.Image
    corner: np.ndarray  # Where it lay in its photo.
    is_pinned: bool = False
    to_plate: np.ndarray | None = None  # [2, 3], from a wing's pixels to its plate, if known.
    kind: str = ""  # Of a wing, likewise.
    quality: float = 0.0


@dataclass(frozen=True)
class Source:
    """One butterfly's pieces, and their photo if they lie as they did in it."""

    pieces: list[Piece]
    photo: Image.Image | None = None
    aspects: tuple[float, ...] = (1.0,)  # The factors by which it may have been narrowed.


def as_picture(shares: np.ndarray) -> Image.Image:
    """From [H, W, channels] in 0..1."""
    return Image.fromarray((shares * 255).round().astype(np.uint8))


def cut_out(pixels: np.ndarray, alpha: np.ndarray) -> Image.Image:
    """RGBA. The rim takes the colours within it, or the old card would outline it on any other."""
    nearest = ndimage.distance_transform_edt(
        ~erode(alpha > 0.5, 1), return_distances=False, return_indices=True
    )
    return as_picture(np.dstack([pixels[tuple(nearest)] / 255, alpha]))


def detached_piece(photo: Image.Image, alpha: np.ndarray, wing: Wing | None = None) -> Piece:
    """One wing of a photo. Without the finder's `wing`, only its outline can be learned."""
    box = bounds(dilate(alpha > 0, 3))
    corner, parts = np.array([box[1].start, box[0].start]), np.zeros((*alpha[box].shape, 3))
    parts[..., 0] = alpha[box]
    cutout = cut_out(np.asarray(photo)[box], alpha[box])
    if wing is None:
        return Piece(cutout, as_picture(parts), corner)
    half = np.array(photo.size) / 2
    linear = np.linalg.inv(half[:, None] * wing.frame[:, :2])
    to_plate = np.c_[linear, linear @ (corner - half * (wing.frame[:, 2] + 1))]
    return Piece(cutout, as_picture(parts), corner, False, to_plate, wing.kind, wing.quality)


def detached_source(photo: Image.Image, pieces: Sequence[Piece]) -> Source:
    """The photo is a 3:2 frame, squashed square."""
    return Source(list(pieces), photo, (1.0, 1.5))


def label_detached(finder: WingFinder, path: PhotoSource) -> Source:
    """Raises PhotoError."""
    photo = read_photo(path, FRAME).resize((FRAME, FRAME))
    wings = finder.find(photo)
    return detached_source(photo, [detached_piece(photo, wing.alpha, wing) for wing in wings])


def _mean_maps(finder: SpecimenFinder, photo: Image.Image) -> np.ndarray:
    """Over two sizes and their mirror images, which err in different places."""
    views = []
    for scale in 0.75, 1:
        width, height = (STRIDE * round(scale * side / STRIDE) for side in photo.size)
        pixels = to_images(photo.resize((width, height)))
        maps = (finder.segment(pixels) + finder.segment(pixels.flip(2))[..., ::-1]) / 2
        views.append([np.asarray(Image.fromarray(each).resize(photo.size)) for each in maps])
    return np.mean(views, axis=0).clip(0, 1)


def _hulls(marked: np.ndarray, middle: int) -> np.ndarray:
    """The convex hull of each side's wing. It takes in pale marks, and smooths a hidden edge."""
    hulls, areas = Image.new("L", marked.shape[::-1]), []
    is_left = np.arange(marked.shape[1]) < middle
    for side in is_left, ~is_left:
        shapes, sizes = connected_components(dilate(erode(marked & side, 2), 5) & marked & side)
        if not sizes.any():
            raise PhotoError(StatusKind.NO_WINGS, "a wing is missing")
        points = np.argwhere(shapes == sizes.argmax())[:, ::-1]
        hull = ConvexHull(points)
        ImageDraw.Draw(hulls).polygon(points[hull.vertices].ravel().tolist(), 255)
        areas.append(hull.volume)
    if min(areas) < LEAST_SYMMETRY * max(areas):
        raise PhotoError(StatusKind.NO_WINGS, "the two sides differ")
    return ndimage.gaussian_filter(np.asarray(hulls) / 255, 0.7)


def label_pinned(finder: SpecimenFinder, path: PhotoSource) -> Source:
    """An upright specimen on a pale card. Raises PhotoError, also if its masks are in doubt."""
    specimen = finder.locate(Photo(path))
    qualities = [wing.quality for wing in specimen.wings]
    if specimen.mount != "pinned" or len(qualities) < 4 or min(qualities) < LEAST_QUALITY:
        raise PhotoError(StatusKind.NO_WINGS, "it takes four good wings on a body")
    height = round(PINNED_WIDTH * specimen.picture.height / specimen.picture.width)
    photo = specimen.picture.resize((PINNED_WIDTH, height), Image.Resampling.LANCZOS)
    maps = _mean_maps(finder, photo)
    thorax = maps[THORAX] > maps[THORAX].max() / 2
    middle = round(ndimage.center_of_mass(thorax)[1])

    brightness = np.asarray(photo, np.float32).mean(axis=2)
    card = ndimage.uniform_filter(ndimage.maximum_filter(brightness, 61), 61)
    dark = np.interp(brightness / card, BODY_SHADES, [1, 0])
    outline = np.maximum(maps[WING], dark)
    outline[
        ndimage.binary_fill_holes(outline > 0.5) & (outline <= 0.5) & ~is_grey(np.asarray(photo))
    ] = 1
    fore, hind = (
        np.minimum(_hulls((maps[kind] > 0.5) & (outline > 0.5), middle), outline)
        for kind in (FOREWINGS, HINDWINGS)
    )
    # The hulls span the body's side, which is no wing.
    body = np.abs(np.arange(photo.width) - middle) < 0.04 * photo.width
    fore, hind = (np.where(body, np.minimum(kind, maps[WING]), kind) for kind in (fore, hind))
    cutout = cut_out(np.asarray(photo), outline)
    piece = Piece(cutout, as_picture(np.dstack([fore, hind, thorax])), np.zeros(2), True)
    return Source([piece], photo)


def is_grey(pixels: np.ndarray) -> np.ndarray:
    """Where uint8 [H, W, RGB] pixels have as little colour as a museum's card."""
    return np.ptp(pixels, axis=2) < 28
