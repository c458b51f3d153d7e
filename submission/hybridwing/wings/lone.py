"""Wings of one kind, which `predict` refuses and `measure` takes."""

import contextlib
from dataclasses import replace

import numpy as np
from PIL import Image

from hybridwing.errors import PhotoError
from hybridwing.photos.reading import Photo
from hybridwing.status import StatusKind
from hybridwing.wings.specimen import Specimen
from hybridwing.wings.specimen_finder import SpecimenFinder

CLOSE_UP = 0.12  # A wing with more of the frame is larger than the finder is used to.
WIDENING = 3
LEAST_QUALITY = 0.85  # Of a close-up, where anything oval could otherwise pass for a wing.


def find_close_up(photo: Photo, finder: SpecimenFinder) -> Specimen | None:
    """Good wings of one kind, as they would be found had the camera taken in more of the card."""
    picture = photo.decode(finder.settings.decode_side)
    pixels = np.asarray(picture)
    rim = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    size = np.array(picture.size)
    side = round(WIDENING * size.prod() ** 0.5)
    wide, corner = np.maximum(size, side), (side - size).clip(0) // 2
    card = Image.new("RGB", tuple(wide), tuple(np.median(rim, axis=0).astype(int)))
    card.paste(picture, tuple(corner))
    try:
        found = finder.locate(Photo(card), accept_lone=True)
    except PhotoError:
        return None
    if len({wing.kind for wing in found.wings}) > 1 or found.wings[0].quality <= LEAST_QUALITY:
        return None
    box = (np.reshape(found.box, (2, 2)) * wide - corner) / size
    return replace(found, box=tuple(box.ravel().tolist()), photo_size=photo.size)


def find_lone(photo: Photo, refusal: StatusKind, finder: SpecimenFinder) -> Specimen | None:
    """One or two wings of one kind, if that is why the photo was refused."""
    if refusal is not StatusKind.LONE_WING:
        return None
    near = None
    with contextlib.suppress(PhotoError):
        near = finder.locate(photo, accept_lone=True)
        if max(wing.alpha.mean() for wing in near.wings) < CLOSE_UP:
            return near
    return find_close_up(photo, finder) or near
