import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import hybridwing_api as api
import hybridwing_samples as samples
from helpers import SHARED, cli, needs_shared, read_rows
from hybridwing import Detector, StatusKind
from hybridwing.errors import HybridwingError
from hybridwing.methods.specimens import Signs, SpecimenNetwork
from hybridwing.photos.reading import Photo
from hybridwing.photos.views import Batch
from hybridwing.saved.atlas import Atlas
from hybridwing.saved.models import BUILT_IN
from hybridwing_collection.labels import Label
from hybridwing_samples.draw import pattern_of
from hybridwing_samples.wings import draw_specimen
from hybridwing_train.crossval.folds import name_folds
from hybridwing_train.data.patterns import make_atlas
from hybridwing_train.trainers.specimens.calibration import (
    least_offsets,
    mount_allowances,
    setting_offsets,
)

pytestmark = pytest.mark.slow

SMALL = ["size=48", "members=2", "batch_size=24", "epochs=30"]


@pytest.fixture(scope="module")
def built_in():
    return Detector.load()


@pytest.fixture(scope="module")
def validated(tmp_path_factory):
    """Two collections: one with folds and hybrids of unknown parents, the other with `a x b`."""
    folder = tmp_path_factory.mktemp("crossval")
    rows = enumerate(read_rows(samples.TRAIN_TABLE))
    lines = [
        f"{row['filename']},{row['hybrid_stat']},{row['subspecies']},{'ab'[n % 2]}"
        for n, row in rows
    ]
    (folder / "drawer.csv").write_text("\n".join(["filename,hybrid_stat,subspecies,fold", *lines]))
    arguments = (
        [folder / "drawer.csv", samples.REFERENCE],
        [samples.TRAIN, samples.VAL],
        folder / "out",
    )
    return arguments, api.crossval(*arguments, settings=SMALL)


def test_crossval_finds_the_drawn_hybrids_out_of_fold(validated):
    (*_, out), result = validated
    rows = read_rows(out / "predictions.csv")
    assert [row["fold"] for row in rows[:48]] == list("ab" * 24) and len(rows) == 81
    drawer = result["by_collection_and_view"]["drawer, dorsal"]
    assert drawer["roc_auc"]["value"] > 0.8 and drawer["named"]["value"] > 0.7
    assert drawer["pure_flagged"]["count"] == sum(row["flagged"] == "true" for row in rows[:40])
    assert (
        "? x ?" in result["by_subspecies"]
        and "drawer, dorsal" in (out / "crossval.html").read_text()
    )
    for number, fold in enumerate("ab"):
        kept = json.loads((out / f"fold-{number}/model/model.json").read_text())["settings"][
            "references"
        ]
        assert kept == sum(row["fold"] != fold for row in rows)


def test_crossval_carries_on_and_refuses_another_recipe(validated):
    arguments, result = validated
    weights = arguments[2] / "fold-0/model/weights.safetensors"
    written = weights.stat().st_mtime_ns
    (arguments[2] / "fold-1/verdicts.json").unlink()
    assert (
        api.crossval(*arguments, settings=SMALL) == result and weights.stat().st_mtime_ns == written
    )
    with pytest.raises(HybridwingError, match="epochs was 30"):
        api.crossval(*arguments, settings=[*SMALL, "epochs=31"])


@given(st.integers(0, 999))
def test_a_specimen_is_in_one_fold(seed):
    specimens = np.random.default_rng(seed).integers(0, 40, 90)
    labels = [
        Label(f"{row}", False, (f"kind {n % 3}",), specimen=f"s{n}")
        for row, n in enumerate(specimens)
    ]
    folds = name_folds(labels, [f"photo {row}" for row in range(90)], seed)
    assert (
        len(set(zip(specimens, folds, strict=True))) == len(set(specimens)) and len(set(folds)) == 5
    )


def test_a_table_that_splits_a_specimen_is_refused():
    labels = [Label(f"{fold}.jpg", False, ("a",), specimen="one", fold=fold) for fold in "01"]
    with pytest.raises(HybridwingError, match="0.jpg and 1.jpg show one specimen"):
        name_folds(labels, ["x", "y"], 0)


def test_one_pattern_in_two_cameras_colours_is_a_look_alike(built_in):
    random, labels, rendered = np.random.default_rng(0), [], []
    for name, pattern in (("orange", "hydara"), ("crimson", "hydara"), ("rayed", "lativitta")):
        for _ in range(6):
            sample = built_in.trace(
                draw_specimen(pattern_of(pattern), random, (185, 185, 185))
            ).sample
            if name == "crimson":
                colours = sample.pixels[..., :3]
                colours[colours[..., 0] > 1.5 * colours[..., 1] + 30, 1] //= 3
                colours[colours.max(axis=-1) < 70] //= 2
            labels.append(Label("", False, (name,)))
            rendered.append(sample)
    atlas = make_atlas(
        lambda rows: Batch.of([rendered[row] for row in rows]),
        labels,
        np.arange(18),
        ["crimson", "orange", "rayed"],
    )
    assert [atlas.look_alikes(name) for name in ("orange", "rayed")] == [["crimson"], []]


def test_only_upper_sides_of_an_unseen_mount_may_have_a_lower_threshold():
    assert least_offsets(np.arange(100) < 50).tolist() == [[-0.5, -0.5], [-0.5, -0.5]]
    assert least_offsets(np.arange(100) < 1).tolist() == [[-0.5, -0.5], [-1, -0.5]]


def test_offsets_even_out_the_false_alarms():
    random = np.random.default_rng(0)
    pinned, ventral = random.random((2, 4000)) < [[0.3], [0.2]]
    evidence = random.normal(3 * pinned + ventral)
    passed = (
        evidence
        > setting_offsets(evidence, pinned, ventral)[pinned.astype(int), ventral.astype(int)]
    )
    assert [passed[own].mean() for own in (pinned, ~pinned, ventral)] == pytest.approx(
        [0.05] * 3, abs=0.005
    )


def test_the_polishing_pass_keeps_mixed_precision(tmp_path, monkeypatch):
    forward, mixed = SpecimenNetwork.forward, []

    def watched(network, plates):
        mixed.append(torch.is_autocast_enabled("cpu"))
        return forward(network, plates)

    monkeypatch.setattr(SpecimenNetwork, "forward", watched)
    settings = [*SMALL, "epochs=1", "least_steps=0", "polish=1", "precision=bf16"]
    api.train(samples.TRAIN_TABLE, samples.TRAIN, tmp_path, recipe="collections", settings=settings)
    assert mixed == [True] * 4


def test_a_few_misread_photos_do_not_make_a_mount_known():
    detached, pinned = mount_allowances(np.arange(3000) < 9)
    assert detached == 0 < pinned
    assert mount_allowances(np.arange(3000) < 300) == (0, 0)


def test_a_model_of_detached_wings_is_more_lenient_with_pinned_ones(validated, drawn):
    (*_, out), _ = validated
    method = Detector.load(out / "fold-0").method
    batch = Batch.of([method.prepare(Photo(drawn))])
    as_pinned = method.predict(batch._replace(pinned=np.array([True])))
    assert as_pinned.strangeness < 0.7 * method.predict(batch).strangeness


def test_being_far_from_the_known_hybrids_says_little(built_in):
    method = built_in.method
    distances = torch.full((3, method.settings.references), 0.04)
    distances[:, -method.settings.hybrid_references :] = torch.tensor([[0.02], [0.1], [0.4]])
    near, far, very_far = method.nearness(distances)
    assert near > 0 > far == very_far


def test_the_default_model_is_small_knows_both_species_and_is_no_lawful_entry(tmp_path, built_in):
    assert sum(path.stat().st_size for path in BUILT_IN["collections"].iterdir()) < 25e6
    assert set(built_in.model.atlas.species.values()) == {"erato", "melpomene"}
    assert "malleti" in built_in.model.atlas.look_alikes("lativitta")
    assert "not a lawful entry" in cli("pack", "collections", "--out", tmp_path / "s.zip").stderr


def test_the_default_model_has_typical_wings_for_every_name(built_in):
    assert {name for name, view in built_in.model.atlas.typical if view == "dorsal"} == set(
        built_in.method.classes
    )


def test_screening_imports_no_heavy_library_but_torch(tmp_path):
    photo = samples.VAL / "drawn_val_01.jpg"
    result = cli("predict", photo, "--out", tmp_path / "a.csv", PYTHONPROFILEIMPORTTIME="1")
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert result.returncode == 0 and "torch" in imported
    assert not imported & {"timm", "torchvision", "matplotlib", "sklearn", "scipy.optimize"}


def test_each_side_is_scored_under_its_own_view(drawn, monkeypatch):
    method = Detector.load().method
    batch, network = Batch.of([method.prepare(Photo(drawn))]), method.network
    each_member, place = network.each_member, 3 * len(method.classes) + 1

    def second_side_turned(*arguments):
        logits, embeddings = each_member(*arguments)
        logits[:, :, 1, place] = 9
        return logits, embeddings

    monkeypatch.setattr(network, "each_member", second_side_turned)
    before = method.predict(batch)
    network.setting_offsets[0, 1] += 1
    fall = float(before.evidence - method.predict(batch).evidence)
    assert method.identify(before, False, Atlas()).view == "both" and 0.1 < fall < 0.3


def test_an_earlier_models_subspecies_offsets_still_count(drawn):
    method = Detector.load().method
    batch, offsets = Batch.of([method.prepare(Photo(drawn))]), method.network.subspecies_offsets
    before = method.predict(batch)
    assert not offsets.any()
    offsets[0, before.probabilities.argmax()] = 2
    fall = float(before.evidence - method.predict(batch).evidence)
    assert fall == pytest.approx(2 * float(before.probabilities.max()), abs=1e-4)


@pytest.mark.parametrize(
    "key, sign, direction",
    [
        ("stranger_weight", "stranger", 1),
        ("doubt_weight", "doubt", 1),
        ("hybrid_allowance", "hybrid", -1),
        ("damage_allowance", "damage", -1),
        ("underside_allowance", "underside", -1),
    ],
)
def test_each_stored_weight_goes_with_its_own_sign(built_in, key, sign, direction):
    settings = built_in.method.settings
    raised = replace(settings, **{key: getattr(settings, key) + 1})
    change = raised.sign_weights() - settings.sign_weights()
    assert change.tolist() == pytest.approx([direction * (name == sign) for name in Signs._fields])


@needs_shared
def test_the_default_model_tells_a_pair_that_is_turned_over(built_in):
    photo = min((SHARED / "data/challenge/val").glob("*CAM018353_v*"))
    both, other = (
        Image.open(path).convert("RGB")
        for path in (photo, SHARED / "data/challenge/train/hybrid/CAM016049.jpg")
    )
    both.paste(other.crop((0, 0, 112, 224)))
    assert [built_in.predict(each).view for each in (other, photo, both)] == [
        "dorsal",
        "ventral",
        "both",
    ]


@needs_shared
def test_the_default_model_reads_a_third_collection(built_in):
    def verdict(name):
        return built_in.predict(SHARED / f"data/relatives/Heliconius_{name}.webp")

    phyllis, stranger = verdict("erato_phyllis"), verdict("charithonia_charithonia")
    assert (phyllis.status, phyllis.flagged, phyllis.view, phyllis.mount) == (
        "ok",
        False,
        "dorsal",
        "pinned",
    )
    assert phyllis.subspecies in ("phyllis", *built_in.model.atlas.look_alikes("phyllis"))
    assert (stranger.status.kind, stranger.flagged) == (StatusKind.UNFAMILIAR, False)
    assert 0 < stranger.score < 1
    assert not any(
        v.status == "ok"
        for v in built_in.screen(sorted((SHARED / "data/species").glob("*/*"))[::40])
    )
