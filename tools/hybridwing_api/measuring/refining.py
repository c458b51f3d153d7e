"""From the finder's coarse masks to outlines that follow the photo's own pixels."""

import itertools
from functools import partial

import numpy as np
import torch
from PIL import Image
from scipy import ndimage
from torch.nn import functional

from hybridwing.wings.finder import Wing
from hybridwing.wings.masks import bounds, connected_components, dilate, erode
from hybridwing.wings.specimen import Specimen
from hybridwing_api.measuring.backdrop import REACH, SURROUND, find_solid
from hybridwing_api.measuring.edges import matte
from hybridwing_api.measuring.frames import from_part, square, to_photo, to_pixels
from hybridwing_api.measuring.outlines import Outline
from hybridwing_api.measuring.seams import SEAM_SMOOTHING, covered_by

WING_LENGTH = 280  # Outlines are found with about so many pixels along a wing, if it has them.
Box = tuple[slice, slice]


def _largest(mask: np.ndarray) -> np.ndarray:
    shapes, sizes = connected_components(mask)
    return mask & (shapes == sizes.argmax())


def _filled(mask: np.ndarray) -> np.ndarray:
    shapes, _ = connected_components(np.pad(~mask, 1, constant_values=True))
    return shapes[1:-1, 1:-1] != 1


def _around(mask: np.ndarray, margin: int) -> Box:
    rows, columns = (
        slice(max(each.start - margin, 0), min(each.stop + margin, side))
        for each, side in zip(bounds(mask), mask.shape, strict=True)
    )
    return rows, columns


def _fractions(box: Box, shape: tuple[int, ...]) -> np.ndarray:
    rows, columns = box
    return np.divide([columns.start, rows.start, columns.stop, rows.stop], shape[::-1] * 2)


def _depth(mask: np.ndarray) -> np.ndarray:
    """How far inside a wing's smoothed outline each pixel lies; negative outside. Holes are ignored."""
    depth, box = np.full(mask.shape, -SURROUND, np.float32), _around(mask, SURROUND)
    whole = _filled(_largest(mask[box]))
    distance = ndimage.distance_transform_edt(~(whole & dilate(~whole, 3)))
    depth[box] = ndimage.gaussian_filter(np.where(whole, distance, -distance) + 0.7, 1.2)
    return depth


def _enlarged(maps: np.ndarray, zoom: int) -> np.ndarray:
    """[N, H, W] -> [N, zoom H, zoom W]"""
    coarse = torch.from_numpy(maps)[None]
    return functional.interpolate(coarse, scale_factor=zoom, mode="bilinear")[0].numpy()


def _twins(
    wings: list[Wing], depths: np.ndarray, to_plates: list[np.ndarray], places: np.ndarray
) -> np.ndarray:
    """For pixels' flat indexes, those of the same spots on the other wing of that kind; or -1."""
    rows, columns = np.divmod(places, depths.shape[2])
    owners, twins = depths[:, rows, columns].argmax(axis=0), np.full(len(places), -1)
    centres = np.stack([columns + 0.5, rows + 0.5, np.ones(len(rows))])
    for one, other in itertools.permutations(range(len(wings)), 2):
        if wings[one].kind == wings[other].kind:
            across = np.linalg.solve(to_plates[other], to_plates[one])
            x, y, _ = (across @ centres[:, owners == one]).astype(int)
            twins[owners == one] = np.ravel_multi_index((y, x), depths.shape[1:], "clip")
    return twins


def refine(specimen: Specimen, from_below: bool) -> list[Outline]:
    """The outline of each of the specimen's wings. From below, pinned hindwings cover the forewings."""
    picture, wings = specimen.picture, specimen.wings
    masks = np.stack([wing.mask for wing in wings])
    box = _around(masks.max(axis=0), SURROUND)
    finest = (picture.width * picture.height / masks[0].size) ** 0.5
    zoom = max(1, round(finest * min(1, WING_LENGTH / specimen.wing_length)))
    coarse = np.stack([_depth(mask[box]) for mask in masks])
    depths = _enlarged(coarse, zoom)
    place, size = _fractions(box, masks.shape[1:]), depths.shape[:0:-1]
    edges = tuple(place * (picture.size * 2))
    part = np.asarray(picture.resize(size, Image.Resampling.BICUBIC, edges))
    pixels = np.ascontiguousarray(np.moveaxis(part, -1, 0))
    from_pixels = from_part(*place) @ np.linalg.inv(to_pixels(size))
    to_plates = [np.linalg.solve(square(wing.frame), from_pixels) for wing in wings]
    is_upper = np.array([(wing.kind == "hindwing") == from_below for wing in wings])
    upper, lower = (depths[each].max(axis=0, initial=-SURROUND) for each in (is_upper, ~is_upper))
    depth, is_pinned = np.maximum(upper, lower), specimen.mount == "pinned"
    if is_pinned:  # The finder may miss the grey strip between a forewing and a hindwing.
        depth = np.where(upper + lower > -3 * REACH, depth.clip(-1), depth)
    solid, gaps = find_solid(pixels, depth, zoom, partial(_twins, wings, depths, to_plates))

    claims = depths.copy()
    if is_pinned:
        light = pixels.sum(axis=0, dtype=np.float32)
        for at in np.flatnonzero(is_upper):
            [smooth] = _enlarged(ndimage.gaussian_filter(coarse[at], SEAM_SMOOTHING)[None], zoom)
            claims[at][covered_by(smooth, lower, light, to_plates[at][0])] += sum(size)
    is_owner = claims == claims.max(axis=0)

    outlines = []
    for wing, depth, owned in zip(wings, depths, is_owner, strict=True):
        own = _around(depth > -2 * REACH, 2)
        shown = _largest(solid[own] & owned[own])
        # A speck of the card's colour is no hole.
        shown |= _filled(shown) & ~gaps[own]
        if shown.sum() < (depth > 0).sum() / 4:  # The colours have told nothing.
            shown = depth[own] > 0
        colours = np.ascontiguousarray(part[own])
        alpha, _ = matte(colours, ndimage.gaussian_filter(shown.astype(np.float32), 0.6), 1)
        to_picture = from_part(*place) @ from_part(*_fractions(own, solid.shape))
        outlines.append(
            Outline(
                wing, colours, alpha, erode(shown, zoom),
                to_plate=np.linalg.solve(square(wing.frame), to_picture),
                to_photo=to_photo(specimen) @ to_picture,
                photo_size=specimen.photo_size,
            )
        )  # fmt: skip
    return outlines
