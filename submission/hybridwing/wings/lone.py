"""Finding wings of one kind, which `predict` refuses."""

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


def _from_afar(photo: Photo, finder: SpecimenFinder) -> Specimen:
    """As if the camera had taken in more of the card."""
    picture = photo.decode(finder.settings.decode_side)
    pixels = np.asarray(picture)
    rim = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    size = np.array(picture.size)
    side = round(WIDENING * size.prod() ** 0.5)
    wide, corner = np.maximum(size, side), (side - size).clip(0) // 2
    card = Image.new("RGB", tuple(wide), tuple(np.median(rim, axis=0).astype(int)))
    card.paste(picture, tuple(corner))
    found = finder.locate(Photo(card), accept_lone=True)
    box = (np.reshape(found.box, (2, 2)) * wide - corner) / size
    return replace(found, box=tuple(box.ravel().tolist()), photo_size=photo.size)


def find_lone(photo: Photo, refusal: StatusKind, finder: SpecimenFinder) -> Specimen | None:
    """One or two wings of one kind, if that is why the photo was refused."""
    near = None
    if refusal is StatusKind.LONE_WING:
        with contextlib.suppress(PhotoError):
            near = finder.locate(photo, accept_lone=True)
        if near and max(wing.alpha.mean() for wing in near.wings) < CLOSE_UP:
            return near
    if refusal in (StatusKind.LONE_WING, StatusKind.NO_WINGS):
        with contextlib.suppress(PhotoError):
            far = _from_afar(photo, finder)
            if len({wing.kind for wing in far.wings}) == 1 and far.wings[0].quality > LEAST_QUALITY:
                return far
    return near
