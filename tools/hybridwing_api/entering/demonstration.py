"""`demo`: the whole main job on the drawn sample data."""

import sys
from pathlib import Path
from typing import Any

import hybridwing_samples as samples
from hybridwing_api.entering.leaderboard import EVALUATION, evaluate_into
from hybridwing_api.entering.pack import pack
from hybridwing_api.entering.selection import ZIP_KIND
from hybridwing_api.training import train
from hybridwing_io.outputs import Output, PathLike, claim_folder


def demo(out: PathLike, *, force: bool = False) -> dict[str, Any]:
    """Train, pack, ingest and score in `out`. Returns what `score` does."""
    out = Path(out)
    with claim_folder(out, EVALUATION, [], force) as outputs:
        Output(out / "submission.zip", ZIP_KIND, force).require_free()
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
        submission = pack(model, out / "submission.zip", force=force)
        print("3. Running the zip over other drawn wings, and scoring it", file=sys.stderr)
        return evaluate_into(outputs, submission, samples.VAL, samples.REFERENCE)
