import numpy as np
import pytest
from PIL import Image, ImageDraw

import hybridwing_api as api
from helpers import SHARED, needs_shared, read_rows
from hybridwing import Detector
from hybridwing_api.measuring.marks import FORE, HIND, PALE, find_marks
from hybridwing_api.measuring.readings import read
from hybridwing_api.measuring.traits import sure_states, trait_states, trait_values

WHITE, CREAM, BUFF, RED = "#f0f0e6", "#f5fae5", "#ebb982", "#e65014"
BASE, OUTER = (RED, (62, 10, 92, 38)), (WHITE, (24, 10, 38, 30))
MARGIN = WHITE, (14, 86, 80, 96)


def plate(*marks):
    """Two dark oval wings, with oval marks."""
    picture, outline = Image.new("RGB", (96, 96), "#1e1612"), Image.new("L", (96, 96))
    for colour, box in marks:
        ImageDraw.Draw(picture).ellipse(box, colour)
    for top in 3, 51:
        ImageDraw.Draw(outline).ellipse((8, top, 92, top + 42), 255)
    return np.dstack([picture * (np.array(outline) > 0)[..., None], outline]).astype(np.uint8)


def values_of(*plates, quality=1):
    weights = np.full((len(plates), 2), quality)
    return trait_values(find_marks(np.stack(plates), [False] * len(plates), weights), weights)


@pytest.mark.parametrize(
    ("boxes", "shape"),
    [
        ([(34, 10, 50, 36)], "whole"),
        ([(18, 16, 26, 32), (52, 12, 61, 34)], "split"),
        ([(x, y, x + 6, y + 5) for x in (24, 39, 54) for y in (12, 28)], "broken"),
        ([(30, 9, 48, 17), (28, 22, 34, 28), (36, 32, 54, 38)], "broken"),
        ([(26, 12, 40, 32), (46, 24, 52, 31)], "irregular"),
    ],
)
def test_the_shapes_of_bands(boxes, shape):
    values = values_of(plate(*((WHITE, box) for box in boxes)))
    assert trait_states(values, "dorsal")["band_shape"] == shape
    assert sure_states(values, "dorsal").get("band_shape") != "irregular"


def test_a_state_near_its_limit_is_not_sure():
    values = values_of(plate(OUTER))
    assert sure_states(values, "dorsal")["band_colour"] == "pale"
    assert "band_colour" not in sure_states(values | {"band_red": 0.03}, "dorsal")


def test_a_red_spot_clear_of_the_red_base_is_the_bands():
    assert values_of(plate(BASE, OUTER))["band_red"] < 0.01
    assert values_of(plate(BASE, OUTER, (RED, (49, 20, 57, 28))))["band_red"] > 0.1


def test_red_in_a_band_is_the_bands_however_near_the_red_base():
    inner, base = (WHITE, (50, 8, 64, 24)), (RED, (66, 10, 92, 38))
    alone = values_of(plate(OUTER, inner, base))
    patched = values_of(plate(OUTER, inner, base, (RED, (50, 23, 68, 35))))
    assert sure_states(alone, "dorsal")["band_colour"] == "pale"
    assert sure_states(patched, "dorsal")["band_colour"] == "mixed"


def test_salmon_is_red_beside_white_but_a_band_may_be_buff():
    salmon = "#fab496"
    assert values_of(plate(OUTER, (salmon, (28, 22, 38, 32))))["band_red"] > 0.3
    assert values_of(plate(("#ebc896", OUTER[1])))["band_red"] < 0.01


@pytest.mark.parametrize("exposure", [1, 0.6])
@pytest.mark.parametrize("band", [[], [OUTER]])
def test_a_brown_tip_is_ground(band, exposure):
    def values(*marks):
        lit = plate(*marks, *band, (CREAM, (24, 61, 84, 71))) * [exposure, exposure, exposure, 1]
        return values_of(lit.astype(np.uint8))

    worn, fresh = values(("#5f3723", (0, 0, 21, 47))), values()
    assert worn["band_area"] == pytest.approx(fresh["band_area"], abs=0.01)


@pytest.mark.parametrize("colour", [CREAM, BUFF])
def test_a_bright_bar_is_a_mark_whatever_the_light(colour):
    marks = find_marks(plate(OUTER, (colour, (24, 61, 84, 71)))[None], [False])
    assert marks.colours[0, HIND, PALE, 15:22, 44:64].min() > 0.9


def test_backdrop_at_the_forewings_edge_is_no_mark():
    worn = plate((WHITE, (40, 12, 54, 34)), (WHITE, (0, 14, 10, 34)), (WHITE, (24, 0, 50, 5)))
    pale = find_marks(worn[None], [False]).colours[0, FORE, PALE]
    assert pale[:, :36].max() < 0.5 and pale[23, 47] > 0.9


def test_a_margin_is_told_only_from_whole_wings_that_agree():
    def margin(*plates, quality=1):
        return trait_states(values_of(*plates, quality=quality), "dorsal")["hindwing_margin"]

    edged, plain = plate(OUTER, MARGIN), plate(OUTER)
    assert (margin(edged, edged), margin(plain, plain)) == ("present", "absent")
    assert margin(edged, plain) == margin(edged, edged, quality=0.5) == ""


@needs_shared
def test_real_hybrids_and_worn_wings():
    detector = Detector.load()
    expected = {
        "challenge/val/3100_CAM016096_d.JPG": {"band_shape": "split"},
        "challenge/val/11496_CAM021031_d.JPG": {"band_shape": "irregular"},
        "museum/dorsal/10429037_D_lowres.png": {"band_shape": "irregular"},
        "challenge/val/10221_CAM009126_d.JPG": {"band_shape": "whole"},
        "challenge/val/5534_CAM017773_d.JPG": {"band_colour": "mixed"},
        "challenge/train/non-hybrid/CAM000127.jpg": {"band_colour": "none"},
        "challenge/val/3096_CAM016094_d.JPG": {"band_colour": "mixed"},
        "challenge/train/hybrid/CAM016749.jpg": {"band_colour": "mixed"},
        "challenge/val/40851_CS002274_d.JPG": {"hindwing_bar": "absent", "hindwing_margin": ""},
    }
    for photo, states in expected.items():
        side = read(detector, detector.trace(SHARED / "data" / photo)).row["sides"]["dorsal"]
        assert states.items() <= trait_states(side["values"], "dorsal").items(), photo


@needs_shared
def test_a_white_fringe_on_a_bright_card_is_seldom_called_absent(tmp_path):
    rows = read_rows(SHARED / "data/challenge/ref_val.csv")
    names = [row["filename"] for row in rows if row["subspecies_ref"] == "cyrbia"]
    photos = [SHARED / "data/challenge/val" / name for name in names[:: len(names) // 20][:20]]
    api.measure(photos, tmp_path, pictures=False)
    states = [row["hindwing_margin"] for row in read_rows(tmp_path / "specimens.csv")]
    assert states.count("absent") <= 3 and states.count("present") >= 11
