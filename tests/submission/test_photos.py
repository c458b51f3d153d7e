import io
import pickle
import struct
import subprocess
import sys
import zlib

import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, PngImagePlugin

from hybridwing import Detector, Model, StatusKind
from hybridwing.codabench import FALLBACK_SCORE
from hybridwing.photos.files import find_photos
from hybridwing.photos.reading import Photo, read_photo
from hybridwing.photos.views import CropView
from hybridwing_train.data.store import PhotoStore

pytestmark = pytest.mark.slow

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


def twelve_bit(**options):
    def save(photo, path):
        levels = (np.asarray(photo) * (4095 / 255)).round().astype(np.uint16)
        tifffile.imwrite(path, levels, photometric="rgb", **options)

    return save


def with_metadata(photo, path):
    text = PngImagePlugin.PngInfo()
    text.add_text("history", "edit " * 500_000, zip=True)
    photo.save(path, pnginfo=text)


def with_preview(photo, path):
    with tifffile.TiffWriter(path) as file:
        file.write(np.asarray(photo), photometric="rgb")
        file.write(np.asarray(photo.reduce(8)), photometric="rgb", subfiletype=1)


def wide_gamut(photo, path):
    """The same colours in ProPhoto RGB, with a minimal ICC profile of that space."""
    prophoto = np.array([[0.7977, 0.1352, 0.0313], [0.2880, 0.7119, 0.0001], [0, 0, 0.8249]])
    srgb = np.array([[0.4361, 0.3851, 0.1431], [0.2225, 0.7169, 0.0606], [0.0139, 0.0971, 0.7141]])
    levels = np.asarray(photo) / 255
    linear = np.where(levels > 0.04045, ((levels + 0.055) / 1.055) ** 2.4, levels / 12.92)
    encoded = (linear @ np.linalg.solve(prophoto, srgb).T).clip(0, 1) ** (1 / 1.8)

    def xyz(values):
        return struct.pack(">4s4x3i", b"XYZ ", *(round(65536 * value) for value in values))

    curve = struct.pack(">4s4xIH2x", b"curv", 1, round(1.8 * 256))
    tags = {b"wtpt": xyz(prophoto.sum(axis=1))}
    for name, column in zip((b"r", b"g", b"b"), prophoto.T, strict=True):
        tags |= {name + b"XYZ": xyz(column), name + b"TRC": curve}
    index, data = struct.pack(">I", len(tags)), b""
    for name, content in tags.items():
        index += struct.pack(">4sII", name, 132 + 12 * len(tags) + len(data), len(content))
        data += content
    size = 128 + len(index) + len(data)
    header = struct.pack(">I4xI12s12x4s", size, 0x02100000, b"mntrRGB XYZ ", b"acsp").ljust(
        128, b"\0"
    )
    picture = Image.fromarray((255 * encoded).round().astype(np.uint8))
    assert np.abs(np.asarray(picture, float) - np.asarray(photo)).mean() > 8
    picture.save(path, icc_profile=header + index + data, quality=100, subsampling=0)


FORMS = {
    "prophoto.jpg": wide_gamut,
    "prophoto.png": wide_gamut,
    "12-bit.tif": twelve_bit(),
    "12-bit-big-endian.tif": twelve_bit(byteorder=">"),
    "12-bit-compressed.tif": twelve_bit(compression="zlib"),
    "metadata.png": with_metadata,
    "preview.tif": with_preview,
    "a.jp2": lambda photo, path: photo.save(path),
    "a.heic": lambda photo, path: pillow_heif.from_pillow(photo).save(path, quality=90),
    "bad-profile.png": lambda photo, path: photo.save(path, icc_profile=b"nonsense"),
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
    if name != "metadata.png":  # The caller's own Pillow refuses to open that one.
        assert model.predict(Image.open(path)) == pytest.approx(verdict.score, abs=1e-5)

    view = CropView(size=64, box=[0, 0, 1, 1])
    stored = PhotoStore([path], view, None, None).read(np.array([0])).pixels
    assert np.abs(stored[0] - view.render(Photo(drawn), None).pixels.astype(float)).mean() < 4


@pytest.mark.parametrize("number", STORED)
def test_a_tiff_is_turned_once(tmp_path, drawn, number):
    drawn.transpose(STORED[number]).save(tmp_path / "a.tif", tiffinfo={0x0112: number})
    assert np.array_equal(read_photo(tmp_path / "a.tif", 720), drawn)


def test_greyscale_is_read_and_says_that_colour_is_missing(tmp_path, drawn):
    grey = drawn.convert("L")
    grey.save(tmp_path / "8.png")
    grey.convert("RGB").save(tmp_path / "rgb.png")
    Image.fromarray(np.asarray(grey).astype(np.uint16) * 257).save(tmp_path / "16.png")
    verdicts = list(Detector.load("challenge", false_alarm_rate=0.99).screen(tmp_path))
    assert not any(verdict.flagged for verdict in verdicts)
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
        "@eaDir/SYNOPHOTO_THUMB_M.jpg",
        "$RECYCLE.BIN/d.jpg",
        "#recycle/e.jpg",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "deep/loop").symlink_to(tmp_path)
    assert find_photos([tmp_path, tmp_path / "a.JPG"]) == [
        tmp_path / "a.JPG",
        tmp_path / "deep/b.png",
    ]


def test_pages_and_raw_files_get_a_typed_status(tmp_path, drawn, detector):
    drawn.save(tmp_path / "a.tif", save_all=True, append_images=[drawn.rotate(180)])
    drawn.save(tmp_path / "b.nef", "TIFF")  # As the thumbnail that such a file starts with.
    (tmp_path / "c.rw2").write_bytes(b"IIU\0 and so on")
    verdicts = pickle.loads(pickle.dumps(list(detector.screen(tmp_path))))
    assert [(verdict.status.kind, verdict.score) for verdict in verdicts] == [
        (StatusKind.SEVERAL_PAGES, None), (StatusKind.UNREADABLE, None), (StatusKind.UNREADABLE, None),
    ]  # fmt: skip
    assert "RAW" in verdicts[2].status


def test_the_callers_image_is_left_as_it_was(tmp_path, drawn, detector):
    drawn.resize((3240, 2160)).save(tmp_path / "a.jpg")
    with Image.open(tmp_path / "a.jpg") as image:
        assert detector.predict(image).score == detector.predict(tmp_path / "a.jpg").score
        assert np.array_equal(image, Image.open(tmp_path / "a.jpg"))


def test_pillows_limits_are_left_as_they_were():
    script = """
from PIL import Image, PngImagePlugin
limits = lambda: (Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK)
before = limits()
from hybridwing.photos.reading import read_photo
read_photo(Image.new("RGB", (9, 9)), 9)
assert limits() == before
"""
    subprocess.run([sys.executable, "-c", script], check=True)
