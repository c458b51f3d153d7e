"""The `hybridwing species` commands."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import hybridwing_api as api
from hybridwing_cli.options import (
    Column,
    Device,
    Force,
    OutCsv,
    OutFolder,
    Photos,
    Plugins,
    Resume,
    Seed,
    Settings,
    Track,
    keywords,
)
from hybridwing_cli.overview import CommandsByJob, recipes_help
from hybridwing_io.pages import figure

app = typer.Typer(
    cls=CommandsByJob,
    help="Train and use a species classifier.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Collection = Annotated[
    Path, Argument(help="A folder with a folder per species, or a table of filename and species.")
]
Images = Annotated[
    Path | None, Option(help="Where a table's photos are; its own folder if omitted.")
]
Groups = Annotated[Path | None, Option(help="A table of species and group, for the report.")]
Adjust = Annotated[bool, Option("--adjust", help="Favour rare species, by logit adjustment.")]


@app.command(epilog=recipes_help("species"))
def train(
    folder: Collection,
    out: OutFolder,
    recipe: Annotated[
        str | None, Option(help="One of those below, or a TOML file; cpu if omitted.")
    ] = None,
    settings: Settings = None,
    seed: Seed = 0,
    resume: Resume = False,
    images: Images = None,
    groups: Groups = None,
    column: Column = None,
    track: Track = None,
    device: Device = None,
    plugins: Plugins = None,
    force: Force = False,
) -> None:
    """Train a classifier, and report on photos that it was not trained on."""
    model = api.train_species(folder, **keywords(locals(), but="folder"))
    print(f"The model is in {model}")


@app.command()
def evaluate(
    model: Annotated[Path, Argument(help="A run or saved model.")],
    folder: Collection,
    out: OutFolder,
    adjust: Adjust = False,
    images: Images = None,
    groups: Groups = None,
    column: Column = None,
    device: Device = None,
    plugins: Plugins = None,
    force: Force = False,
) -> None:
    """Measure a classifier on labelled photos."""
    result = api.evaluate_species(photos=folder, **keywords(locals(), but="folder"))
    top1, recall = figure(result["top1"]), figure(result["mean_recall"])
    lines = [f"{result['photos']} photos: top-1 {top1}, mean recall {recall}"]
    if unknown := result["unknown_species"]:
        lines.append(
            f"{unknown['photos']} photos of species that it does not know: {unknown['accepted']} accepted"
        )
    print(*lines, *result["notes"], sep="\n")


@app.command()
def predict(
    photos: Photos,
    model: Annotated[Path, Option(help="A run or saved model.")],
    out: OutCsv,
    adjust: Adjust = False,
    device: Device = None,
    plugins: Plugins = None,
    force: Force = False,
) -> None:
    """Name the species in each photo, and mark it accepted or for review."""
    tally = api.predict_species(**keywords(locals()))
    unfamiliar = f", of which {tally.unfamiliar} unfamiliar" if tally.unfamiliar else ""
    counts = f"{tally.accepted} accepted, {tally.for_review} for review{unfamiliar}"
    print(f"{counts}. Wrote {out}\n{tally.caveat}".strip())
