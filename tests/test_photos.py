import io
import struct
import zlib

import numpy as np
import pytest
import torch
from PIL import Image

from hybridwing import Model
from hybridwing.codabench import FALLBACK_SCORE
from hybridwing.photos import find_photos, read_photo
from hybridwing.views import View, render
from hybridwing_train.store import PhotoStore

T = Image.Transpose
# How a camera stores the pixels when it writes each EXIF orientation.
STORED = {
    2: T.FLIP_LEFT_RIGHT,
    3: T.ROTATE_180,
    4: T.FLIP_TOP_BOTTOM,
    5: T.TRANSPOSE,
    6: T.ROTATE_90,
    7: T.TRANSVERSE,
    8: T.ROTATE_270,
}


def png(width, height, depth, rows):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = struct.pack(">IIBBBBB", width, height, depth, 2, 0, 0, 0)
    body = zlib.compress(b"".join(b"\0" + row for row in rows))
    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", body) + chunk(b"IEND", b"")
    )


def sixteen_bit(photo, path):
    rows = [row.astype(">u2").tobytes() for row in np.asarray(photo).astype(np.uint16) * 257]
    path.write_bytes(png(*photo.size, 16, rows))


def transparent(photo, path):
    pixels = np.array(photo.convert("RGBA"))
    pixels[(pixels == pixels[0, 0]).all(axis=-1)] = (255, 0, 255, 0)
    Image.fromarray(pixels).save(path)


def oriented(number):
    def save(photo, path):
        exif = Image.Exif()
        exif[0x0112] = number
        photo.transpose(STORED[number]).save(path, exif=exif, quality=100, subsampling=0)

    return save


FORMS = {
    "a.PNG": lambda photo, path: photo.save(path),
    "a.TiF": lambda photo, path: photo.save(path, compression="tiff_lzw"),
    "a.webp": lambda photo, path: photo.save(path, lossless=True),
    "a.JPEG": lambda photo, path: photo.save(path, quality=100, subsampling=0),
    "mpo.jpg": lambda photo, path: photo.save(
        path, "MPO", save_all=True, append_images=[photo.rotate(9)], quality=100, subsampling=0
    ),
    "rgba.png": lambda photo, path: photo.convert("RGBA").save(path),
    "cmyk.tiff": lambda photo, path: photo.convert("CMYK").save(path),
    "cmyk.jpg": lambda photo, path: photo.convert("CMYK").save(path, quality=100),
    "palette.png": lambda photo, path: photo.quantize(256).save(path),
    "16-bit.png": sixteen_bit,
    "transparent.png": transparent,
    "broken-exif.png": lambda photo, path: photo.save(
        path, exif=b"Exif\0\0MM\0*\xff\xff\xff\xffnonsense"
    ),
    "no-exif-header.png": lambda photo, path: photo.save(path, exif=b"Exif\0\0nonsense"),
    **{f"exif-{number}.png": oriented(number) for number in STORED},
    **{f"exif-6.{suffix}": oriented(6) for suffix in ("jpg", "webp")},
}


@pytest.fixture(scope="module")
def model():
    loaded = Model()
    loaded.load()
    return loaded


@pytest.mark.parametrize("name", FORMS)
def test_every_form_is_read_alike_everywhere(tmp_path, drawn, detector, model, name):
    path = tmp_path / name
    FORMS[name](drawn, path)
    pixels = np.asarray(read_photo(path, 720), float)
    assert np.abs(pixels - np.asarray(drawn)).mean() < 4

    [verdict] = detector.screen(tmp_path)
    assert verdict.status == "ok"
    assert verdict.score == pytest.approx(detector.predict(drawn).score, abs=0.02)
    assert model.predict(Image.open(path)) == pytest.approx(verdict.score, abs=1e-5)

    view = View("crop", 64)
    stored, _ = PhotoStore([path], view, None, None).read(np.array([0]))
    assert np.abs(stored[0] - render(view, drawn, None).pixels.astype(float)).mean() < 4


@pytest.mark.parametrize("number", STORED)
def test_a_tiff_is_turned_once(tmp_path, drawn, number):
    drawn.transpose(STORED[number]).save(tmp_path / "a.tif", tiffinfo={0x0112: number})
    assert np.array_equal(read_photo(tmp_path / "a.tif", 720), drawn)


def test_greyscale_is_read_and_says_that_colour_is_missing(tmp_path, drawn, detector):
    grey = drawn.convert("L")
    grey.save(tmp_path / "8.png")
    grey.convert("RGB").save(tmp_path / "rgb.png")
    Image.fromarray(np.asarray(grey).astype(np.uint16) * 257).save(tmp_path / "16.png")
    verdicts = list(detector.screen(tmp_path))
    assert all("colour is missing" in verdict.status for verdict in verdicts)
    assert [verdict.score for verdict in verdicts] == pytest.approx([verdicts[0].score] * 3)


def test_bad_files_get_their_cause_and_the_fallback_score(tmp_path, drawn, detector, model, caplog):
    whole = io.BytesIO()
    drawn.save(whole, "JPEG")
    files = {
        "truncated": whole.getvalue()[:9000],
        "empty": b"",
        "web page": b"<!DOCTYPE html><html>Not found</html>",
        # Headers alone: decoding either would fail in another way.
        "250 megapixels": png(16_000, 16_000, 8, []),
        "too large": png(60_000, 60_000, 8, []),
    }
    for cause, content in files.items():
        (tmp_path / "a.jpg").write_bytes(content)
        verdict = detector.predict(tmp_path / "a.jpg")
        assert cause in verdict.status and verdict.score is None and not verdict.flagged
    assert model.predict(Image.open(io.BytesIO(files["truncated"]))) == FALLBACK_SCORE
    assert "truncated" in caplog.text


def test_litter_is_ignored_and_links_are_followed_once(tmp_path):
    for name in (
        "a.JPG",
        "deep/b.png",
        ".DS_Store",
        "._a.JPG",
        "Thumbs.db",
        "__MACOSX/c.jpg",
        "notes.txt",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "deep/loop").symlink_to(tmp_path)
    assert find_photos([tmp_path, tmp_path / "a.JPG"]) == [
        tmp_path / "a.JPG",
        tmp_path / "deep/b.png",
    ]


def test_screening_leaves_torchs_threads_as_they_were(tmp_path, drawn, detector):
    drawn.save(tmp_path / "a.jpg")
    torch.set_num_threads(2)
    try:
        assert len(list(detector.screen(tmp_path))) == 1
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(1)
