"""`species predict`: from photos to a CSV of species."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hybridwing.errors import PhotoError
from hybridwing.saved.models import ModelSource, model_files
from hybridwing.species_classifier import UNLIKE_ITS_SPECIES, SpeciesClassifier
from hybridwing.status import OK
from hybridwing_api.screening.journal import Row, journalled, model_identity
from hybridwing_api.screening.listing import Sources, claim_listing, name_photos
from hybridwing_io.outputs import PathLike
from hybridwing_io.spreadsheets import write_csv

RANKS = ("", "second_", "third_")
RUNNERS_UP = [f"{rank}{column}" for rank in RANKS[1:] for column in ("species", "confidence")]
COLUMNS = ["filename", "species", "confidence", "accepted", "status", *RUNNERS_UP]


@dataclass(frozen=True)
class SpeciesTally:
    """What `species predict` found. `caveat` says how far to trust the accepted photos."""

    accepted: int
    for_review: int
    caveat: str
    unfamiliar: int = 0  # Of those for review.


def _row(classifier: SpeciesClassifier, path: Path) -> Row:
    try:
        sample, status = classifier.read(path)
    except PhotoError as error:
        return {"accepted": False, "status": error.status}
    evidence = classifier.evidence(sample)
    chances = classifier.calibration.probabilities(evidence.logits[0])
    [is_confident], [is_familiar] = classifier.calibration.checks(evidence)
    if status == OK and not is_familiar:
        status = UNLIKE_ITS_SPECIES
    row: Row = {"accepted": status == OK and bool(is_confident), "status": status}
    for rank, index in zip(RANKS, np.argsort(-chances), strict=False):
        row[f"{rank}species"] = classifier.model.method.classes[index]
        row[f"{rank}confidence"] = float(chances[index])
    return row


def predict_species(
    photos: Sources,
    model: ModelSource,
    out: PathLike,
    *,
    adjust: bool = False,
    force: bool = False,
    device: str | None = None,
) -> SpeciesTally:
    """Write a CSV with the species of each photo."""
    names = name_photos(photos)
    with claim_listing(out, "species", [*names, *model_files(model)], force) as table:
        classifier = SpeciesClassifier(model, adjust=adjust, device=device)
        settings = f"{model_identity(model)} {adjust}"
        with journalled(
            table.path, names, settings, lambda paths: [_row(classifier, path) for path in paths]
        ) as rows:
            write_csv(table, COLUMNS, (map(row.get, COLUMNS) for row in rows()))
            accepted = sum(row["accepted"] for row in rows())
            unfamiliar = sum(row["status"] == UNLIKE_ITS_SPECIES for row in rows())
    caveat = " ".join(classifier.calibration.caveats)
    return SpeciesTally(accepted, len(names) - accepted, caveat, unfamiliar)
