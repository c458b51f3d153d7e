"""Photos in forms that a plain decode gets wrong: each is read rightly, or its status says why."""

import errno
import struct
import subprocess
import sys
import zlib

import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageCms, ImageFile, ImageOps, features

import hybridwing_samples as samples
from hybridwing import StatusKind
from hybridwing.errors import PhotoError
from hybridwing.photos.reading import read_photo

PHOTO = Image.open(samples.VAL / "drawn_val_09.jpg").resize((192, 128))
PIXELS = np.asarray(PHOTO)
# Linear sRGB to linear RGB of each space.
TO_ADOBE = [[0.7151, 0.2849, 0], [0, 1, 0], [0, 0.0412, 0.9588]]
TO_P3 = [[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]]
TO_2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
COLOURFUL = np.uint8([[220, 40, 30], [240, 210, 60], [40, 160, 70], [40, 60, 200]])
COLOURFUL = np.tile(COLOURFUL.repeat(32, axis=0), (64, 1, 1))


def error(source, expected=PIXELS):
    return np.abs(np.asarray(read_photo(source, 128), float) - expected).mean()


def status(source):
    with pytest.raises(PhotoError) as raised:
        read_photo(source, 128)
    return raised.value.status


def write_tiff(path, bits=16, planar="contig", extras=(), pixels=PIXELS, **options):
    """Extra channels of kind 0 are masks, and the others opaque alpha."""
    mask = np.uint8(pixels[..., 0] > 100) * 255
    levels = np.dstack([pixels, *(mask | 255 if kind else mask for kind in extras)])
    levels = (levels * ((2**bits - 1) / 255)).round().astype(np.uint8 if bits == 8 else np.uint16)
    levels = np.moveaxis(levels, -1, 0) if planar == "separate" else levels
    options = {"photometric": "rgb", "planarconfig": planar, "extrasamples": extras} | options
    tifffile.imwrite(path, levels, **options)
    return path


@pytest.mark.parametrize("planar", ["contig", "separate"])
@pytest.mark.parametrize("bits", [8, 12, 16])
def test_every_layout_of_a_tiff_is_read_rightly(tmp_path, bits, planar):
    for extras in (), (0,), (1,), (2,), (0, 0), (2, 0), (0, 0, 0, 0):
        for options in {}, {"compression": "zlib"}, {"tile": (32, 32), "byteorder": ">"}:
            path = write_tiff(tmp_path / "a.tif", bits, planar, extras, **options)
            assert error(path) < 0.5, (extras, options)


@pytest.mark.parametrize("mode", ["CMYK", "YCbCr"])
@pytest.mark.parametrize("planar", ["contig", "separate"])
def test_a_tiff_in_other_colours_is_read_rightly(tmp_path, mode, planar):
    bits, photometric = (16, "separated") if mode == "CMYK" else (8, "ycbcr")
    pixels = np.asarray(PHOTO.convert(mode))
    assert (
        error(write_tiff(tmp_path / "a.tif", bits, planar, (), pixels, photometric=photometric)) < 2
    )


def test_a_planar_tiff_keeps_its_orientation_and_profile_also_when_handed_over_open(tmp_path):
    from hybridwing.photos.colour_spaces import _profile

    tags = [(274, "H", 1, 6, True), (34675, "B", None, _profile("Adobe RGB"), True)]
    stored = np.rot90(in_space(TO_ADOBE, 563 / 256))
    path = write_tiff(tmp_path / "a.tif", 16, "separate", (), stored, extratags=tags)
    assert error(path, COLOURFUL) < 1 and error(Image.open(path), COLOURFUL) < 1


def test_a_tiff_that_cannot_be_read_names_the_cause(tmp_path, monkeypatch):
    tifffile.imwrite(tmp_path / "float.tif", np.float32(PIXELS / 255), photometric="rgb")
    assert "floating-point" in status(tmp_path / "float.tif")

    masked = write_tiff(tmp_path / "masks.tif", extras=(0, 0))
    with tifffile.TiffFile(masked, mode="r+b") as file:
        file.pages[0].tags["Compression"].overwrite(tifffile.COMPRESSION.JBIG)
    assert "packed by JBIG" in status(masked)

    planar = write_tiff(tmp_path / "planar.tif", planar="separate")
    for kept in 6, 50_000:
        (tmp_path / "cut.tif").write_bytes(planar.read_bytes()[:kept])
        assert status(tmp_path / "cut.tif").kind == StatusKind.DAMAGED
    garbled = Image.open(planar)
    garbled.load()
    assert "decoded wrongly" in status(garbled)
    monkeypatch.setitem(sys.modules, "tifffile", None)  # As on the platform.
    assert "tifffile" in status(planar)


@pytest.mark.parametrize(
    "layout", [{"bits": 8}, {"bits": 12}, {"planar": "separate"}, {"extras": (0, 0)}]
)
@pytest.mark.parametrize("marked", [0, 1])
def test_a_tiffs_photo_is_found_among_thumbnails_and_repeats(tmp_path, layout, marked):
    path, thumbnail = tmp_path / "a.tif", np.asarray(PHOTO.reduce(4))
    tifffile.imwrite(path, thumbnail, photometric="rgb", subfiletype=marked)
    for _ in range(2):
        write_tiff(path, append=True, **layout)
        assert error(path) < 0.5 and error(Image.open(path)) < 0.5
    write_tiff(path, append=True, pixels=PIXELS[::-1], **layout)
    assert status(path).kind == StatusKind.SEVERAL_PAGES


def test_a_preview_does_not_stand_in_for_a_photo_that_lies_below_it(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(PIXELS[::2, ::2], photometric="rgb", subfiletype=1, subifds=1)
        file.write(PIXELS, photometric="rgb")
    assert "preview" in status(tmp_path / "a.tif")


def in_space(matrix, gamma=None):
    """COLOURFUL with other primaries, and sRGB's curve unless a gamma is given."""
    levels = COLOURFUL / 255
    light = ((levels + 0.055) / 1.055) ** 2.4 @ np.transpose(matrix)
    coded = light ** (1 / gamma) if gamma else 1.055 * light ** (1 / 2.4) - 0.055
    pixels = np.uint8((255 * coded).round())
    assert np.abs(pixels - COLOURFUL.astype(float)).mean() > 7
    return pixels


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp"])
def test_adobe_rgb_that_only_exif_declares_is_converted(tmp_path, name):
    exif, path = Image.Exif(), tmp_path / name
    exif[0x8769] = {0xA001: 0xFFFF, 0xA005: {1: "R03"}}
    options = {"exif": exif.tobytes(), "quality": 100, "subsampling": 0, "lossless": True}
    Image.fromarray(in_space(TO_ADOBE, 563 / 256)).save(path, **options)
    assert error(path, COLOURFUL) < 1.5 and error(Image.open(path), COLOURFUL) < 1.5

    # An editor that converts the photo embeds a profile, and leaves the camera's EXIF as it was.
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(COLOURFUL).save(path, icc_profile=srgb, **options)
    assert error(path, COLOURFUL) < 1.5


def test_and_in_a_cameras_tiff(tmp_path):
    pixels = in_space(TO_ADOBE, 563 / 256)
    path = write_tiff(tmp_path / "a.tif", 8, pixels=pixels, extratags=[(34664, "I", 1, 0, True)])
    content = path.read_bytes()
    # Neither library writes EXIF's inner tables into a TIFF, so they are added at its end.
    interop = struct.pack("<HHHI4sI", 1, 1, 2, 4, b"R03", 0)
    details = struct.pack("<HHHIII", 1, 0xA005, 4, 1, len(content), 0)
    pointer = struct.pack("<HHII", 0x8769, 4, 1, len(content) + len(interop))
    content = content.replace(struct.pack("<HHII", 34664, 4, 1, 0), pointer)
    path.write_bytes(content + interop + details)
    assert error(path, COLOURFUL) < 1.5


def save_heif(path, pixels, **options):
    quick = {"preset": "ultrafast", "x265:pools": "1"}
    pillow_heif.from_pillow(Image.fromarray(pixels)).save(
        path, quality=100, chroma=444, enc_params=quick, **options
    )


def save_with_codes(path, pixels, primaries, curve):
    if path.suffix == ".heic":
        codes = {"color_primaries": primaries, "transfer_characteristics": curve}
        return save_heif(path, pixels, matrix_coefficients=6, full_range_flag=1, **codes)
    if path.suffix == ".avif" and "avif" not in features.get_supported_modules():
        pytest.skip("this Pillow has no AVIF")
    Image.fromarray(pixels).save(path, quality=100, subsampling="4:4:4")
    content = path.read_bytes()
    if path.suffix == ".avif":
        place = content.index(b"colrnclx") + 8
        content = content[:place] + struct.pack(">HH", primaries, curve) + content[place + 4 :]
    else:
        chunk = b"cICP" + bytes([primaries, curve, 0, 1])
        content = content[:33] + struct.pack(">I8sI", 4, chunk, zlib.crc32(chunk)) + content[33:]
    path.write_bytes(content)


@pytest.mark.parametrize("name", ["a.heic", "a.avif", "a.png"])
def test_a_wide_gamut_is_converted_and_hdr_is_named(tmp_path, name):
    path = tmp_path / name
    for primaries, pixels in (1, COLOURFUL), (9, in_space(TO_2020)), (12, in_space(TO_P3)):
        save_with_codes(path, pixels, primaries, 13)
        assert error(path, COLOURFUL) < 2 and error(Image.open(path), COLOURFUL) < 2
    for curve, cause in (16, "HDR photo (PQ)"), (18, "HDR photo (HLG)"), (8, "unusual colour"):
        save_with_codes(path, COLOURFUL, 9, curve)
        assert cause in status(path)


def test_a_heics_thumbnail_is_never_taken_for_the_photo(tmp_path):
    save_heif(tmp_path / "plain.heic", np.asarray(PHOTO.resize((768, 512))))
    save_heif(tmp_path / "a.heic", np.asarray(PHOTO.resize((768, 512))), thumbnails=[300])
    assert np.array_equal(*(read_photo(tmp_path / name, 128) for name in ("plain.heic", "a.heic")))


@pytest.mark.parametrize(
    ("failure", "start"),
    [(MemoryError(), "out of memory"), (OSError(errno.EIO, "Input/output error"), "unreadable")],
)
def test_the_machines_faults_are_not_called_damage(monkeypatch, failure, start):
    def fail(image):
        raise failure

    monkeypatch.setattr(ImageFile.ImageFile, "load", fail)
    assert status(samples.VAL / "drawn_val_01.jpg").startswith(start)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits a process's memory so")
@pytest.mark.slow
def test_a_decoder_that_runs_out_of_memory_does_not_call_the_photo_damaged(tmp_path):
    """libjpeg holds all of a progressive photo, and Pillow reports its failure as broken data."""
    Image.new("RGB", (6000, 4000)).save(tmp_path / "a.jpg", progressive=True, subsampling=0)
    script = """
import resource, sys
from hybridwing.photos.reading import read_photo
read_photo(sys.argv[1], 128)
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**25, used + 2**25))
read_photo(sys.argv[1], 128)
"""
    ran = subprocess.run([sys.executable, "-c", script, tmp_path / "a.jpg"], capture_output=True)
    assert b"PhotoError: out of memory" in ran.stderr.splitlines()[-1]


def test_a_smaller_page_of_another_shape_is_no_thumbnail(tmp_path):
    pages = [PHOTO.resize((900, 600)), PHOTO.resize((400, 150))]
    pages[0].save(tmp_path / "a.tif", save_all=True, append_images=pages[1:])
    assert status(tmp_path / "a.tif").kind == StatusKind.SEVERAL_PAGES


@pytest.mark.parametrize("planar", ["contig", "separate"])
@pytest.mark.parametrize("size", [(96, 64), (80, 60), (48, 32)])
def test_a_small_page_is_a_thumbnail_only_if_it_shows_the_same_specimen(tmp_path, planar, size):
    other = Image.open(samples.VAL / "drawn_val_10.jpg")
    for name, picture in ("same", PHOTO), ("other", other):
        path = write_tiff(tmp_path / f"{name}.tif", planar=planar)
        tifffile.imwrite(
            path, np.asarray(ImageOps.pad(picture.resize(PHOTO.size), size)), append=True
        )
    assert error(tmp_path / "same.tif") < 0.5
    assert status(tmp_path / "other.tif").kind == StatusKind.SEVERAL_PAGES
