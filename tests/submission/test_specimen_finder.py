from dataclasses import replace

import numpy as np
import pytest
from benchmarks import bench_photos
from benchmarks.composed_drawers import cut_out
from PIL import Image, ImageDraw

import hybridwing_samples as samples
from helpers import CHALLENGE, SHARED, needs_shared
from hybridwing import Detector, StatusKind
from hybridwing.errors import PhotoError
from hybridwing.photos.reading import Photo
from hybridwing.photos.specimen_view import SpecimenView
from hybridwing.tensors import to_images
from hybridwing.wings.finder import WingFinder
from hybridwing.wings.plates import pair_by_side, pair_up
from hybridwing.wings.search import FOREWINGS, HINDWINGS, THORAX, WING
from hybridwing.wings.specimen_finder import SpecimenFinder
from hybridwing_train.finder.mounts import intact_pair, pin
from hybridwing_train.finder.pieces import label_detached, label_pinned
from hybridwing_train.finder.scenes import Scene
from hybridwing_train.finder.train import SceneBatches, train_specimen_finder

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
def pinned(drawn):
    """The drawn wings on a body."""
    wings = label_detached(WingFinder.load(), drawn).pieces
    return pin(intact_pair(wings), np.random.default_rng(0))


@pytest.fixture(scope="module")
def scene(pinned):
    """That specimen on a card, and its true maps."""
    scene = Scene(Image.new("RGB", (256, 128), (210, 210, 210)))
    scene.add(pinned, 1.15 * np.eye(2), np.array([4, -32]))
    return scene.picture, scene.maps > 127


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
@pytest.mark.slow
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
@pytest.mark.slow
def test_real_specimens_are_found_with_their_mount():
    assert {
        render(path).mount for path in sorted((SHARED / "data/museum").glob("*/*.png"))[::30]
    } == {"pinned"}
    assert {render(path).mount for path in sorted((CHALLENGE / "val").iterdir())[::30]} == {
        "detached"
    }


def areas(photo):
    specimen = FINDER.locate(Photo(photo))
    pixels = specimen.picture.width * specimen.picture.height
    return {(wing.kind, wing.side): wing.alpha.mean() * pixels for wing in specimen.wings}


@pytest.fixture(scope="module")
def cutout(pinned):
    return pinned.cutout.crop(pinned.cutout.getbbox()).resize((300, 170))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("setting", ["shadow", "two_tones", "cluttered", "beside_a_neighbour"])
def test_a_bench_adds_nothing_to_a_wing(cutout, setting, seed):
    plain, other = (
        areas(getattr(bench_photos, name)(cutout, np.random.default_rng(seed)))
        for name in ("plain", setting)
    )
    assert len(plain) == 4 and other.keys() == plain.keys()
    assert sum(other.values()) == pytest.approx(sum(plain.values()), rel=0.05)


@pytest.mark.parametrize("seed", range(4))
def test_one_side_gives_the_plates_of_the_whole(cutout, seed):
    whole, half = (
        setting(cutout, np.random.default_rng(seed))
        for setting in (bench_photos.plain, bench_photos.half)
    )
    assert (render(half).mount, len(render(half).wings)) == ("pinned", 2)
    assert difference(half, whole) < 12


@needs_shared
@pytest.mark.parametrize("name", ["erato_hydara", "melpomene_cythera"])
@pytest.mark.parametrize("degrees", [40, 135, 220])
def test_one_side_lying_askew_keeps_its_wing_tip(name, degrees):
    cut = cut_out(SHARED / f"data/relatives/Heliconius_{name}.webp")
    side = cut.crop((int(0.47 * cut.width), 0, *cut.size)).rotate(degrees, expand=True)
    whole, half = (
        areas(bench_photos.plain(each, np.random.default_rng(1))) for each in (cut, side)
    )
    assert half["forewing", "right"] == pytest.approx(whole["forewing", "right"], rel=0.08)


@needs_shared
def test_a_spread_specimen_may_lie_on_several_labels():
    cutout = cut_out(SHARED / "data/relatives/Heliconius_erato_hydara.webp")
    card = Image.new("RGB", (460, 330), (214, 214, 210))
    for place, colour in enumerate(["ivory", "crimson", "skyblue", "gold"]):
        ImageDraw.Draw(card).rectangle([100 + 70 * place, 60, 165 + 70 * place, 300], colour)
    card.paste(cutout, (80, 80), cutout)
    assert len(areas(card)) == 4
    strict = SpecimenFinder.load(replace(FINDER.settings, spread_quality=None))
    with pytest.raises(PhotoError, match="not plain"):
        strict.locate(Photo(card))


@needs_shared
def test_stains_on_an_envelope_are_no_wings():
    [photo] = SHARED.glob("data/originals/detached/*/melp_14-110.jpg")
    assert sorted(wing.kind for wing in render(photo).wings) == ["forewing", "hindwing"]


def test_a_card_of_two_equal_halves_is_plain():
    halves = np.repeat([[0.9, 0.3], [0.8, 0.7], [0.2, 0.9]], 500, axis=1)
    noise = np.random.default_rng(0).normal(0, 0.01, halves.shape)
    assert FINDER.colour_spread(halves + noise) < 0.03 < FINDER.colour_spread(20 * noise)


def test_a_pinned_specimens_labels_are_its_wings(scene):
    parts = label_pinned(FINDER, scene[0]).pieces[0].parts
    marked = np.asarray(parts).transpose(2, 0, 1) > 127
    for found, true in zip(marked, scene[1][[FOREWINGS, HINDWINGS]], strict=False):
        assert (found & true).sum() / (found | true).sum() > 0.85


def test_a_scenes_second_picture_is_shaded_and_bodies_come_only_with_pinning(drawn):
    sources = [label_detached(WingFinder.load(), drawn)]
    for pinning in True, False:
        pictures, maps = SceneBatches(sources, 24, pinning)[0]
        assert maps[:, THORAX].any() == pinning
        has_wings = maps[:, WING].any(axis=(1, 2))
        assert (pictures[has_wings, 1] <= pictures[has_wings, 0].astype(int) + 12).mean() > 0.99
        assert pictures[has_wings, 1].mean() < pictures[has_wings, 0].mean()


@pytest.mark.slow
def test_teaching_shows_the_segmenter_where_wings_are(tmp_path, scene):
    scene[0].save(tmp_path / "pinned.png")
    detached = sorted(samples.VAL.iterdir())[:4]
    taught = train_specimen_finder(detached, [tmp_path / "pinned.png"], steps=100, scenes=2)
    marked, true = taught.segment(to_images(scene[0]))[WING] > 0.5, scene[1][WING]
    assert (marked & true).sum() / (marked | true).sum() > 0.6
