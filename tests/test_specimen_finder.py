import numpy as np
import pytest
from PIL import Image, ImageDraw

import hybridwing_samples as samples
from helpers import CHALLENGE, SHARED, needs_shared
from hybridwing import Detector, StatusKind
from hybridwing.errors import PhotoError
from hybridwing.methods.specimens import SpecimenView
from hybridwing.photos import Photo
from hybridwing.tensors import to_images
from hybridwing.wings.finder import WingFinder
from hybridwing.wings.plates import pair_by_side, pair_up
from hybridwing.wings.specimen_finder import FOREWINGS, SpecimenFinder
from hybridwing_train.finder.mounts import make_mounted_scene
from hybridwing_train.finder.teach_specimens import label_source, teach_specimen_finder

FINDER = SpecimenFinder.load()


def render(photo):
    return SpecimenView(size=96).render(Photo(photo), FINDER)


def difference(one, other):
    return np.abs(render(one).pixels.mean(axis=0) - render(other).pixels.mean(axis=0))[
        ..., :3
    ].mean()


def framed(photo, times):
    frame = Image.new("RGB", (times * photo.width, times * photo.height), "white")
    frame.paste(photo, (photo.width // 2, photo.height))
    return frame


@pytest.fixture(scope="module")
def scene(drawn):
    """The drawn wings on a body, as the first made-up scene that is one large pinned specimen."""
    source, card = label_source(WingFinder.load(), drawn), Image.new("RGB", (8, 8), (210, 210, 210))
    scenes = (
        make_mounted_scene(source, card, (256, 128), np.random.default_rng(seed))
        for seed in range(99)
    )
    return next(
        (Image.fromarray(picture), maps)
        for picture, maps in scenes
        if maps[FOREWINGS].mean() > 0.15
    )


def test_both_mounts_give_one_kind_of_plate(drawn, scene):
    detached, pinned = render(drawn), render(scene[0])
    assert (detached.mount, pinned.mount, len(pinned.wings)) == ("detached", "pinned", 4)
    forewings = [sample.pixels[:, :48, :, 0].mean(axis=0).ravel() for sample in (detached, pinned)]
    assert np.corrcoef(*forewings)[0, 1] > 0.8


@pytest.mark.parametrize(
    "change", [lambda photo: framed(photo, 3), lambda photo: photo.rotate(90, expand=True)]
)
def test_plates_stay_the_same(drawn, scene, change):
    assert difference(change(drawn), drawn) < 8 and difference(change(scene[0]), scene[0]) < 8


def test_small_wings_are_taken_from_the_originals_pixels(tmp_path, drawn):
    framed(drawn, 5).save(tmp_path / "a.jpg", quality=95)
    assert FINDER.locate(Photo(tmp_path / "a.jpg")).picture.width > 200  # The first decode has 135.
    assert difference(tmp_path / "a.jpg", drawn) < 8


def test_what_cannot_be_judged_says_why(drawn, scene):
    def beside(left, right):
        both = Image.new("RGB", (left.width + right.width, left.height), "white")
        both.paste(left)
        both.paste(right, (left.width, 0))
        return both

    lone = drawn.copy()
    for box in ([540, 0, 1080, 720], [0, 350, 540, 720]):
        ImageDraw.Draw(lone).rectangle(box, drawn.getpixel((0, 0)))
    for picture, kind in (
        (beside(drawn, drawn), StatusKind.SEVERAL_SPECIMENS),
        (beside(scene[0], scene[0]), StatusKind.SEVERAL_SPECIMENS),
        (lone, StatusKind.LONE_WING),
        (drawn.resize((48, 32)), StatusKind.TOO_SMALL),
        (Image.new("RGB", (1, 1)), StatusKind.TOO_SMALL),
        (Image.new("RGB", (4000, 60), "white"), StatusKind.NO_WINGS),
    ):
        with pytest.raises(PhotoError) as refusal:
            render(picture)
        assert refusal.value.status.kind is kind


def test_two_left_pairs_that_are_seen_alike_are_two_specimens(drawn):
    twins = drawn.copy()
    twins.paste(drawn.crop((0, 0, 540, 720)), (540, 0))
    assert Detector.load().predict(twins).status.kind is StatusKind.SEVERAL_SPECIMENS


@pytest.mark.parametrize("shrink", [2, 3])
@pytest.mark.parametrize("turn", [0, 90])
def test_a_small_second_butterfly_gets_a_status(drawn, scene, shrink, turn):
    detector = Detector.load()
    for photo in drawn, scene[0].resize((1024, 512)):
        frame = Image.new("RGB", (2 * photo.width, photo.height), photo.getpixel((0, 0)))
        frame.paste(photo)
        assert detector.predict(frame.rotate(turn, expand=True)).score
        frame.paste(photo.reduce(shrink), (photo.width + 200, 100))
        verdict = detector.predict(frame.rotate(turn, expand=True))
        assert (verdict.status.kind, verdict.score) == (StatusKind.SEVERAL_SPECIMENS, None)


def test_a_plate_has_the_wings_of_one_side(drawn):
    """The left forewing and the right hindwing are torn, so the best two wings are not a pair."""
    torn = drawn.copy()
    for box in ([150, 60, 250, 200], [820, 500, 940, 640]):
        ImageDraw.Draw(torn).ellipse(box, torn.getpixel((0, 0)))
    wings = render(torn).wings
    for pairing, alike in ((pair_up, False), (pair_by_side, True)):
        fore, hind, *_ = pairing(wings)
        assert (fore.kind, hind.kind, fore.side == hind.side) == ("forewing", "hindwing", alike)


@needs_shared
def test_real_specimens_are_found_with_their_mount():
    assert {
        render(path).mount for path in sorted((SHARED / "data/museum").glob("*/*.png"))[::30]
    } == {"pinned"}
    assert {render(path).mount for path in sorted((CHALLENGE / "val").iterdir())[::30]} == {
        "detached"
    }


def test_teaching_shows_the_segmenter_where_pinned_forewings_are(scene):
    taught = teach_specimen_finder(sorted(samples.VAL.iterdir())[:6], steps=90).requires_grad_(
        False
    )
    marked, true = taught.segment(to_images(scene[0]))[FOREWINGS] > 0.5, scene[1][FOREWINGS]
    assert (marked & true).sum() / (marked | true).sum() > 0.4
