"""The hybridwing command. It parses and prints; `hybridwing_api` does the work."""

import atexit
import gc
import io
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import hybridwing_api as api
from hybridwing import __version__
from hybridwing.errors import HybridwingError
from hybridwing.scores.thresholds import FALSE_ALARM_RATE
from hybridwing_api.bad_input import describe_error
from hybridwing_cli import challenge, curating, hosting, measuring, species, splitting
from hybridwing_cli.options import (
    Column,
    Device,
    Force,
    Incremental,
    OutCsv,
    OutFolder,
    Photos,
    Plugins,
    RecipeName,
    Resume,
    Seed,
    Settings,
    Track,
    keywords,
)
from hybridwing_cli.overview import CommandsByJob, recipes_help

app = typer.Typer(
    cls=CommandsByJob,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

ModelName = Annotated[
    str | None,
    Option("--model", help="A run, a saved model, or a built-in one: collections, challenge."),
]
Collections = Annotated[
    list[Path],
    Argument(
        metavar="LABELS IMAGES...",
        help="A table and its folder of photos; a pair for each collection.",
    ),
]


@app.callback(invoke_without_command=True)
def _root(version: Annotated[bool, Option("--version", help="Show the version.")] = False) -> None:
    """hybridwing finds hybrid Heliconius butterflies in wing photos."""
    if version:
        print(f"hybridwing {__version__}")
        raise typer.Exit


@app.command()
def predict(
    photos: Photos,
    out: OutCsv,
    model: ModelName = None,
    report: Annotated[Path | None, Option(help="Also write this HTML page.")] = None,
    labels: Annotated[
        Path | None,
        Option(help="Your table of filename and subspecies, or a folder for each subspecies."),
    ] = None,
    column: Column = None,
    specimens: Annotated[
        Path | None, Option(help="Also write this CSV, with a row for each specimen.")
    ] = None,
    among: Annotated[
        list[str] | None,
        Option(
            metavar="NAME", help="Name only this subspecies; repeat it for each of your region's."
        ),
    ] = None,
    false_alarm_rate: Annotated[
        float, Option(help="The share of non-hybrids that may be flagged.")
    ] = FALSE_ALARM_RATE,
    incremental: Incremental = False,
    device: Device = None,
    plugins: Plugins = None,
    force: Force = False,
) -> None:
    """Score photos, and flag the likely hybrids."""
    given = keywords(locals())
    for source in photos if among and len(photos) > 1 else ():
        if str(source).isalpha() and not source.exists():
            raise HybridwingError(
                f"{source}: no such file or folder; give each name its own --among"
            )
    tally = api.predict(**given)
    seen = f"{tally.photos} photo{'s' * (tally.photos != 1)}"
    if tally.specimens < tally.photos:
        seen += f" of {tally.specimens} specimen{'s' * (tally.specimens != 1)}"
    unfamiliar = f"{tally.unfamiliar} unfamiliar, " * bool(tally.unfamiliar)
    written = " and ".join(str(path) for path in (out, specimens, report) if path)
    print(
        f"{seen}: {tally.flagged} flagged, {unfamiliar}{tally.unjudged} could not be judged. Wrote {written}"
    )
    if labels:
        print(
            f"Labels: {tally.agreeing} agree, {tally.disagreeing} disagree, {tally.other_species} seem "
            f"to be of the other species, {tally.unchecked} could not be checked."
        )
    for note in tally.notes:
        print(note)


@app.command()
def adapt(
    labels: Annotated[
        Path, Argument(help="A table of filename and subspecies, or a folder for each subspecies.")
    ],
    images: Annotated[list[Path], Argument(help="The folder of photos, or several.")],
    out: OutFolder,
    model: ModelName = None,
    pure: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Teach this name as pure, though its wings look like hybrids."),
    ] = None,
    device: Device = None,
    column: Column = None,
    plugins: Plugins = None,
    force: Force = False,
) -> None:
    """Teach a model your own subspecies and their hybrids, from a few pure specimens of each."""
    result = api.adapt(**keywords(locals()))
    taught = ", ".join(f"{name} {count}" for name, count in result.references.items())
    print(f"References: {taught}", *result.contradicting, *result.notes, sep="\n")
    print(f"\n{result.comparison}")
    print(f"The model is in {result.model}")


@app.command(epilog=recipes_help("hybrid"))
def train(
    collections: Collections,
    out: OutFolder,
    recipe: Annotated[
        str | None,
        Option(help="One of those below, or a TOML file; with a GPU, wings if omitted."),
    ] = None,
    column: Column = None,
    settings: Settings = None,
    seed: Seed = 0,
    resume: Resume = False,
    track: Track = None,
    device: Device = None,
    plugins: Plugins = None,
    force: Force = False,
) -> None:
    """Train a hybrid detector."""
    model = api.train(collections[0::2], collections[1::2], **keywords(locals(), but="collections"))
    print(f"The model is in {model}")


@app.command(epilog=recipes_help("hybrid"))
def crossval(
    collections: Collections,
    out: OutFolder,
    recipe: RecipeName = "collections",
    column: Column = None,
    settings: Settings = None,
    seed: Seed = 0,
    device: Device = None,
    plugins: Plugins = None,
    force: Force = False,
) -> None:
    """Measure a recipe on photos that it did not learn from. Run it again to carry on."""
    result = api.crossval(
        collections[0::2], collections[1::2], **keywords(locals(), but="collections")
    )
    from hybridwing_train.crossval.figures import summarise  # It needs torch.

    print(summarise(result), f"See {out / 'crossval.html'}", sep="\n")


for part in (curating, splitting, measuring, challenge, hosting):
    app.registered_commands += part.app.registered_commands
app.add_typer(species.app, name="species")


def main() -> None:
    """Run the command line, and turn bad input into a message."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A console that is not UTF-8 shows escapes.
            stream.reconfigure(errors="backslashreplace")
    # As an exception, termination clears away drafts and temporary folders.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    # Python would search all of torch's objects for garbage, again and again while importing it and
    # once more at the end: a quarter of one photo's time.
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="hybridwing")
    except Exception as error:
        if not (cause := describe_error(error)):
            raise
        sys.exit(f"Error: {cause}")
