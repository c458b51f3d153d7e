"""A second butterfly in the frame, small enough for the finder to have taken it for clutter."""

import numpy as np
from PIL import Image

from hybridwing.errors import PhotoError
from hybridwing.photos.reading import Photo
from hybridwing.status import StatusKind
from hybridwing.wings.masks import connected_components, dilate
from hybridwing.wings.specimen import WHOLE, Specimen
from hybridwing.wings.specimen_finder import SpecimenFinder

LEAST_AREA = 0.02  # Of the specimen's own. Less is not worth a second search.
SURROUND = 11  # A window this wide, in the search's pixels, takes in a specimen's edges and body.


def _own_place(specimen: Specimen) -> np.ndarray:
    """Where the specimen lies among the `winglike` pixels."""
    wings = np.rot90(np.any([wing.mask for wing in specimen.wings], axis=0), -specimen.turns)
    if specimen.box == WHOLE and wings.shape == specimen.winglike.shape:
        return wings
    place = Image.new("1", specimen.winglike.shape[::-1])
    left, top, right, bottom = np.multiply(specimen.box, place.size * 2).round().astype(int)
    place.paste(Image.fromarray(wings).resize((right - left, bottom - top)), (left, top))
    return np.array(place)


def has_neighbour(photo: Photo, specimen: Specimen, finder: SpecimenFinder) -> bool:
    """Whether the finder still finds a butterfly once this one is painted out."""
    own = _own_place(specimen)
    if np.count_nonzero(specimen.winglike & ~own) <= LEAST_AREA * np.count_nonzero(own):
        return False
    shapes, sizes = connected_components(specimen.winglike)
    is_own = np.bincount(shapes[own & specimen.winglike], minlength=len(sizes)) > 0
    if sizes[~is_own].sum() <= LEAST_AREA * sizes[is_own].sum():
        return False
    covered = dilate(own | is_own[shapes], SURROUND)
    rest = photo.decode(2 * finder.settings.decode_side).copy()
    around = np.array(rest.resize(own.shape[::-1]))[dilate(covered, 3) & ~covered]
    if not len(around):
        return False
    backdrop = tuple(np.median(around, axis=0).astype(int).tolist())
    rest.paste(backdrop, mask=Image.fromarray(covered).resize(rest.size))
    try:
        finder.locate(Photo(rest))
    except PhotoError as error:
        return error.status.kind is StatusKind.SEVERAL_SPECIMENS
    return True
