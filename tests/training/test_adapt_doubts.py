"""What `adapt` does with references that would switch flags off, and with a curator's word on them."""

import shutil
import time
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import hybridwing_api as api
import hybridwing_samples as samples
from helpers import CHALLENGE, ROOT, SHARED, kill_when, needs_shared, read_rows
from hybridwing import Detector, StatusKind
from hybridwing.errors import HybridwingError
from hybridwing.saved.models import load_model
from hybridwing_collection.labels import list_photos
from hybridwing_io.outputs import OutputError
from hybridwing_train.adapting.bases import prepare_base
from hybridwing_train.adapting.references import ReferenceReader
from hybridwing_train.engine.model_output import claim_model

pytestmark = pytest.mark.slow

BASE = "challenge"


def drawn(subspecies):
    rows = read_rows(samples.TRAIN_TABLE)
    names = [row["filename"] for row in rows if row["subspecies"] == subspecies]
    return [next(samples.TRAIN.rglob(name)) for name in names]


def real(name):
    rows = read_rows(CHALLENGE / "ref_val.csv")
    return [CHALLENGE / "val" / row["filename"] for row in rows if row["subspecies_ref"] == name]


def in_folders(root, groups):
    for name, photos in groups.items():
        (root / name).mkdir(parents=True)
        for photo in photos:
            shutil.copy(photo, root / name)
    return root


def flags(model, photos):
    return [verdict.flagged for verdict in Detector.load(model).screen(photos)]


def doubted_names(folder, base):
    from hybridwing_train.adapting.crosses import find_crosses

    base, extractor, _ = prepare_base(load_model(base, "hybrid"))
    return find_crosses(
        base, ReferenceReader(base, extractor).read(list_photos([(folder, folder)]))[0], ()
    )


def test_hybrids_under_a_name_are_taught_as_pure_only_if_the_user_insists(tmp_path):
    parents = {"alba": drawn("notabilis")[:6], "radiata": drawn("lativitta")[:6]}
    photos = in_folders(tmp_path / "photos", parents | {"À vérifier": drawn("")[:5]})
    base = ROOT / "tests/format_2/wings"
    result = api.adapt(photos, photos, tmp_path / "safe", model=base)
    assert result.references == {"alba": 6, "radiata": 6}
    (line,) = result.contradicting
    assert "alba x radiata" in line and line.endswith("--pure 'à vérifier'")
    assert all(flags(result.model, drawn("")[5:]))

    result = api.adapt(photos, photos, tmp_path / "insisted", model=base, pure="À vérifier")
    assert "à vérifier" in result.references
    with pytest.raises(HybridwingError, match="--pure alda: no reference.*alba"):
        api.adapt(photos, photos, tmp_path / "mistyped", model=BASE, pure=["alda"])


@pytest.mark.parametrize("first", ["notabilis", "alba"])
def test_only_plain_flags_make_a_name_a_cross(tmp_path, first):
    from hybridwing_train.adapting.bases import base_scale
    from hybridwing_train.adapting.crosses import find_crosses

    groups = {first: drawn("notabilis"), "lativitta": drawn("lativitta"), "new": drawn("")}
    photos = in_folders(tmp_path, {name: own[:4] for name, own in groups.items()})
    base, extractor, _ = prepare_base(load_model(ROOT / "tests/format_2/wings", "hybrid"))
    references = ReferenceReader(base, extractor).read(list_photos([(photos, photos)]))[0]
    assert "new" in find_crosses(base, references, ())
    barely = base_scale(base)[0] + 0.5
    weak = [replace(each, evidence=min(each.evidence, barely)) for each in references]
    assert "new" not in find_crosses(base, weak, ())


@needs_shared
def test_hybrids_that_the_base_has_learned_are_told_without_their_parents(tmp_path):
    groups = {"intermediate": real("plesseni x malleti")[:6], "from Tena": real("lativitta")[:6]}
    assert list(doubted_names(in_folders(tmp_path, groups), "collections")) == ["intermediate"]


@needs_shared
def test_a_group_between_two_others_is_told_by_its_wings_whatever_the_base_says(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(Detector, "threshold_at", lambda self, rate: 1.0)
    monkeypatch.setattr("hybridwing_train.adapting.crosses.base_scale", lambda base: (np.inf, 1))
    names = {"low": "malleti", "high": "plesseni", "zone": "plesseni x malleti", "west": "cyrbia"}
    photos = in_folders(tmp_path, {folder: real(name)[:12] for folder, name in names.items()})
    assert doubted_names(photos, BASE) == {"zone": "its wings lie between those of high and low"}


@needs_shared
@pytest.mark.parametrize("name, count", [("lowland", 4), ("lativitta", 10)])
def test_known_hybrids_among_pure_references_switch_no_flags_off(tmp_path, name, count):
    hybrids = real("notabilis x lativitta")
    photos = in_folders(tmp_path / "photos", {name: real("lativitta")[:8] + hybrids[:count]})
    model = api.adapt(photos, photos, tmp_path / "model").model
    assert sum(flags(model, hybrids[-30:])) >= sum(flags("collections", hybrids[-30:])) > 20


@needs_shared
def test_known_hybrids_alone_are_refused_whatever_their_name(tmp_path):
    photos = in_folders(tmp_path / "photos", {"lativitta": real("notabilis x lativitta")[-5:]})
    with pytest.raises(HybridwingError, match=r"(?s)has none.*looks like a hybrid"):
        api.adapt(photos, photos, tmp_path / "model")
    assert api.adapt(photos, photos, tmp_path / "model", pure="lativitta").references["lativitta"]


def test_a_curators_decision_stands_and_she_is_told_of_the_doubt(tmp_path):
    rows = [(photo, "radiata", "") for photo in drawn("lativitta")]
    rows += [(photo, "alba", "") for photo in drawn("notabilis")]
    rows.append((decided := drawn("")[0], "radiata", "pure"))
    lines = [f"{photo.name},{name},{decision}" for photo, name, decision in rows]
    (tmp_path / "t.csv").write_text("\n".join(["filename,subspecies,decision", *lines]))
    result = api.adapt(tmp_path / "t.csv", samples.TRAIN, tmp_path / "model", model=BASE)
    assert result.references == {"alba": 10, "radiata": 13}
    (line,) = result.contradicting
    assert line.startswith(f"{decided.name} looks like a hybrid") and "as you said" in line


@needs_shared
def test_teaching_some_species_leaves_the_others_unfamiliar(tmp_path):
    folder = SHARED / "data/relatives"
    groups = {f"H. {name}": sorted(folder.glob(f"*_{name}_*"))[:6] for name in ("sara", "numata")}
    photos = in_folders(tmp_path / "photos", groups)
    model = api.adapt(photos, photos, tmp_path / "model").model
    others = [
        path
        for path in sorted(folder.glob("*.webp"))
        if path.stem.split("_")[1] not in ("sara", "numata")
    ]
    unfamiliar = [
        verdict.path
        for verdict in Detector.load().screen(others[::3])
        if verdict.status.kind is StatusKind.UNFAMILIAR
    ]
    kept = [v.status.kind is StatusKind.UNFAMILIAR for v in Detector.load(model).screen(unfamiliar)]
    assert len(kept) > 30 and np.mean(kept) > 0.85


def test_a_photo_that_predict_refuses_is_no_reference_and_a_refusal_leaves_no_folder(tmp_path):
    photos = in_folders(tmp_path / "photos", {"alba": drawn("notabilis")[:4]})
    detector = Detector.load()
    for twins in map(Image.open, drawn("notabilis")[4:]):  # Few drawn hindwings have a clear side.
        twins.paste(twins.crop((0, 0, twins.width // 2, twins.height)), (twins.width // 2, 0))
        if "two left" in detector.predict(twins).status:
            break
    twins.save(photos / "alba/twins.png")
    with pytest.raises(HybridwingError, match=r"(?s)needs 5 pure.*twins.png \(several specimens"):
        api.adapt(photos, photos, tmp_path / "models/mine")
    assert not (tmp_path / "models").exists()


def test_a_killed_run_leaves_no_folder(tmp_path):
    def is_locked():
        return any(tmp_path.rglob("*lock")) and not time.sleep(0.2)

    kill_when(is_locked, "adapt", samples.TRAIN_TABLE, samples.TRAIN, "--out", tmp_path / "mine")
    assert not (tmp_path / "mine").exists()


def test_a_folder_that_is_not_made_yet_is_locked_too(tmp_path):
    with (
        claim_model(tmp_path / "mine", [], False),
        pytest.raises(OutputError, match="another hybridwing command"),
        claim_model(tmp_path / "mine", [], False),
    ):
        pass
