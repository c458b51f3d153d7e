"""The commands for entering the challenge."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import hybridwing_api as api
from hybridwing.errors import HybridwingError
from hybridwing_api.entering.archives import describe_zip
from hybridwing_cli.options import (
    Column,
    Force,
    Images,
    OutFolder,
    OutZip,
    Plugins,
    Reference,
    keywords,
)
from hybridwing_ingest.platform_facts import TIME_LIMIT
from hybridwing_score.compare import summarise as summarise_ranking
from hybridwing_score.metrics import TARGET
from hybridwing_score.program import summarise

app = typer.Typer()
UNCHECKED = 3  # The exit code. A fault gives 1, and a mistyped command 2.

Submission = Annotated[
    Path, Argument(help="A zip, a folder with a model.py, a run or a saved model.")
]
Install = Annotated[
    bool, Option("--install", help="pip-install the submission's requirements here.")
]
Target = Annotated[
    float, Option(min=0, max=1, help="The share of non-hybrids at or below the threshold.")
]


@app.command()
def demo(out: OutFolder = Path("demo"), force: Force = False) -> None:
    """Train, pack, score and screen on drawn wings, with nothing to download."""
    result = api.demo(out, force=force)
    print(
        f"\nThe leaderboard's figures for {result['photos']} drawn wings, with 95% intervals. Drawn hybrids "
        "are easy on purpose:\nfigures near 1 show that every step works here, and say nothing about "
        "real butterflies.\n",
        summarise(result),
        f"\nThose figures, explained:  {out / 'detailed_results.html'}",
        f"Open the screening report: {out / 'report.html'}",
        sep="\n",
    )


@app.command()
def download(
    labels: Annotated[
        str, Argument(help="A table of file_url and filename, or train, val or test.")
    ],
    out: OutFolder,
    max_side: Annotated[
        int | None, Option(min=32, help="Keep only a copy of at most this many pixels a side.")
    ] = None,
    column: Column = None,
    force: Force = False,
) -> None:
    """Download the photos that a table names."""
    if failures := api.download(**keywords(locals())):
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
        Option(
            metavar="NAME", help="Also put in this file or folder, which a trial run does not read."
        ),
    ] = None,
    allow_secret: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Do not search this file for secrets, after a false alarm."),
    ] = None,
    plugins: Plugins = None,
    force: Force = False,
) -> None:
    """Zip a model, or a folder with a model.py, for Codabench."""
    written = api.pack(model, **keywords(locals(), but="model"))
    print(f"Wrote {out} ({written.stat().st_size / 1e6:.1f} MB)", *describe_zip(written), sep="\n")


@app.command()
def check(submission: Submission, plugins: Plugins = None) -> None:
    """Find what the platform would trip over. This runs the submission's code."""
    findings = api.check(submission)
    for warning in findings.warnings:
        print(f"Warning: {warning}.")
    if findings.faults:
        heading = f"{submission} is not ready for the platform:"
        raise HybridwingError("\n  ".join([heading, *findings.faults, *findings.unchecked]))
    if findings.unchecked:
        heading = f"{submission} is unchecked: no fault was found, but not all could be tried here."
        print(heading, *findings.unchecked, sep="\n  ", file=sys.stderr)
        raise typer.Exit(UNCHECKED)
    verdict = "is ready for the platform"
    if findings.near_chance:
        verdict = "would run on the platform, but its model has learned next to nothing"
    elif (findings.seconds or 0) > TIME_LIMIT:
        verdict = f"would run on the platform, but may be stopped at its limit of {TIME_LIMIT} s"
    print(
        f"{submission} {verdict}. On this machine the final test would take {findings.seconds:,.0f} s."
    )


@app.command()
def init(
    folder: Annotated[Path, Argument(help="The folder to write to.")],
    model: Annotated[
        str | None,
        Option(
            "--from", metavar="MODEL", help="Build it around a run, a saved model or `challenge`."
        ),
    ] = None,
    plugins: Plugins = None,
    force: Force = False,
) -> None:
    """Write a small working submission to edit."""
    print(f"Edit {api.init(folder, model=model, force=force) / 'model.py'}, then pack the folder.")


@app.command()
def ingest(
    submission: Submission,
    images: Images,
    out: OutFolder,
    install: Install = False,
    plugins: Plugins = None,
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
    column: Column = None,
    force: Force = False,
) -> None:
    """Work out the leaderboard's figures from predictions."""
    result = api.score(**keywords(locals()))
    print(summarise(result))


@app.command()
def evaluate(
    submission: Submission,
    images: Images,
    reference: Reference,
    out: OutFolder,
    install: Install = False,
    target: Target = TARGET,
    column: Column = None,
    plugins: Plugins = None,
    force: Force = False,
) -> None:
    """Run a submission over labelled photos, and score it."""
    result = api.evaluate(**keywords(locals()))
    print(summarise(result), f"See {out / 'detailed_results.html'}", sep="\n")


@app.command()
def compare(
    reference: Reference,
    predictions: Annotated[
        list[Path],
        Argument(
            metavar="ENTRIES...",
            help="Two or more: prediction files, predict's tables or folders that evaluate wrote; "
            "with --images, also zips, runs and saved models.",
        ),
    ],
    out: OutFolder,
    images: Annotated[Path | None, Option(help="The photos to run submissions on.")] = None,
    install: Install = False,
    column: Column = None,
    plugins: Plugins = None,
    force: Force = False,
) -> None:
    """Rank submissions or predictions, with paired intervals."""
    result = api.compare(**keywords(locals()))
    print(summarise_ranking(result), f"See {out / 'leaderboard.html'}", sep="\n")


@app.command()
def audit(
    submission: Submission,
    images: Images,
    reference: Reference,
    out: OutFolder,
    turned: Annotated[
        bool, Option("--turned", help="Also score the photos turned by 90 and 180 degrees.")
    ] = False,
    column: Column = None,
    plugins: Plugins = None,
    force: Force = False,
) -> None:
    """Measure how much of a submission's score comes from the backdrop."""
    print(api.audit(**keywords(locals()))["verdict"])
