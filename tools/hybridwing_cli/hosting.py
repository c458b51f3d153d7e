"""The command for hosting a competition."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import hybridwing_api as api
from hybridwing_api.hosting.schedule import DAILY_SUBMISSIONS, FINAL_SUBMISSIONS, SUBMISSIONS
from hybridwing_cli.options import Column, Force, Images, OutZip, Reference, keywords

app = typer.Typer()
Labelled = tuple[Path, Path] | None


@app.command(epilog='A DATE is in UTC: 2030-03-01, or "2030-03-01 17:00".')
def bundle(
    images: Images,
    reference: Reference,
    out: OutZip,
    title: Annotated[str, Option(help="The competition's name.")] = "Butterfly hybrid detection",
    final: Annotated[
        Labelled, Option(metavar="IMAGES TABLE", help="Add a final phase, with its own photos.")
    ] = None,
    training: Annotated[
        Labelled, Option(metavar="IMAGES TABLE", help="Labelled photos for entrants to download.")
    ] = None,
    start: Annotated[
        str | None, Option(metavar="DATE", help="When development starts; today if omitted.")
    ] = None,
    final_start: Annotated[
        str | None, Option(metavar="DATE", help="When the final phase takes over.")
    ] = None,
    end: Annotated[
        str | None, Option(metavar="DATE", help="The last day or second; open if omitted.")
    ] = None,
    credit: Annotated[
        str | None, Option(help="Whose the photos are, and their licence, for the pages.")
    ] = None,
    daily_submissions: Annotated[
        int, Option(min=1, help="For each entrant, a day, in development.")
    ] = DAILY_SUBMISSIONS,
    submissions: Annotated[
        int, Option(min=1, help="For each entrant, in all of development.")
    ] = SUBMISSIONS,
    final_submissions: Annotated[
        int, Option(min=1, help="For each entrant, in the final phase.")
    ] = FINAL_SUBMISSIONS,
    auto_approve: Annotated[
        bool, Option("--auto-approve", help="Let anyone enter, without your approval.")
    ] = False,
    column: Column = None,
    force: Force = False,
) -> None:
    """Write a Codabench competition, of one phase or two."""
    written = api.bundle(**keywords(locals()))
    print(f"Wrote {written}")
    print("It holds the labels: upload it to Codabench, and give it to no entrant.")
