"""`species predict`: from photos to a CSV of species."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hybridwing.errors import PhotoError
from hybridwing.species import SpeciesClassifier
from hybridwing.spreadsheets import write_csv
from hybridwing_cli.listing import Row, journalled, model_identity, name_photos, require_output_file

RANKS = ("", "second_", "third_")
RUNNERS_UP = [f"{rank}{column}" for rank in RANKS[1:] for column in ("species", "confidence")]
COLUMNS = ["filename", "species", "confidence", "accepted", "status", *RUNNERS_UP]


def predict_species(sources: Sequence[Path], model: Path, out: Path, adjust: bool) -> str:
    require_output_file(out)
    photos = name_photos(sources)
    classifier = SpeciesClassifier(model, adjust=adjust)
    calibration = classifier.calibration

    def work(path: Path) -> Row:
        try:
            pixels, status = classifier.read(path)
        except PhotoError as error:
            return {"accepted": False, "status": str(error)}
        chances = calibration.probabilities(classifier.logits(pixels))
        row = {
            "accepted": status == "ok" and bool(calibration.accepts(chances.max())),
            "status": status,
        }
        for rank, index in zip(RANKS, np.argsort(-chances), strict=False):
            row |= {
                f"{rank}species": classifier.model.classes[index],
                f"{rank}confidence": float(chances[index]),
            }
        return row

    with journalled(out, photos, f"{model_identity(model)} {adjust}", work) as rows:
        write_csv(out, COLUMNS, (map(row.get, COLUMNS) for row in rows()))
        accepted = sum(row["accepted"] for row in rows())
    return f"{accepted} accepted, {len(photos) - accepted} for review. Wrote {out}\n{calibration.caveat}".strip()
