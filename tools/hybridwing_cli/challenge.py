"""The commands for entering the challenge."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import hybridwing_api as api
from hybridwing.errors import HybridwingError
from hybridwing_api.entering.archives import describe_zip
from hybridwing_cli.options import Force, OutFolder
from hybridwing_ingest.submission import SubmissionError
from hybridwing_score.compare import summarise as summarise_ranking
from hybridwing_score.metrics import TARGET
from hybridwing_score.program import summarise

app = typer.Typer()
UNCHECKED = 3  # The exit code. A fault gives 1, and a mistyped command 2.

Submission = Annotated[Path, Argument(help="A submission: a zip or a folder.")]
Images = Annotated[Path, Argument(help="The folder of photos.")]
Reference = Annotated[Path, Argument(help="A table of filename, hybrid_stat and ssp_indicator.")]
OutZip = Annotated[Path, Option("--out", help="The zip to write.")]
Install = Annotated[
    bool, Option("--install", help="pip-install the submission's requirements here.")
]
Target = Annotated[
    float, Option(min=0, max=1, help="The share of non-hybrids at or below the threshold.")
]


@app.command()
def demo(out: OutFolder, force: Force = False) -> None:
    """Train, pack, ingest and score on drawn wings."""
    print(summarise(api.demo(out, force=force)))
    print(f"These figures come from drawings, and say nothing about real butterflies. See {out}")


@app.command()
def download(
    labels: Annotated[
        str, Argument(help="A table of file_url and filename, or train, val or test.")
    ],
    out: OutFolder,
    max_side: Annotated[
        int | None, Option(min=32, help="Keep only a copy of at most this many pixels a side.")
    ] = None,
    force: Force = False,
) -> None:
    """Download the photos that a table names."""
    if failures := api.download(labels, out, max_side=max_side, force=force):
        raise HybridwingError(
            "\n  ".join(["some photos failed; run again to retry them:", *failures])
        )
    print(f"All photos are in {out}")


@app.command()
def pack(
    out: OutZip,
    model: Annotated[
        str | None,
        Argument(help="A run, a saved model or a folder with a model.py; `challenge` if omitted."),
    ] = None,
    include: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Put in a file or folder that would be left out."),
    ] = None,
    force: Force = False,
) -> None:
    """Zip a model, or a folder with a model.py, for Codabench."""
    written = api.pack(model, out, include=include or (), force=force)
    print(f"Wrote {out} ({written.stat().st_size / 1e6:.1f} MB)", *describe_zip(written), sep="\n")


@app.command()
def check(submission: Submission) -> None:
    """Find what the platform would trip over. This runs the submission's code."""
    findings = api.check(submission)
    for warning in findings.warnings:
        print(f"Warning: {warning}.")
    if findings.faults:
        raise SubmissionError(
            "\n  ".join(
                [
                    f"{submission} is not ready for the platform:",
                    *findings.faults,
                    *findings.unchecked,
                ]
            )
        )
    if findings.unchecked:
        heading = f"{submission} is unchecked: no fault was found, but not all could be tried here."
        print(heading, *findings.unchecked, sep="\n  ", file=sys.stderr)
        raise typer.Exit(UNCHECKED)
    print(
        f"{submission} is ready for the platform. On this machine the final test would take {findings.seconds:,.0f} s."
    )


@app.command()
def init(
    folder: Annotated[Path, Argument(help="The folder to write to.")], force: Force = False
) -> None:
    """Write a small working submission to edit."""
    print(f"Edit {api.init(folder, force=force) / 'model.py'}, then pack the folder.")


@app.command()
def bundle(
    images: Images,
    reference: Reference,
    out: OutZip,
    title: Annotated[str, Option(help="The competition's name.")] = "Butterfly hybrid detection",
    force: Force = False,
) -> None:
    """Write a Codabench competition, to host your own."""
    print(f"Wrote {api.bundle(images, reference, out, title=title, force=force)}")
    print("It holds the labels: upload it to Codabench, and give it to no entrant.")


@app.command()
def ingest(
    submission: Submission,
    images: Images,
    out: OutFolder,
    install: Install = False,
    force: Force = False,
) -> None:
    """Run a submission over a folder of photos."""
    print(f"Wrote {api.ingest(submission, images, out, install=install, force=force)}")


@app.command()
def score(
    reference: Reference,
    predictions: Annotated[
        Path, Argument(help="predictions.txt, or a table of filename and score.")
    ],
    out: OutFolder,
    target: Target = TARGET,
    resamples: Annotated[
        int | None, Option(min=0, help="Bootstrap resamples; 0 for no intervals.")
    ] = None,
    force: Force = False,
) -> None:
    """Work out the leaderboard's figures."""
    print(
        summarise(
            api.score(reference, predictions, out, target=target, resamples=resamples, force=force)
        )
    )


@app.command()
def evaluate(
    submission: Submission,
    images: Images,
    reference: Reference,
    out: OutFolder,
    install: Install = False,
    target: Target = TARGET,
    force: Force = False,
) -> None:
    """Ingest, then score."""
    print(
        summarise(
            api.evaluate(
                submission, images, reference, out, install=install, target=target, force=force
            )
        )
    )


@app.command()
def compare(
    reference: Reference,
    predictions: Annotated[
        list[Path], Argument(help="Two or more prediction files, or folders that evaluate wrote.")
    ],
    out: OutFolder,
    force: Force = False,
) -> None:
    """Rank predictions, with paired intervals."""
    print(summarise_ranking(api.compare(reference, predictions, out, force=force)))


@app.command()
def audit(
    submission: Submission,
    images: Images,
    reference: Reference,
    out: OutFolder,
    turned: Annotated[
        bool, Option("--turned", help="Also score the photos turned by 90 and 180 degrees.")
    ] = False,
    force: Force = False,
) -> None:
    """Measure how much of a submission's score comes from the backdrop."""
    print(api.audit(submission, images, reference, out, turned=turned, force=force)["verdict"])
