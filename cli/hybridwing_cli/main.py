"""The hybridwing command. Each subcommand imports what it needs, so that none waits for torch in vain."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from hybridwing import __version__
from hybridwing.errors import HybridwingError
from hybridwing_cli import species
from hybridwing_cli.options import OutCsv, OutFolder, Photos, RecipeName, Resume, Seed, Settings
from hybridwing_ingest.submission import SubmissionError
from hybridwing_score.tables import TableError

app = typer.Typer(
    help=f"hybridwing {__version__} finds hybrid Heliconius butterflies in wing photos.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(species.app, name="species")

Submission = Annotated[Path, Argument(help="A submission: a zip or a folder.")]
Images = Annotated[Path, Argument(help="The folder of photos.")]
Reference = Annotated[Path, Argument(help="A table of filename, hybrid_stat and ssp_indicator.")]
Install = Annotated[
    bool, Option("--install", help="pip-install the submission's requirements here.")
]
Target = Annotated[
    float, Option(min=0, max=1, help="The share of non-hybrids at or below the threshold.")
]


@app.command()
def predict(
    photos: Photos,
    out: OutCsv,
    model: Annotated[
        Path | None, Option(help="A run or saved model; the built-in one if omitted.")
    ] = None,
    report: Annotated[Path | None, Option(help="Also write this HTML page.")] = None,
    false_alarm_rate: Annotated[
        float, Option(help="The share of non-hybrids that may be flagged.")
    ] = 0.05,
) -> None:
    """Score photos, and flag the likely hybrids."""
    from hybridwing_cli.predict import predict

    print(predict(photos, out, model, report, false_alarm_rate))


@app.command()
def demo(out: OutFolder) -> None:
    """Train, pack, ingest and score on drawn wings."""
    from hybridwing_cli.demo import demo

    demo(out)


@app.command()
def download(
    labels: Annotated[
        str, Argument(help="A table of file_url and filename, or train, val or test.")
    ],
    out: OutFolder,
    max_side: Annotated[
        int | None, Option(min=32, help="Keep only a copy of at most this many pixels a side.")
    ] = None,
) -> None:
    """Download the photos that a table names."""
    from hybridwing_cli.download import download

    if failures := download(labels, out, max_side=max_side):
        raise HybridwingError(
            "\n  ".join([f"{len(failures)} photos failed; run again to retry them:", *failures])
        )
    print(f"All photos are in {out}")


@app.command()
def train(
    labels: Annotated[Path, Argument(help="The training table.")],
    images: Images,
    out: OutFolder,
    recipe: RecipeName = "wings",
    settings: Settings = None,
    seed: Seed = 0,
    resume: Resume = False,
) -> None:
    """Train a hybrid detector."""
    from hybridwing_train.recipe import HybridRecipe, load_recipe

    chosen = load_recipe(HybridRecipe, recipe, settings or ())
    from hybridwing_train.hybrid import train_hybrid

    train_hybrid(labels, images, out, chosen, seed, resume)


@app.command()
def pack(
    out: Annotated[Path, Option(help="The zip to write.")],
    model: Annotated[
        Path | None, Argument(help="A run or saved model; the built-in one if omitted.")
    ] = None,
) -> None:
    """Zip a model for Codabench."""
    from hybridwing_cli.pack import pack

    pack(model, out)
    print(f"Wrote {out} ({out.stat().st_size / 1e6:.1f} MB)")


@app.command()
def check(submission: Submission) -> None:
    """Find what the platform would trip over. This runs the submission's code."""
    from hybridwing_cli.check import check

    if faults := check(submission):
        raise SubmissionError(
            "\n  ".join([f"{submission} is not ready for the platform:", *faults])
        )
    print(f"{submission} is ready for the platform.")


@app.command()
def ingest(
    submission: Submission, images: Images, out: OutFolder, install: Install = False
) -> None:
    """Run a submission over a folder of photos."""
    from hybridwing_ingest.program import LABEL_FOLDERS, ingest, list_files

    print(f"Wrote {ingest(submission, list_files(images, LABEL_FOLDERS), out, install=install)}")


@app.command()
def score(
    reference: Reference,
    predictions: Annotated[
        Path, Argument(help="predictions.txt, or a table of filename and score.")
    ],
    out: OutFolder,
    target: Target = 0.95,
    resamples: Annotated[
        int | None, Option(min=0, help="Bootstrap resamples; 0 for no intervals.")
    ] = None,
) -> None:
    """Work out the leaderboard's figures."""
    from hybridwing_score.program import score, summarise

    print(summarise(score(reference, predictions, out, target=target, resamples=resamples)))


@app.command()
def evaluate(
    submission: Submission,
    images: Images,
    reference: Reference,
    out: OutFolder,
    install: Install = False,
    target: Target = 0.95,
) -> None:
    """Ingest, then score."""
    from hybridwing_ingest.program import PREDICTIONS
    from hybridwing_score.inputs import read_reference
    from hybridwing_score.program import clear_results

    clear_results(out)
    read_reference(reference)  # A bad table should not wait for a long ingestion.
    ingest(submission, images, out, install)
    score(reference, out / PREDICTIONS, out, target)


@app.command()
def compare(
    reference: Reference,
    predictions: Annotated[list[Path], Argument(help="Two or more prediction files.")],
    out: OutFolder,
) -> None:
    """Rank prediction files, with paired intervals."""
    from hybridwing_score.compare import compare, summarise

    print(summarise(compare(reference, predictions, out)))


@app.command()
def audit(
    submission: Submission,
    images: Images,
    reference: Reference,
    out: OutFolder,
    turned: Annotated[
        bool, Option("--turned", help="Also score the photos turned by 90 and 180 degrees.")
    ] = False,
) -> None:
    """Measure how much of a submission's score comes from the backdrop."""
    from hybridwing_cli.audit import audit

    print(audit(submission, images, reference, out, turned=turned)["verdict"])


def main() -> None:
    try:
        app(prog_name="hybridwing")
    except (HybridwingError, SubmissionError, TableError, OSError) as error:
        sys.exit(f"Error: {error}")
