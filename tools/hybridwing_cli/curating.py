"""The command that needs no other."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import hybridwing_api as api

app = typer.Typer()


@app.command("app")
def serve(
    folder: Annotated[
        Path | None, Argument(help="The folder of photos; if omitted, the one that was open last.")
    ] = None,
    port: Annotated[
        int, Option(help="The port on this machine; a free one if omitted.", show_default=False)
    ] = 0,
    browser: Annotated[bool, Option(help="Open the page in your browser.")] = True,
) -> None:
    """Screen, review, teach and measure in your browser."""
    api.app(folder, port=port, browser=browser)
