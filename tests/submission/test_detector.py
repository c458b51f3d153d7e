import gc
import weakref

import numpy as np
import pytest
from PIL import Image

import hybridwing_samples as samples
from helpers import CHALLENGE, SHARED, needs_shared
from hybridwing import Detector, StatusKind
from hybridwing.errors import HybridwingError
from hybridwing.photos.reading import Photo
from hybridwing.wings.masks import bounds, dilate

BLANK = Image.new("RGB", (300, 200), "white")


@pytest.fixture(scope="module")
def detector():
    return Detector.load()


def assert_alike_in_any_batch(detector, photos):
    order = np.random.default_rng(0).permutation(len(photos))
    together = detector.trace_batch([photos[place] for place in order])
    for place, trace in zip(order, together, strict=True):
        alone = detector.trace(photos[place])
        assert trace.verdict.status == alone.verdict.status
        if alone.sample:
            assert trace.verdict.score == pytest.approx(alone.verdict.score, abs=1e-4)
            assert np.abs(trace.sample.pixels - alone.sample.pixels.astype(int)).max() <= 1


def test_a_photos_result_does_not_depend_on_its_batch(detector, drawn, tmp_path):
    far = Image.new("RGB", (3000, 1500), "white")
    far.paste(drawn, (900, 300))
    odd = [far, drawn, drawn.rotate(90, expand=True), BLANK, tmp_path / "missing.jpg"]
    assert_alike_in_any_batch(detector, [*odd, *sorted(samples.VAL.iterdir())[:5]])


@needs_shared
def test_nor_does_a_real_photos(detector):
    pinned = sorted((SHARED / "data/museum").glob("*/*.png"))[::200]
    assert_alike_in_any_batch(detector, pinned + sorted((CHALLENGE / "val").iterdir())[::150])


def test_a_refused_photo_is_freed_at_once(detector):
    photo = Photo(BLANK)
    kept = weakref.ref(photo)
    gc.disable()
    try:
        detector.method.look_ahead([photo])
        del photo
        assert kept() is None
    finally:
        gc.enable()


@needs_shared
def test_a_close_up_of_a_hindwing_is_a_lone_wing(detector):
    kinds = []
    for path in sorted((CHALLENGE / "val").iterdir())[::80]:
        specimen = detector.trace(path).sample.located
        mask = next(wing.mask for wing in specimen.wings if wing.kind == "hindwing")
        rows, columns = bounds(dilate(mask, 21))
        box = np.array([columns.start, rows.start, columns.stop, rows.stop]) / (
            mask.shape[::-1] * 2
        )
        close_up = specimen.picture.crop(tuple(box * (specimen.picture.size * 2)))
        kinds.append(detector.predict(close_up.resize((300, 200))).status.kind)
    assert kinds.count(StatusKind.LONE_WING) >= 13 and StatusKind.NO_WINGS not in kinds


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda detector: detector.predict(3), "photo can't be 3"),
        (lambda detector: detector.predict(["a.jpg"]), r"can't be \['a.jpg'\]"),
        (lambda detector: detector.embed(np.zeros((9, 9, 3))), "photo can't be array"),
        (lambda detector: detector.screen(None), "photos can't be None"),
        (lambda detector: detector.screen([BLANK]), "it takes paths"),
        (lambda detector: detector.screen(b"a.jpg"), "photos can't be b'a.jpg'"),
        (lambda detector: detector.threshold_at("5%"), "false_alarm_rate can't be '5%'"),
        (lambda detector: Detector(detector.model, among=[3]), "among can't be 3"),
        (lambda detector: Detector(detector.model, device=["cpu"]), "unknown device"),
        (lambda _: Detector("collections"), "`Detector.load` takes a name"),
        (lambda _: Detector.load(3), "model can't be 3"),
    ],
)
def test_an_argument_of_the_wrong_type_is_named(detector, call, message):
    with pytest.raises(HybridwingError, match=message):
        call(detector)
