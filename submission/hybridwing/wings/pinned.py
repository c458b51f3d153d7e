"""The wings of a pinned specimen. The body says where each one's base is, so they need no poser."""

import numpy as np

from hybridwing.errors import PhotoError
from hybridwing.wings.finder import Posed, WingFinder
from hybridwing.wings.geometry import frames_from_base, whitening_frames
from hybridwing.wings.masks import centre, erode
from hybridwing.wings.search import FOREWINGS, HINDWINGS, WING, Search
from hybridwing.wings.specimen import SEVERAL


def pose_pinned(finder: WingFinder, search: Search) -> Posed:
    """The forewings and then the hindwings about the search's one thorax."""
    settings, maps, by_kind = search.settings, search.maps, []
    for kind in FOREWINGS, HINDWINGS:
        wings = np.minimum(maps[kind], maps[WING])
        masks = finder.separate(wings, erode(wings > 0.5, settings.pinned_core_erosion))[:2]
        areas = masks.sum(axis=(1, 2))
        by_kind.append(masks[areas >= settings.min_area_inside * areas.max()])
    masks, kinds = np.concatenate(by_kind), np.repeat([0, 1], list(map(len, by_kind)))
    if masks.max(axis=0).sum() < (1 - settings.max_stray_share) * search.wing_area:
        raise PhotoError(*SEVERAL)

    places = np.array([search.thoraxes[0], *(centre(mask > 0.5) for mask in masks)])
    points = (places[:, ::-1] + 0.5) / masks.shape[:0:-1] * 2 - 1  # In the coordinates of frames.
    base, spokes = points[0], (points[1:] - points[0]) @ [1, 1j]
    # A wing is a right one if its side's hindwing lies clockwise of its side's forewing.
    apart = np.where(kinds != kinds[:, None], np.abs(spokes - spokes[:, None]), np.inf)
    to_partner = (spokes.conj() * spokes[apart.argmin(axis=1)]).imag
    is_right = np.where(kinds, -to_partner, to_partner) > 0
    frames = whitening_frames(masks, settings.plate_reach)
    frames = frames_from_base(frames, base, np.array(settings.wing_bases)[kinds], is_right)
    return masks, frames, 2 * kinds + is_right
