"""Outlines and cut-outs of drawn wings, whose true shapes are known, from a finder that is a little out."""

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage

from helpers import CHALLENGE, needs_shared, read_rows
from hybridwing import Detector
from hybridwing.wings.finder import Wing
from hybridwing.wings.specimen import WHOLE, Specimen
from hybridwing_api.measuring.pictures import NO_WING, PALE_MARK, cut_out, cutout_scale, draw_mask
from hybridwing_api.measuring.readings import read
from hybridwing_api.measuring.refining import refine

SIZE, MAPS = (600, 400), (200, 100)  # As the finder's maps may, these squash the photo.
GROUND, STRIP, WHITE = (45, 30, 24), (150, 130, 90), (248, 248, 248)
CARDS = [(250, 250, 250), (128, 128, 128), (70, 140, 80), (70, 110, 190), (12, 12, 14)]
LEFT, RIGHT, HIND = (40, 60, 280, 180), (320, 60, 560, 180), (100, 150, 280, 290)


def oval(box):
    mask = Image.new("1", SIZE)
    ImageDraw.Draw(mask).ellipse(box, 1)
    return np.array(mask)


def paint(card, *layers):
    scene = np.full((*SIZE[::-1], 3), card, float)
    for mask, colour in layers:
        scene[mask] = colour
    noisy = np.random.default_rng(0).normal(ndimage.gaussian_filter(scene, (0.6, 0.6, 0)), 1.5)
    return Image.fromarray(noisy.clip(0, 255).astype(np.uint8))


def outlines_of(photo, boxes, mount="detached", from_below=False, error=3):
    wings = []
    for box in boxes:
        rough = Image.fromarray(oval(np.add(box, error).tolist()).astype(np.float32)).resize(MAPS)
        low, high = np.reshape(box, (2, 2)) / SIZE * 2 - 1
        reach = (high - low) * [-0.6 if box == RIGHT else 0.6, 0.6]
        frame = np.c_[np.diag(reach), (low + high) / 2]
        kind, side = "hindwing" if box == HIND else "forewing", "right" if box == RIGHT else "left"
        wings.append(Wing(kind, side, np.array(rough).clip(0, 1), frame, 1))
    return refine(Specimen(photo, wings, mount, WHOLE, 0, SIZE, wings[0].mask), from_below)


def mask_of(*outlines):
    return np.array(draw_mask(SIZE, [(each, np.ones((2, 48, 96))) for each in outlines]))


@pytest.mark.parametrize("card", CARDS)
@pytest.mark.parametrize("error", [-3, 4])
def test_neither_a_shadow_nor_a_label_joins_a_wing(card, error):
    wing, label = oval(LEFT), np.zeros(SIZE[::-1], bool)
    label[20:59, 100:220] = True
    shadow = np.roll(wing, (14, 10), (0, 1)), np.multiply(card, 0.5)
    photo = paint(card, shadow, (label, (235, 220, 170)), (wing, GROUND))
    [outline] = outlines_of(photo, [LEFT], error=error)
    assert outline.area == pytest.approx(wing.sum(), rel=0.02)
    assert outline.length == pytest.approx(241, rel=0.015)


@pytest.mark.parametrize("card", CARDS[:4])
def test_a_hole_is_left_out_and_a_white_band_is_not(card):
    wings, hole = oval(LEFT) | oval(RIGHT), oval((220, 110, 240, 130))
    bands = wings & (oval((110, 40, 160, 150)) | oval((440, 40, 490, 150)))
    photo = paint(card, (wings & ~hole, GROUND), (bands, WHITE))
    mask = mask_of(*outlines_of(photo, [LEFT, RIGHT], error=0))
    assert (mask[hole] == NO_WING).mean() > 0.9
    assert (mask[bands] == PALE_MARK).mean() > 0.93


@pytest.mark.parametrize("from_below", [False, True])
def test_a_pinned_wing_has_nothing_of_the_other_or_of_the_body(from_below):
    upper, lower = (HIND, LEFT) if from_below else (LEFT, HIND)
    body = oval((276, 60, 320, 330))
    photo = paint(CARDS[0], (body, GROUND), (oval(lower), STRIP), (oval(upper), GROUND))
    over, under = outlines_of(photo, [upper, lower], "pinned", from_below, error=-2)
    assert over.area == pytest.approx(oval(upper).sum(), rel=0.025)
    assert under.area == pytest.approx((oval(lower) & ~oval(upper)).sum(), rel=0.025)
    assert (mask_of(under)[ndimage.binary_erosion(oval(upper), iterations=3)] == NO_WING).all()


def test_cutouts_keep_their_shapes_and_proportions_and_no_tinge_of_the_card():
    boxes = [LEFT, RIGHT, HIND]
    photo = paint(CARDS[2], *((oval(box), GROUND) for box in boxes))
    outlines = outlines_of(photo, boxes, "pinned", from_below=True)[1:]
    width, scale = cutout_scale(outlines)
    for outline, sides in zip(outlines, [(241, 121), (181, 141)], strict=True):
        cut = cut_out(photo, outline, width, scale)
        box = cut.getchannel("A").point(lambda level: level > 127).getbbox()
        assert np.subtract(box[2:], box[:2]) / scale == pytest.approx(sides, rel=0.04)
        pixels = np.array(cut)
        assert pixels[pixels[..., 3] > 64][:, 1].max() < 70
        assert (pixels[pixels[..., 3] == 0][:, :3] == 255).all()


@needs_shared
def test_a_thin_white_margin_is_kept_on_a_pale_card():
    rows = read_rows(CHALLENGE / "ref_val.csv")
    names = [row["filename"] for row in rows if row["subspecies_ref"] == "cyrbia"][1::2]
    detector = Detector.load()
    traces = detector.trace_batch([CHALLENGE / "val" / name for name in names])
    sides = [read(detector, trace, "dorsal").row["sides"]["dorsal"] for trace in traces]
    assert sum(side["values"]["hindwing_margin"] < 0.12 for side in sides) <= 2
