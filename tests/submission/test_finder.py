import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw, ImageOps

import hybridwing_samples as samples
from helpers import CHALLENGE, SHARED, needs_shared
from hybridwing.errors import PhotoError
from hybridwing.methods.wings import WingsView
from hybridwing.photos.reading import Photo, read_photo
from hybridwing.wings.finder import WingFinder, squash
from hybridwing.wings.geometry import cut_masked, whitening_frames
from hybridwing.wings.pose import read_poses
from hybridwing_samples.draw import pattern_of
from hybridwing_samples.wings import draw_specimen
from hybridwing_train.finder.train import train_finder

FINDER = WingFinder.load()


def plate(photo):
    """Both sides' plates averaged, since their order depends on small differences in quality."""
    return WingsView(size=96).render(Photo(photo), FINDER).pixels.mean(axis=0)[..., :3]


def places(photo):
    """Each wing's kind and side, by the quarter of the photo that it lies in."""
    return {
        tuple(np.argwhere(wing.mask).mean(axis=0) > 112): (wing.kind, wing.side)
        for wing in FINDER.find(photo)
    }


def test_kinds_and_sides_come_from_shape_not_place(drawn):
    assert places(drawn) == {
        (0, 0): ("forewing", "left"), (0, 1): ("forewing", "right"),
        (1, 0): ("hindwing", "left"), (1, 1): ("hindwing", "right"),
    }  # fmt: skip
    assert places(drawn.rotate(180)) == {
        (1 - row, 1 - column): wing for (row, column), wing in places(drawn).items()
    }


def other_lab(_):
    photo = draw_specimen(
        pattern_of("lativitta x notabilis"), np.random.default_rng(3), (80, 140, 225)
    )
    ImageDraw.Draw(photo).rectangle([0, 0, 50, 720], (170, 115, 60))
    return ImageOps.pad(photo, (1080, 810), color=photo.getpixel((540, 5))).rotate(180)


@pytest.mark.parametrize(
    "change",
    [
        lambda photo: photo.resize((224, 224)),
        lambda photo: photo.resize((5184, 3456)),
        lambda photo: photo.rotate(90, expand=True),
        ImageOps.mirror,
        other_lab,
    ],
)
def test_plates_stay_the_same(drawn, change):
    assert np.abs(plate(change(drawn)) - plate(drawn)).mean() < 8


def test_two_wings_are_enough_and_a_tear_lowers_quality(drawn):
    photo = drawn.copy()
    draw, backdrop = ImageDraw.Draw(photo), drawn.getpixel((0, 0))
    draw.rectangle([540, 0, 1080, 660], backdrop)
    whole = {wing.kind: wing.quality for wing in FINDER.find(photo)}
    assert len(FINDER.find(photo)) == len(whole) == 2
    draw.polygon([(120, 60), (330, 200), (120, 230)], backdrop)
    assert {wing.kind: wing.quality for wing in FINDER.find(photo)}["forewing"] < whole[
        "forewing"
    ] - 0.2


def test_nonsense_is_refused():
    random = np.random.default_rng(0)
    landscape = Image.new("RGB", (600, 400), (130, 180, 240))
    ImageDraw.Draw(landscape).polygon(
        [(0, 400), (0, 250), (200, 120), (380, 260), (600, 180), (600, 400)], (40, 70, 30)
    )
    clouds = Image.fromarray(random.integers(0, 255, (12, 12, 3), np.uint8)).resize((600, 400))
    for picture in (
        landscape,
        clouds,
        Image.new("RGB", (600, 400)),
        Image.new("RGB", (1, 1), "white"),
    ):
        with pytest.raises(PhotoError, match="no wings found"):
            FINDER.find(picture)


def found_share(paths):
    found = 0
    for path in paths:
        try:
            found += bool(FINDER.find(read_photo(path, 336)))
        except PhotoError:
            continue
    return found / len(paths)


@needs_shared
@pytest.mark.slow
def test_real_wings_are_found_and_live_butterflies_are_not():
    assert found_share(sorted((CHALLENGE / "val").iterdir())[::4]) >= 0.995
    assert found_share(sorted((SHARED / "data/species").glob("*/*"))[::20]) <= 0.01
    assert found_share([CHALLENGE / "train/non-hybrid/CAM011441.jpg"]) == 0  # Pinned whole.


@pytest.mark.slow
def test_the_finder_can_be_taught_again(drawn):
    taught = train_finder(sorted(samples.VAL.iterdir())[:8], steps=70, scenes=2, poser_steps=50)
    wings, pixels = FINDER.find(drawn), squash(drawn, 224)
    masks = np.stack([wing.mask for wing in wings])
    marked, true = taught.requires_grad_(False).segment(pixels)[0] > 0.5, masks.any(axis=0)
    assert (marked & true).sum() / (marked | true).sum() > 0.7
    [(chances, _)] = read_poses(taught.poser, [(pixels, masks.astype(np.float32))])
    assert (chances.argmax(axis=1) // 2).tolist() == [wing.kind == "hindwing" for wing in wings]


@pytest.mark.parametrize("seed", range(5))
def test_the_quick_geometry_equals_its_textbook_form(seed):
    random = np.random.default_rng(seed)
    mask = np.tril(random.random((40, 56), np.float32), seed * 5)
    rows, columns = np.nonzero(mask)
    points = np.stack([(columns + 0.5) / 28 - 1, (rows + 0.5) / 20 - 1])
    [frame], weights = whitening_frames([mask], reach=1), mask[rows, columns].astype(float)
    assert np.allclose(frame[:, :2] @ frame[:, :2].T, np.cov(points, aweights=weights), atol=1e-12)
    assert np.allclose(frame[:, 2], np.average(points, axis=1, weights=weights), atol=1e-12)

    masks = torch.from_numpy(mask)[None]
    grid = torch.affine_grid_generator(torch.tensor(frame[None]).float(), [1, 1, 24, 48], False)
    expected = torch.nn.functional.grid_sample(masks[None], grid, align_corners=False)
    assert torch.equal(
        cut_masked(torch.ones(3, 40, 56), masks, frame[None], (24, 48))[:, 3:], expected
    )
