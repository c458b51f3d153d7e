"""`demo`: both main jobs, on the drawn sample data."""

import sys
from pathlib import Path
from typing import Any

import hybridwing_samples as samples
from hybridwing_api.entering.archives import ZIP_KIND
from hybridwing_api.entering.leaderboard import EVALUATION, evaluate
from hybridwing_api.entering.pack import pack
from hybridwing_api.screening.predict import predict
from hybridwing_api.training import train
from hybridwing_io.outputs import Output, PathLike, claim_folder

# The kind of each file that another command writes here.
KINDS = {"submission.zip": ZIP_KIND, "results.csv": "predictions", "report.html": "report"}


def demo(out: PathLike = "demo", *, force: bool = False) -> dict[str, Any]:
    """Train, pack, screen and score in `out`. Returns what `score` does."""
    out = Path(out)
    submission, table, report = (out / name for name in KINDS)
    with claim_folder(out, EVALUATION, [], force):
        for name, kind in KINDS.items():
            Output(out / name, kind, force).require_free()
        print("1. Training a tiny detector on drawn wings", file=sys.stderr)
        model = train(
            samples.TRAIN_TABLE,
            samples.TRAIN,
            out / "run",
            recipe="demo",
            resume=not force,
            force=force,
        )
        print("2. Packing it", file=sys.stderr)
        pack(model, submission, force=force)
        print("3. Screening other drawn wings, as if they were a collection", file=sys.stderr)
        predict(
            samples.VAL, table, model=model, report=report, labels=samples.REFERENCE, force=force
        )
    print("4. Running the zip over those wings, and scoring it", file=sys.stderr)
    return evaluate(submission, samples.VAL, samples.REFERENCE, out, force=force)
