import math

import numpy as np
import pytest

import hybridwing_api as api
import hybridwing_samples as samples
from helpers import CHALLENGE, needs_shared, read_rows
from hybridwing import Detector
from hybridwing.errors import HybridwingError
from hybridwing_ingest.program import run_submission
from hybridwing_io.outputs import OutputError


def table(folder, rows):
    (folder / "t.csv").write_text(
        "\n".join(["filename,subspecies", *(f"{file},{name}" for file, name in rows)])
    )
    return folder / "t.csv"


def drawn(subspecies, new_name):
    rows = read_rows(samples.TRAIN_TABLE)
    return [(row["filename"], new_name) for row in rows if row["subspecies"] == subspecies]


def names_of(model, subspecies):
    rows = [row for row in read_rows(samples.REFERENCE) if row["subspecies_ref"] == subspecies]
    return [
        verdict.subspecies
        for verdict in Detector.load(model).screen(samples.VAL / row["filename"] for row in rows)
    ]


@pytest.mark.parametrize("base", ["challenge", "collections"])
def test_a_new_species_is_learned_the_rest_is_kept_and_a_wrong_reference_is_listed(tmp_path, base):
    wrong = drawn("hydara", "Heliconius novus alba")[0]
    rows = [
        *drawn("notabilis", "Heliconius novus alba"),
        *drawn("hydara", "rubra")[1:],
        wrong,
        *drawn("chestertonii", "rara")[:2],
    ]
    result = api.adapt(table(tmp_path, rows), samples.TRAIN, tmp_path / "mine", model=base)
    assert result.references == {"alba": 10, "rubra": 9} and "rara (2)" in result.notes[0]
    assert [line.split(",")[0] for line in result.contradicting] == [f"{wrong[0]} looks like rubra"]
    assert set(names_of(result.model, "notabilis")) == {"alba"} and set(
        names_of(result.model, "hydara")
    ) == {"rubra"}
    assert names_of(result.model, "lativitta") == names_of(base, "lativitta")
    detector = Detector.load(result.model)
    assert math.isfinite(detector.threshold) and detector.model.atlas.species["alba"] == "novus"
    assert ("alba", "dorsal") in detector.model.atlas.typical


def test_few_references_flag_nothing_and_fewer_are_refused(tmp_path):
    rows = drawn("notabilis", "alba")
    result = api.adapt(
        table(tmp_path, rows[:5]), samples.TRAIN, tmp_path / "mine", model="challenge"
    )
    assert "needs 19" in result.notes[-1] and Detector.load(result.model).threshold == math.inf
    with pytest.raises(HybridwingError, match=r"needs 5 pure.*alba \(4\)"):
        api.adapt(table(tmp_path, rows[:4]), samples.TRAIN, tmp_path / "mine", model="challenge")
    with pytest.raises(OutputError, match="is an input"):
        api.adapt(
            table(tmp_path, rows), samples.TRAIN, result.model, model=result.model, force=True
        )


def test_confirmed_hybrids_raise_the_score_of_their_like_and_adapted_models_adapt_and_pack(
    tmp_path,
):
    pure, hybrids = (
        drawn("notabilis", "alba") + drawn("lativitta", "radiata"),
        drawn("", "alba x radiata"),
    )
    first = api.adapt(
        table(tmp_path, pure), samples.TRAIN, tmp_path / "first", model="challenge"
    ).model
    taught = api.adapt(
        table(tmp_path, pure + hybrids[1:]), samples.TRAIN, tmp_path / "taught", model="challenge"
    ).model
    photo = samples.TRAIN / "hybrid" / hybrids[0][0]
    assert (
        Detector.load(taught).predict(photo).score
        > Detector.load(first).predict(photo).score + 0.02
    )

    second = api.adapt(
        table(tmp_path, drawn("hydara", "rubra")), samples.TRAIN, tmp_path / "second", model=first
    ).model
    assert set(names_of(second, "notabilis")) == {"alba"}
    packed = run_submission(api.pack(second, tmp_path / "s.zip"), [photo])
    assert packed[photo.name] == pytest.approx(Detector.load(second).predict(photo).score, abs=1e-4)


@needs_shared
def test_the_challenge_model_learns_the_real_mimics(tmp_path):
    rows = read_rows(CHALLENGE / "ref_val.csv")
    malleti, plesseni, hybrids = (
        [(row["filename"], name) for row in rows if row["subspecies_ref"] == name]
        for name in ("malleti", "plesseni", "plesseni x malleti")
    )
    result = api.adapt(
        table(tmp_path, malleti[:20] + plesseni[:20]),
        CHALLENGE / "val",
        tmp_path / "m",
        model="challenge",
    )
    detector, pure = Detector.load(result.model), malleti[20:50] + plesseni[20:50]
    verdicts = list(detector.screen(CHALLENGE / "val" / file for file, _ in pure + hybrids[:40]))
    assert (
        np.mean(
            [verdict.subspecies == name for verdict, (_, name) in zip(verdicts, pure, strict=False)]
        )
        > 0.9
    )
    flagged = [verdict.flagged for verdict in verdicts]
    assert np.mean(flagged[:60]) < 0.15 and np.mean(flagged[60:]) > 0.6
