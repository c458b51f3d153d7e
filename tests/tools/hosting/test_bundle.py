"""The twin of the platform runs submissions through a bundle; these check what it holds."""

import io
import shutil
import struct
import subprocess
import sys
import tracemalloc
import zipfile
import zlib

import numpy as np
import pytest
import tifffile
import yaml
from PIL import ExifTags, Image, ImageCms, ImageOps, PngImagePlugin
from scipy import ndimage
from sklearn.metrics import roc_auc_score

import hybridwing_api as api
import hybridwing_samples as samples
from helpers import read_rows
from hybridwing.photos.reading import read_photo

LABEL = b"plesseni"
PIXELS = np.random.default_rng(0).integers(0, 256, (40, 56, 3), np.uint8)
PHOTO = Image.fromarray(PIXELS)


def bundled(folder, files, hybrids=None):
    """Bundle photos: first the hybrids, by default half. Returns each one's new path, by its old name."""
    (folder / "photos").mkdir(parents=True)
    lines = ["filename,hybrid_stat,ssp_indicator"]
    for number, (name, content) in enumerate(files.items()):
        (folder / "photos" / name).write_bytes(content)
        lines.append(f"{name},{int(number < (hybrids or len(files) / 2))},mimic")
    (folder / "ref.csv").write_text("\n".join(lines))
    shutil.unpack_archive(
        api.bundle(folder / "photos", folder / "ref.csv", folder / "c.zip"), folder
    )
    rows = read_rows(folder / "reference_data/ref_val.csv")
    return {row["original_filename"]: folder / "input_data" / row["filename"] for row in rows}


def saved(kind, image=PHOTO, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def profile(name):
    """sRGB with red and green swapped, so that losing it shows."""
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"?XYZ").replace(b"gXYZ", b"rXYZ").replace(b"?XYZ", b"gXYZ")
    named = swapped.replace("sRGB bui".encode("utf-16-be"), name.decode().encode("utf-16-be"))
    assert named != swapped
    return named[:100] + name + named[108:]


def exif(**tags):
    block = Image.Exif()
    block.update({ExifTags.Base[name]: value for name, value in tags.items()})
    return block.tobytes()


def segment(marker, content):
    return struct.pack(">BBH", 0xFF, marker, len(content) + 2) + content


def labelled(kind, label, **options):
    """A turned photo with a colour profile, and a label wherever its format has room for one."""
    options |= {
        "icc_profile": profile(label),
        "exif": exif(Orientation=6, ImageDescription=label.decode()),
        "xmp": b"<x>" + label + b"</x>",
        "comment": label,
        "dpi": (label[0], label[0]),
        "pnginfo": PngImagePlugin.PngInfo(),
    }
    options["pnginfo"].add_text("Title", label.decode(), zip=True)
    options["pnginfo"].add(b"prVt", label, after_idat=True)
    if options.get("save_all"):
        options["append_images"] = [Image.new("RGB", PHOTO.size, tuple(label[:3]))]
    content = saved(kind, **options)
    if kind in ("JPEG", "MPO"):
        thumbnail = segment(0xE0, b"JFXX\0\x10" + saved("JPEG", comment=label))
        iptc = segment(0xED, b"Photoshop 3.0\x008BIM\4\4\0\0\0\0\0\x08" + label)
        content = (
            content[:2] + thumbnail + iptc + content[2:-2] + segment(0xFE, label) + content[-2:]
        )
    return content + label


def seen(path):
    """The pixels as an entrant's Pillow gives them, upright, and their colours by the profile."""
    with Image.open(path) as image:
        icc = image.info.get("icc_profile")
        upright = ImageOps.exif_transpose(image)
    srgb = ImageCms.createProfile("sRGB")
    managed = ImageCms.profileToProfile(upright, io.BytesIO(icc), srgb) if icc else upright
    return upright.mode, upright.size, upright.tobytes(), managed.convert("RGBA").tobytes()


@pytest.mark.slow
def test_a_bundle_is_whole_and_scores_as_its_photos_do(tmp_path):
    lines = ["filename,hybrid_stat,ssp_indicator"]
    for row in read_rows(samples.REFERENCE):
        name = (
            f"hybrid/{row['filename']}"
            if row["hybrid_stat"] == "1"
            else f"non-hybrid/{row['filename']}"
        )
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(samples.VAL / row["filename"], tmp_path / name)
        lines.append(f"{name},{row['hybrid_stat']},{row['ssp_indicator']}")
    (tmp_path / "ref.csv").write_text("\n".join(lines))
    root = tmp_path / "unpacked"
    shutil.unpack_archive(
        api.bundle(tmp_path, tmp_path / "ref.csv", tmp_path / "c.zip", title="Wings: #1"), root
    )

    competition = yaml.safe_load((root / "competition.yaml").read_text())
    [task], [phase] = competition["tasks"], competition["phases"]
    named = [
        competition["image"],
        competition["terms"],
        *(page["file"] for page in competition["pages"]),
    ]
    assert competition["title"] == "Wings: #1" and all(
        (root / name).stat().st_size for name in named
    )
    assert not any("hybrid" in path.name for path in (root / task["input_data"]).iterdir())
    assert phase["hide_prediction_output"] and phase["hide_score_output"]
    assert not competition["enable_detailed_results"]
    reference = root / task["reference_data"] / "ref_val.csv"
    result = api.evaluate(
        root / phase["starting_kit"], root / task["input_data"], reference, tmp_path / "out"
    )
    original = api.evaluate(
        root / phase["starting_kit"], samples.VAL, samples.REFERENCE, tmp_path / "out"
    )
    assert result["scores"] == original["scores"]
    assert {column["key"] for column in competition["leaderboards"][0]["columns"]} == set(
        result["scores"]
    )


def test_a_photo_that_is_missing_or_would_not_open_is_named(tmp_path):
    photos = shutil.copytree(samples.VAL, tmp_path / "photos")
    for damage in (
        lambda path: path.write_bytes(path.read_bytes()[:-2000]),
        lambda path: path.write_text("no photo"),
        lambda path: path.unlink(),
    ):
        damage(photos / "drawn_val_03.jpg")
        with pytest.raises(ValueError, match="drawn_val_03.jpg"):
            api.bundle(photos, samples.REFERENCE, tmp_path / "c.zip")


def test_names_and_order_say_nothing_and_the_reference_maps_them_back(tmp_path):
    names = [f"plesseni_x_malleti_{n:02}.JPG" if n < 20 else f"pz{n}.jpeg" for n in range(40)]
    files = {name: saved("JPEG", PHOTO.rotate(n)) for n, name in enumerate(names)}
    first, second = (bundled(tmp_path / run, files) for run in "ab")
    for photos in (first, second):
        assert {(len(path.stem), path.suffix) for path in photos.values()} == {(24, ".jpg")}
        assert list(photos) == sorted(photos, key=photos.get) != names
        assert all(
            seen(path) == seen(tmp_path / "a/photos" / name) for name, path in photos.items()
        )
    # Whoever has the same photos and table can't work the names or the order out again.
    assert list(first) != list(second)
    assert not {path.name for path in first.values()} & {path.name for path in second.values()}
    assert (tmp_path / "a/c.zip").read_bytes().count(LABEL) == 20  # In the reference.


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("JPEG", {}),
        ("JPEG", {"progressive": True, "restart_marker_blocks": 2}),
        ("JPEG", {"keep_rgb": True}),
        ("MPO", {"save_all": True}),
        ("PNG", {}),
        ("PNG", {"save_all": True}),
        ("TIFF", {"save_all": True}),
        ("TIFF", {"compression": "tiff_lzw"}),
        ("WEBP", {}),
        ("WEBP", {"save_all": True, "lossless": True}),
        ("BMP", {}),
    ],
)
def test_photos_that_differ_only_in_metadata_become_the_same_file(tmp_path, kind, options):
    files = {
        f"{label.decode()}.img": labelled(kind, label, **options) for label in (LABEL, b"lativitt")
    }
    hybrid, pure = bundled(tmp_path, files).values()
    assert hybrid.read_bytes() == pure.read_bytes()
    assert seen(hybrid) == seen(tmp_path / "photos/plesseni.img")
    assert hybrid.suffix == (".jpg" if kind in ("JPEG", "MPO") else ".png")


def deep_png():
    """Twelve bits of colour in sixteen, of which Pillow alone would keep four."""
    rows = b"".join(b"\0" + (row.astype(int) * 16).astype(">u2").tobytes() for row in PIXELS)
    file = io.BytesIO()
    file.write(saved("PNG")[:8])
    PngImagePlugin.putchunk(file, b"IHDR", struct.pack(">IIBB3x", *PHOTO.size, 16, 2))
    for kind, content in (
        (b"tEXt", b"a\0" + LABEL),
        (b"IDAT", zlib.compress(rows)),
        (b"IEND", b""),
    ):
        PngImagePlugin.putchunk(file, kind, content)
    return file.getvalue()


ADOBE_RGB = exif(ExifOffset={0xA001: 0xFFFF, 0xA005: {1: "R03"}, 0x9286: LABEL})
VERSION_2 = profile(LABEL)[:8] + b"\2" + profile(LABEL)[9:]


@pytest.mark.parametrize(
    "files",
    [
        {
            "cmyk.jpg": saved("JPEG", PHOTO.convert("CMYK")),
            "grey.jpg": saved("JPEG", PHOTO.convert("L")),
            "adobe.jpg": saved("JPEG", exif=ADOBE_RGB),
            "version-2.jpg": saved("JPEG", icc_profile=VERSION_2),
            "xmp.jpg": saved("JPEG", xmp=b'<x tiff:Orientation="8"/>'),
        },
        {
            "deep.png": deep_png(),
            "palette.png": saved("PNG", PHOTO.quantize(9), transparency=3),
            "grey.tif": saved("TIFF", Image.fromarray(PIXELS[..., 0].astype(np.uint16) * 200)),
            "alpha.webp": saved("WEBP", PHOTO.convert("RGBA").rotate(9)),
            "adobe.jpg": saved("JPEG", exif=ADOBE_RGB),
        },
    ],
)
def test_every_kind_of_pixel_looks_as_it_did_in_one_format(tmp_path, files):
    photos = bundled(tmp_path, files)
    assert len({tuple(traces(path).items()) for path in photos.values()}) == 1
    for name, path in photos.items():
        original = read_photo(tmp_path / "photos" / name, 40)
        assert LABEL not in path.read_bytes()
        if original.size == PHOTO.size:
            error = np.abs(np.asarray(Image.open(path), float) - np.asarray(original)).mean()
            assert error <= (
                5 if path.suffix == ".jpg" else 0
            )  # Noise is the hardest case for JPEG.


def deep_tiff():
    deep = io.BytesIO()
    tifffile.imwrite(deep, PIXELS.astype(np.uint16) * 16, photometric="rgb")
    return deep.getvalue()


@pytest.mark.parametrize("photo", [deep_png(), deep_tiff()], ids=["png", "tiff"])
def test_twelve_bits_of_colour_do_not_turn_black(tmp_path, photo):
    path = bundled(tmp_path, {"a.img": photo, "b.img": photo})["a.img"]
    assert np.abs(np.asarray(Image.open(path), float) - PIXELS).max() <= 1


def traces(path):
    """All that an entry can read of a photo without its pixels."""
    with Image.open(path) as image:
        found = {
            key: getattr(image, key, None)
            for key in ("size", "mode", "format", "info", "quantization", "layer")
        }
    content = path.read_bytes()
    header = content[: content.index(b"\xff\xda" if image.format == "JPEG" else b"IDAT") - 4]
    return {key: repr(value) for key, value in found.items()} | {
        "header": header,
        "bytes": len(content),
        "suffix": path.suffix,
    }


def drawn_photos(count):
    return [Image.open(path) for path in sorted(samples.VAL.iterdir())[:count]]


CAMERAS = {
    "larger": lambda photo: saved("JPEG", photo.resize((504, 336))),
    "other shape": lambda photo: saved(
        "JPEG", ImageOps.expand(photo, (0, 14), photo.getpixel((0, 0)))
    ),
    "sideways": lambda photo: saved(
        "JPEG", photo.rotate(90, expand=True), exif=exif(Orientation=6)
    ),
    "upside down": lambda photo: saved("JPEG", photo.rotate(180), exif=exif(Orientation=3)),
    "quality": lambda photo: saved("JPEG", photo, quality=30),
    "subsampling": lambda photo: saved("JPEG", photo, subsampling=0),
    "profile": lambda photo: saved("JPEG", photo, icc_profile=profile(LABEL)),
    "adobe": lambda photo: saved("JPEG", photo, exif=ADOBE_RGB),
    "format": lambda photo: saved("TIFF", photo),
}


@pytest.mark.parametrize("camera", CAMERAS)
@pytest.mark.parametrize("hybrids", [1, 4])
def test_nothing_but_pixels_tells_hybrids_from_another_camera(tmp_path, caplog, camera, hybrids):
    files = {
        f"{n}.img": CAMERAS[camera](photo) if n < hybrids else saved("JPEG", photo)
        for n, photo in enumerate(drawn_photos(8))
    }
    photos = bundled(tmp_path, files, hybrids)
    is_hybrid = [int(name[0]) < hybrids for name in photos]
    found = [traces(path) for path in photos.values()]
    for key in found[0]:
        kinds = [each[key] for each in found]
        assert roc_auc_score(is_hybrid, [kinds.index(kind) for kind in kinds]) == 0.5, key
    with zipfile.ZipFile(tmp_path / "c.zip") as archive:
        assert len({entry.date_time for entry in archive.infolist()}) == 1
    assert "Warning" not in caplog.text


@pytest.mark.parametrize(
    "options", [{}, {"optimize": True}, {"progressive": True}, {"exif": ADOBE_RGB}]
)
def test_jpegs_that_are_alike_are_not_encoded_again(tmp_path, options):
    files = {f"{n}.jpg": saved("JPEG", photo, **options) for n, photo in enumerate(drawn_photos(4))}
    for name, path in bundled(tmp_path, files).items():
        original = tmp_path / "photos" / name
        assert path.read_bytes()[-999:] == files[name][-999:] and seen(path) == seen(original)
        assert read_photo(path, 224).tobytes() == read_photo(original, 224).tobytes()


def dark_box(photo):
    """The width and height of the wings."""
    dark = ndimage.binary_opening(np.asarray(photo.convert("L")) < 100)  # Less the label's letters.
    return np.ptp(np.argwhere(dark), axis=0)[::-1]


@pytest.mark.parametrize(
    ("border", "has_margins"), [((0, 30), False), ((90, 0), False), ((0, 200), False), (None, True)]
)
def test_wings_of_another_shape_of_photo_stay_whole_and_in_proportion(
    tmp_path, drawn, border, has_margins
):
    photo = drawn.resize((336, 224))
    # A backdrop that no flat margin could pass for. The last photo has none to spare.
    other = (
        ImageOps.expand(photo, border, (150, 190, 150)) if border else photo.rotate(90, expand=True)
    )
    files = {
        "a.png": saved("PNG", other),
        "b.png": saved("PNG", photo),
        "c.png": saved("PNG", photo),
    }
    with Image.open(bundled(tmp_path, files, 1)["a.png"]) as image:
        scales = dark_box(image) / dark_box(other)
        assert scales[0] == pytest.approx(scales[1], rel=0.05)
        assert image.width / image.height == pytest.approx(1.5, abs=0.02)
        if not has_margins:
            assert np.abs(np.asarray(image, float) - np.asarray(photo)).mean() < 1


def test_a_stray_small_photo_does_not_shrink_the_rest(tmp_path):
    files = {f"{n}.jpg": saved("JPEG", PHOTO if n else PHOTO.reduce(4)) for n in range(6)}
    assert {Image.open(path).size for path in bundled(tmp_path, files).values()} == {PHOTO.size}


@pytest.mark.parametrize("option", ["optimize", "progressive", "restart_marker_rows"])
def test_the_way_that_hybrids_were_saved_is_not_passed_on(tmp_path, option):
    files = {f"{n}.jpg": saved("JPEG", **{option: int(n < 5)}) for n in range(10)}
    assert len({path.read_bytes() for path in bundled(tmp_path, files).values()}) == 1


@pytest.mark.slow
def test_the_scoring_log_says_no_more_than_the_leaderboard(tmp_path):
    photos = bundled(tmp_path, {f"{n}.jpg": saved("JPEG") for n in range(4)})
    (tmp_path / "reference_data").rename(tmp_path / "ref")
    (tmp_path / "res").mkdir()
    (tmp_path / "res/predictions.txt").write_text("".join(f"{p.name},0\n" for p in photos.values()))
    command = [sys.executable, tmp_path / "scoring_program/score.py", tmp_path, tmp_path / "out"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert log.split() == ["Mimic", "recall", "0.000", "Mimic", "AP", "0.500"]


def test_photos_pass_through_memory_one_at_a_time(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (700, 700, 3), np.uint8)
    photo = saved("JPEG", Image.fromarray(noise), quality=100)
    tracemalloc.start()
    try:
        bundled(tmp_path, {f"{n}.jpg": photo for n in range(30)})
        assert tracemalloc.get_traced_memory()[1] < 15 * len(photo)
    finally:
        tracemalloc.stop()


def test_a_tiffs_thumbnail_does_not_stand_in_for_it(tmp_path):
    tiff = saved("TIFF", PHOTO.reduce(4), save_all=True, append_images=[PHOTO.copy()])
    with Image.open(bundled(tmp_path, {"a.tif": tiff, "b.tif": tiff})["a.tif"]) as image:
        assert image.tobytes() == PHOTO.tobytes()


def test_a_wing_that_the_finder_passes_over_is_not_cut(tmp_path, drawn, caplog):
    """Of five wings it keeps four, as it does when it takes a white standard for one."""
    photo = drawn.resize((336, 224))
    tall = Image.new("RGB", (336, 560), photo.getpixel((2, 2)))
    tall.paste(photo)
    shapes, _ = ndimage.label(np.asarray(photo.convert("L")) < 100)
    rows, columns = ndimage.find_objects(shapes)[np.bincount(shapes.ravel())[1:].argmax()]
    tall.paste(photo.crop((columns.start, rows.start, columns.stop, rows.stop)), (60, 450))
    files = {"a.png": saved("PNG", tall)} | dict.fromkeys(("b.png", "c.png"), saved("PNG", photo))
    with Image.open(bundled(tmp_path, files, 1)["a.png"]) as image:
        scales = dark_box(image) / dark_box(tall)
    assert scales[0] == pytest.approx(scales[1], rel=0.1)
    assert "1 of 1 hybrids' photos and 0 of 2 others got margins" in caplog.text
