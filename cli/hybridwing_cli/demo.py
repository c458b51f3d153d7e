"""`demo`: the whole main job on the drawn sample data."""

from pathlib import Path

import hybridwing_samples as samples
from hybridwing_cli.pack import pack
from hybridwing_ingest.program import ingest, list_files
from hybridwing_score.program import score, summarise
from hybridwing_train.hybrid import train_hybrid
from hybridwing_train.recipe import HybridRecipe, load_recipe


def demo(out: Path) -> None:
    print("1. Training a tiny detector on drawn wings", flush=True)
    model = train_hybrid(
        samples.TRAIN_TABLE,
        samples.TRAIN,
        out / "run",
        load_recipe(HybridRecipe, "demo"),
        resume=True,
    )
    print("2. Packing it", flush=True)
    pack(model, out / "submission.zip")
    print("3. Running the zip over other drawn wings", flush=True)
    predictions = ingest(out / "submission.zip", list_files(samples.VAL), out)
    print("4. Scoring", summarise(score(samples.REFERENCE, predictions, out)), sep="\n")
    print(f"These figures come from drawings, and say nothing about real butterflies. See {out}")
