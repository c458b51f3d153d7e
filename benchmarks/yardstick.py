"""A recipe's figures over seeds, through the packed zip: python -m benchmarks.yardstick --help

With `--set withhold_hybrids=true` this is the unseen-cross test. Finished seeds are not run again.
"""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from hybridwing_api import ingest, pack, train
from hybridwing_ingest.program import PREDICTIONS
from hybridwing_score import metrics
from hybridwing_score.inputs import read_predictions, read_reference
from hybridwing_score.intervals import bootstrap, interval


def main(
    challenge: Annotated[Path, typer.Argument(help="Holds both tables, train/ and val/.")],
    out: Annotated[Path, typer.Option()],
    recipe: str = "wings-cpu",
    settings: Annotated[list[str] | None, typer.Option("--set")] = None,
    seeds: Annotated[
        list[int] | None, typer.Option("--seed", help="0, 1 and 2 if omitted.")
    ] = None,
) -> None:
    reference = read_reference(challenge / "ref_val.csv")
    labels, runs = reference.labels, []
    for seed in seeds or range(3):
        run = out / f"seed-{seed}"
        table, photos = challenge / "butterfly_anomaly_train.csv", challenge / "train"
        model = train(
            table, photos, run, recipe=recipe, settings=settings or (), seed=seed, resume=True
        )
        if not (run / PREDICTIONS).exists():
            ingest(pack(model, run / "submission.zip"), challenge / "val", run)
        runs.append(read_predictions(run / PREDICTIONS, reference).scores)

    figures = [metrics.leaderboard(labels, scores) for scores in runs]
    draws = [bootstrap(labels, scores) for scores in runs]
    print("| Figure | Mean | 95% interval | Seeds |\n|---|---|---|---|")
    for key, name in metrics.LEADERBOARD.items():
        values = [each[key] for each in figures]
        low, high = interval(np.mean([each[key] for each in draws], axis=0))
        print(
            f"| {name} | {np.mean(values):.3f} | {low:.2f} to {high:.2f} | {np.round(values, 3)} |"
        )
    minor = labels.within("minor")
    areas = [metrics.roc_auc(labels.hybrid[minor], scores[minor]) for scores in runs]
    print(f"| Non-signal ROC AUC | {np.mean(areas):.3f} | | {np.round(areas, 3)} |")


if __name__ == "__main__":
    typer.run(main)
