"""The command that turns wing patterns into data."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import hybridwing_api as api
from hybridwing_cli.options import (
    Column,
    Device,
    Force,
    Incremental,
    OutFolder,
    Photos,
    Plugins,
    keywords,
)

app = typer.Typer()


@app.command()
def measure(
    photos: Photos,
    out: OutFolder,
    labels: Annotated[
        Path | None, Option(help="Your table of the photos, or a folder for each subspecies.")
    ] = None,
    between: Annotated[
        tuple[str, str] | None,
        Option(metavar="A B", help="Add an index of the pattern, from 0 at A to 1 at B."),
    ] = None,
    along: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Fit clines along this column of --labels, such as km."),
    ] = None,
    learn: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN=STATES",
            help="Call the states that you have not scored, as in optix=HH,HL,LL; repeat it for each.",
        ),
    ] = None,
    pixels_per_mm: Annotated[
        str | None,
        Option(
            metavar="N|COLUMN",
            help="The scale, for millimetres: of photos of one size, or a column of --labels.",
        ),
    ] = None,
    ruler: Annotated[
        bool, Option("--ruler", help="Read the scale from a ruler in each photo.")
    ] = False,
    view: Annotated[
        str | None,
        Option(metavar="dorsal|ventral", help="The side to compare; dorsal, unless it is rare."),
    ] = None,
    pictures: Annotated[bool, Option(help="Write the cut-outs and masks.")] = True,
    incremental: Incremental = False,
    model: Annotated[
        str | None, Option(help="The model whose typical wings stand in for --between.")
    ] = None,
    device: Device = None,
    column: Column = None,
    plugins: Plugins = None,
    force: Force = False,
) -> None:
    """Measure wing patterns: tables, cut-outs, masks, clines and figures."""
    done = api.measure(**keywords(locals()))
    print(
        f"{done.photos} photos: measured the {done.view} side of {done.measured} of "
        f"{done.specimens} specimens. See {out / 'measure.html'}",
        *done.notes,
        sep="\n",
    )
