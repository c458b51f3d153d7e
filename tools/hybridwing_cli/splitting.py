"""The command that cuts drawers into specimens."""

import typer

import hybridwing_api as api
from hybridwing_cli.options import Force, OutFolder, Photos

app = typer.Typer()


@app.command()
def split(photos: Photos, out: OutFolder, force: Force = False) -> None:
    """Cut photos of drawers or trays into a photo of each specimen."""
    done = api.split(photos, out, force=force)
    specimens = f"{len(done.crops)} specimen{'s' * (len(done.crops) != 1)}"
    print(
        f"{done.photos} photo{'s' * (done.photos != 1)}: cut out {specimens}. "
        f"Check the boxes in {out / 'overviews'}, and screen {out / 'crops'}",
        *done.notes,
        sep="\n",
    )
