"""The twin of the platform runs submissions through a bundle; these check what it holds."""

import shutil

import pytest
import yaml

import hybridwing_api as api
import hybridwing_samples as samples
from helpers import read_rows


@pytest.mark.parametrize("prefix", ["", "hybrid_"])
def test_only_the_reference_data_gives_the_labels_away(tmp_path, prefix):
    lines = ["filename,hybrid_stat,ssp_indicator"]
    for row in read_rows(samples.REFERENCE):
        name = (
            f"hybrid/{prefix}{row['filename']}"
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
    assert (root / task["input_data"] / "drawn_val_01.jpg").exists() == (not prefix)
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
    for damage in (lambda path: path.write_text("no photo"), lambda path: path.unlink()):
        damage(photos / "drawn_val_03.jpg")
        with pytest.raises(ValueError, match="drawn_val_03.jpg"):
            api.bundle(photos, samples.REFERENCE, tmp_path / "c.zip")
