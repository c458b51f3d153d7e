import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

import hybridwing_api as api
import hybridwing_samples as samples
from helpers import CHALLENGE, ROOT, SHARED, needs_shared, read_rows
from hybridwing import Detector
from hybridwing.errors import HybridwingError
from hybridwing.methods.adapter import HeadOutputs
from hybridwing.saved.models import load_model
from hybridwing.wings.pigments import PATTERN_WIDTH
from hybridwing_api.screening.heat_maps import heat_map
from hybridwing_collection.labels import list_photos
from hybridwing_ingest.program import run_submission
from hybridwing_io.outputs import OutputError
from hybridwing_train.adapting import references
from hybridwing_train.adapting.bases import base_scale, prepare_base
from hybridwing_train.adapting.calibration import calibrate
from hybridwing_train.adapting.training import Training

pytestmark = pytest.mark.slow

CROSS = "lativitta x notabilis"


def adapt(folder, rows, model, images=samples.TRAIN, name="mine", **options):
    lines = ["filename,subspecies", *(f"{file},{label}" for file, label in rows)]
    (folder / "t.csv").write_text("\n".join(lines))
    return api.adapt(folder / "t.csv", images, folder / name, model=model, **options)


def drawn(subspecies, new_name):
    rows = read_rows(samples.TRAIN_TABLE)
    return [(row["filename"], new_name) for row in rows if row["subspecies"] == subspecies]


def unseen(subspecies):
    rows = read_rows(samples.REFERENCE)
    return [samples.VAL / row["filename"] for row in rows if row["subspecies_ref"] == subspecies]


def verdicts(model, subspecies, **options):
    return list(Detector.load(model, **options).screen(unseen(subspecies)))


def names_of(model, subspecies, **options):
    return {verdict.subspecies for verdict in verdicts(model, subspecies, **options)}


MISNAMED, HIDDEN = drawn("notabilis", "radiata")[0], drawn("", "radiata")[0]


@pytest.fixture(scope="module")
def zone(tmp_path_factory):
    """Two new subspecies, with a misnamed reference and a hybrid among them."""
    rows = [
        *drawn("notabilis", "Heliconius novus alba")[1:],
        *drawn("lativitta", "radiata"),
        MISNAMED,
        HIDDEN,
        ("absent.jpg", "radiata"),
        (drawn("hydara", "")[0][0], "radiatta"),
    ]
    return adapt(tmp_path_factory.mktemp("zone"), rows, "challenge")


def test_references_that_contradict_their_names_are_named_and_left_out(zone):
    assert zone.contradicting == [
        f"{MISNAMED[0]} looks like alba, not radiata; it is left out",
        f"{HIDDEN[0]} looks like a hybrid, not pure radiata; it is left out",
    ]
    assert zone.references == {"alba": 9, "radiata": 12}
    assert "Left out as unusable (1): absent.jpg (missing)." in zone.notes
    assert "Photos left out for their looks: 2." in zone.notes


def test_a_mistyped_name_becomes_no_subspecies(zone):
    assert "radiatta" not in Detector.load(zone.model).method.classes
    assert "Passed over as slips: radiatta. Correct them, and adapt again." in zone.notes


def test_a_zone_is_learned_from_pure_references(zone):
    for subspecies, name in ("notabilis", "alba"), ("lativitta", "radiata"):
        pure = verdicts(zone.model, subspecies)
        assert {(verdict.subspecies, verdict.flagged) for verdict in pure} == {(name, False)}
        assert sum(pure[0].probabilities.values()) == pytest.approx(1, abs=1e-4)
    assert all(verdict.flagged for verdict in verdicts(zone.model, CROSS))
    atlas = Detector.load(zone.model).model.atlas
    assert atlas.species["alba"] == "novus" and ("alba", "dorsal") in atlas.typical


def test_what_was_not_taught_keeps_the_bases_verdicts_at_any_rate(zone):
    before, after = (
        verdicts(model, "hydara", false_alarm_rate=0.2) for model in ("challenge", zone.model)
    )
    assert before and [(each.subspecies, each.flagged) for each in before] == [
        (each.subspecies, each.flagged) for each in after
    ]
    assert [each.score for each in after] == pytest.approx([each.score for each in before])


def test_a_row_says_what_decided_it(zone, tmp_path):
    Image.open(unseen(CROSS)[0]).convert("L").save(grey := tmp_path / "grey.png")
    Image.new("RGB", (300, 200), "white").save(card := tmp_path / "card.png")
    photos = [unseen(CROSS)[0], unseen("hydara")[0], grey, card]
    api.predict(photos, tmp_path / "r.csv", model=zone.model)
    said = {row["filename"]: row["decided_by"] for row in read_rows(tmp_path / "r.csv")}
    assert [said[photo.name] for photo in photos] == ["taught", "base", "rule", "rule"]


def test_the_comparison_is_in_the_card(zone):
    named = zone.comparison.named
    assert (named.photos, named.base) == (22, 0) and named.adapted >= 20
    assert zone.comparison.is_better and "no better" not in str(zone.comparison)
    assert zone.comparison.threshold == Detector.load(zone.model).threshold
    assert str(zone.comparison) in (zone.model / "README.md").read_text("utf-8")


def test_among_and_the_heat_map_work_on_taught_photos(zone):
    assert names_of(zone.model, "notabilis", among=["hydara", "radiata"]) <= {"hydara", "radiata"}
    detector = Detector.load(zone.model)
    sample = detector.trace(unseen(CROSS)[0]).sample
    assert heat_map(detector.method, sample, detector.threshold).max() == pytest.approx(1)


def decided(zone, base_evidence, hybrid, scope=1.0, name="alba", novelty=0.05, unfamiliar=False):
    """The adapter's answer where the base and the head said these."""
    detector = Detector.load(zone.model)
    method, base = detector.method, detector.trace(unseen("hydara")[0]).prediction.base
    method.limits[0, method.classes.index("alba")] = 3
    evidence = torch.tensor([base_evidence]).double() + method.base_threshold
    base = replace(base, evidence=evidence, unfamiliar=torch.tensor([unfamiliar]))
    chances = torch.eye(len(method.classes))[method.classes.index(name)].expand(1, 3, -1)
    hybrid, scope, ventral, novelty = (
        torch.tensor([each]) for each in (hybrid, scope, False, novelty)
    )
    answer = method.decide(
        base, HeadOutputs(hybrid, chances, scope, ventral, novelty, torch.zeros(1))
    )
    is_flagged = answer.evidence > method.base_threshold and not answer.unfamiliar
    is_kept = answer.probabilities.equal(method.widen(base.probabilities))
    return bool(is_flagged), "the base's" if is_kept else method.classes[
        answer.probabilities.argmax()
    ]


@pytest.mark.parametrize(
    "said, expected",
    [
        ({"base_evidence": -5, "hybrid": 1.0}, (True, "alba")),
        ({"base_evidence": 2, "hybrid": -1.0}, (False, "alba")),
        ({"base_evidence": 4, "hybrid": -1.0}, (True, "alba")),
        ({"base_evidence": -5, "hybrid": 1.0, "scope": 0.3}, (False, "the base's")),
        ({"base_evidence": -5, "hybrid": 1.0, "name": "hydara"}, (False, "the base's")),
        ({"base_evidence": -5, "hybrid": 1.0, "unfamiliar": True}, (True, "alba")),
        (
            {"base_evidence": -5, "hybrid": 1.0, "unfamiliar": True, "novelty": 0.2},
            (False, "the base's"),
        ),
    ],
)
def test_the_head_overrules_the_base_only_for_what_it_was_taught(zone, said, expected):
    assert decided(zone, **said) == expected


def test_an_adapted_model_adapts_again_and_packs(zone, tmp_path):
    result = adapt(tmp_path, drawn("hydara", "rubra"), zone.model)
    assert result.notes[-1].endswith("give references of the other parent too.")
    second = result.model
    assert names_of(second, "notabilis") == {"alba"} and names_of(second, "hydara") == {"rubra"}
    photo = unseen(CROSS)[0]
    verdict = Detector.load(second).predict(photo)
    packed = run_submission(api.pack(second, tmp_path / "s.zip"), [photo])
    assert verdict.flagged and packed[photo.name] == pytest.approx(verdict.score, abs=1e-4)
    with pytest.raises(OutputError, match="is an input"):
        adapt(tmp_path, drawn("hydara", "rubra"), second, force=True)


def test_five_references_of_what_the_base_knows_keep_its_flags_and_are_no_better(tmp_path):
    rows = drawn("lativitta", "lativitta")
    base = ROOT / "tests/format_2/wings"
    result = adapt(tmp_path, rows[:5], base)
    assert "no better" in str(result.comparison)
    assert Detector.load(result.model).threshold == Detector.load(base).threshold < math.inf
    pairs = list(zip(verdicts(base, CROSS), verdicts(result.model, CROSS), strict=True))
    assert {after.flagged for before, after in pairs if before.flagged} == {True}
    with pytest.raises(HybridwingError, match=r"needs 5 pure.*lativitta \(4\)"):
        adapt(tmp_path, rows[:4], "challenge", name="other")


@pytest.mark.parametrize("base, new", [("format_1/wings", 3), ("format_2/adapted", 0)])
def test_a_released_model_learns_from_rare_subspecies_and_confirmed_hybrids(tmp_path, base, new):
    hybrids = zip(drawn("", ""), ["nova x radiata", "nova x ?", "hybrid"], strict=False)
    rows = drawn("notabilis", "nova")[:5] + drawn("lativitta", "radiata")[:2]
    rows += [(file, name) for (file, _), name in hybrids]
    result = adapt(tmp_path, rows, ROOT / "tests" / base)
    assert result.references == {"nova": 5, "radiata": 2}
    assert any(note.endswith("to be sure of: radiata (2).") for note in result.notes)
    assert (
        "Photos taught as confirmed hybrids: nova x radiata (1), nova x ? (1), parents unknown (1)."
        in result.notes
    )
    assert result.comparison.found.photos == new  # The second has learned from these photos.
    assert names_of(result.model, "notabilis") == {"nova"}
    assert names_of(result.model, "lativitta") == {"radiata"}
    hybrid, pure = (
        [v.score for v in verdicts(result.model, name)] for name in (CROSS, "notabilis")
    )
    assert np.median(hybrid) > max(pure)


@pytest.mark.parametrize("base", ["whole_photo", "svm"])
def test_a_whole_photo_model_is_taught_too_and_still_scores_a_photo_without_wings(tmp_path, base):
    base = ROOT / "tests/format_1" / base
    rows = drawn("notabilis", "nova")[:8] + drawn("lativitta", "radiata")[:10]
    model = adapt(tmp_path, rows, base).model
    assert names_of(model, "notabilis") == {"nova"}
    assert math.isfinite(Detector.load(model).threshold)
    hybrid, pure = ([v.score for v in verdicts(model, name)] for name in (CROSS, "notabilis"))
    assert np.median(hybrid) > max(pure)
    before, after = Detector.load(base), Detector.load(model)
    for detector in before, after:
        detector.method.score_every_photo()
    card = Image.new("RGB", (300, 200), (200, 190, 150))
    assert 0 < after.predict(card).score == pytest.approx(before.predict(card).score, abs=1e-4)
    api.predict(unseen(CROSS)[:2], tmp_path / "r.csv", model=model, report=tmp_path / "r.html")


def test_references_past_those_that_are_bred_still_count(tmp_path, monkeypatch):
    monkeypatch.setattr(references, "MOST_PARENTS", 4)
    rows = drawn("notabilis", "alba") + drawn("lativitta", "radiata") + [HIDDEN]
    result = adapt(tmp_path, rows, "collections")
    # The drawn hindwings' sides are often misread, so one that is read rightly may stand out.
    assert result.references in [{"alba": 10, "radiata": count} for count in (11, 12)]
    assert HIDDEN[0] in [line.split()[0] for line in result.contradicting]
    assert names_of(result.model, "notabilis") == {"alba"}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """A base, its extractor, and one hybrid, five alba and five radiata as references."""
    table = tmp_path_factory.mktemp("read") / "t.csv"
    rows = [(HIDDEN[0], CROSS), *drawn("notabilis", "alba")[:5], *drawn("lativitta", "radiata")[:5]]
    table.write_text("\n".join(["filename,subspecies", *map(",".join, rows)]))
    base, extractor, _ = prepare_base(load_model("collections", "hybrid"))
    reader = references.ReferenceReader(base, extractor)
    return base, extractor, reader.read(list_photos([(table, samples.TRAIN)]))[0]


def test_a_long_table_keeps_its_crosses_familiar_and_one_hybrid_has_a_small_share(read):
    base, extractor, (hybrid, *pure) = read
    more = [replace(each, plates=None, digest=str(n)) for n, each in enumerate(pure * 110)]
    training = Training(base, extractor, [hybrid, *pure, *more])
    everything = np.ones(len(training.references), bool)
    training.fit(everything, ~everything)
    examples = training.examples
    crosses = examples.features[examples.hybrid & examples.in_scope, -2 * PATTERN_WIDTH :]
    assert (training.method.novelty(torch.from_numpy(crosses)) < 0.01).float().mean() > 0.5
    assert np.mean(examples.parents[:, 0] == 0) < 0.03


@pytest.mark.parametrize("hybrids, are_lifted", [(1, True), (3, False)])
def test_flags_are_lifted_only_if_that_costs_no_more_confirmed_hybrids_than_it_spares(
    read, hybrids, are_lifted
):
    """The base flags two pure references and the hybrids, and the head flags none."""
    base, extractor, (hybrid, *pure) = read
    threshold = base_scale(base)[0]
    given = [
        replace(
            each, label=replace(each.label, ancestry=("lativitta",)), evidence=threshold + margin
        )
        for each, margin in zip(pure[5:], (3, 3, -3, -3, -3), strict=True)
    ]
    given += [replace(hybrid, evidence=threshold + 1, digest=str(n)) for n in range(hybrids)]
    training, kept = Training(base, extractor, given), np.ones(len(given), bool)
    outputs = training.cross_validate(kept, ~kept)._replace(hybrid=-torch.ones(len(given)))
    calibrate(training, outputs, kept)
    down = training.method.limits[0, training.classes.index("lativitta")]
    assert down == pytest.approx(3 * are_lifted, abs=0.01)


def test_three_and_two_specimens_are_crossed_with_each_other(read):
    base, extractor, (_, *pure) = read
    mothers, fathers = Training(base, extractor, pure[2:7]).examples.parents.T
    assert np.mean((mothers >= 0) & (mothers < 3) & (fathers >= 3)) > 0.1


def test_a_new_subspecies_cross_with_a_known_one_is_flagged(tmp_path):
    base = ROOT / "tests/format_2/wings"
    model = adapt(
        tmp_path, drawn("notabilis", "alba") + drawn("lativitta", "lativitta"), base
    ).model
    detector = Detector.load(model)
    detector.method.limits[0].fill_(100)  # So that none of the base's own flags is left.
    assert all(verdict.flagged for verdict in detector.screen(unseen(CROSS)))
    assert not any(verdict.flagged for verdict in detector.screen(unseen("lativitta")))


def test_a_name_for_every_row_is_refused_before_any_photo_is_read(tmp_path):
    for number in range(301):
        (tmp_path / f"{number}.jpg").touch()
    rows = [(f"{number}.jpg", f"group{number}") for number in range(301)]
    with pytest.raises(HybridwingError, match="names 301 subspecies"):
        adapt(tmp_path, rows, "challenge", tmp_path)


@needs_shared
def test_the_challenge_model_learns_the_real_mimics(tmp_path):
    rows = read_rows(CHALLENGE / "ref_val.csv")
    malleti, plesseni, hybrids = (
        [(row["filename"], name) for row in rows if row["subspecies_ref"] == name]
        for name in ("malleti", "plesseni", "plesseni x malleti")
    )
    result = adapt(tmp_path, malleti[:12] + plesseni[:12], "challenge", CHALLENGE / "val")
    detector, pure = Detector.load(result.model), malleti[20:50] + plesseni[20:50]
    said = list(detector.screen(CHALLENGE / "val" / file for file, _ in pure + hybrids[:40]))
    named = [verdict.subspecies == name for verdict, (_, name) in zip(said, pure, strict=False)]
    flagged = [verdict.flagged for verdict in said]
    assert np.mean(named) > 0.85 and np.mean(flagged[:60]) < 0.15 and np.mean(flagged[60:]) > 0.6


@needs_shared
def test_a_new_mimic_leaves_the_base_most_photos_of_the_subspecies_that_it_copies(tmp_path):
    rows = read_rows(CHALLENGE / "ref_val.csv")

    def real(name):
        return [(row["filename"], name) for row in rows if row["subspecies_ref"] == name]

    def own(name, new_name):
        return [(file, new_name) for file, _ in real(name)[::2][:15]]

    erato = own("lativitta", "radiata") + own("notabilis", "alba")
    first = adapt(tmp_path, erato, "challenge", CHALLENGE / "val", "first").model
    mimics = own("malleti", "malleti") + own("plesseni", "plesseni")
    second = adapt(tmp_path, mimics, first, CHALLENGE / "val").model
    detector = Detector.load(second)
    for name, taught in ("lativitta", "radiata"), ("malleti", "malleti"):
        said = detector.screen(CHALLENGE / "val" / file for file, _ in real(name)[31:91:2])
        assert np.mean([verdict.subspecies == taught for verdict in said]) >= 0.7
    assert "radiata" in detector.model.atlas.look_alikes("malleti")
    # A photo that is left to a mimic outside the region gets the name with its pattern.
    regional = Detector.load(second, among=["malleti", "plesseni"])
    for name, copy in ("lativitta", "malleti"), ("notabilis", "plesseni"):
        said = regional.screen(CHALLENGE / "val" / file for file, _ in real(name)[1:30:2])
        assert np.mean([verdict.subspecies == copy for verdict in said]) > 0.8


@needs_shared
@pytest.mark.parametrize(
    "taught, species, mimic",
    [("malleti", "melpomene", "lativitta"), ("lativitta", "erato", "malleti")],
)
def test_the_bases_sense_of_species_tells_a_mimic_whatever_its_looks(
    tmp_path, taught, species, mimic
):
    rows = read_rows(CHALLENGE / "ref_val.csv")
    ours, theirs = (
        [row["filename"] for row in rows if row["subspecies_ref"] == name]
        for name in (taught, mimic)
    )
    table = [(file, f"H. {species} nova") for file in ours[:20]]
    detector = Detector.load(adapt(tmp_path, table, "collections", CHALLENGE / "val").model)
    # The base has learned these photos, so how far they lie from the references is made to say nothing.
    detector.method.mimic_weights[:, 0] = 0

    def named_nova(files):
        said = detector.screen(CHALLENGE / "val" / file for file in files)
        return np.mean([verdict.subspecies == "nova" for verdict in said])

    assert named_nova(ours[20:50]) > 0.7
    taken = named_nova(theirs[:30])
    detector.method.mimic_weights.zero_()
    assert named_nova(theirs[:30]) > 3 * taken


@needs_shared
def test_one_photo_of_a_new_name_leaves_most_of_its_relatives_unfamiliar(tmp_path):
    folder = SHARED / "data/relatives"
    ours, cydno = (sorted(folder.glob(f"*_{species}_*")) for species in ("erato", "cydno"))
    cydno.remove(taught := folder / "Heliconius_cydno_galanthus.webp")
    rows = [(photo.name, photo.stem.replace("_", " ")) for photo in [*ours[:5], taught]]
    model = adapt(tmp_path, rows, "collections", folder).model
    after = list(Detector.load(model).screen(cydno))
    assert sum(verdict.status != "ok" for verdict in after) > len(after) / 2
