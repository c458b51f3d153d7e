"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from hybridwing.plugins.loading import load_plugin

OutFolder = Annotated[Path, Option("--out", help="The folder to write to.")]
OutCsv = Annotated[Path, Option("--out", help="The table to write: .csv, .tsv or .xlsx.")]
OutZip = Annotated[Path, Option("--out", help="The zip to write.")]
Images = Annotated[Path, Argument(help="The folder of photos.")]
Reference = Annotated[
    Path,
    Argument(
        help="A table of filename and hybrid_stat, with ssp_indicator for the challenge's "
        "figures; or a collection's labels."
    ),
]
Photos = Annotated[list[Path], Argument(help="Photos, or folders to search.")]
RecipeName = Annotated[str, Option("--recipe", help="A built-in recipe's name, or a TOML file.")]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override a key of the recipe.")
]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="Seeds the split and the training.")]
Resume = Annotated[bool, Option("--resume", help="Carry on with the run in --out.")]
Track = Annotated[
    list[str] | None, Option("--track", help="Also log to tensorboard, mlflow or wandb.")
]
Device = Annotated[
    str | None,
    Option(metavar="cpu|cuda|mps", help="Where the network runs; CUDA if it works, else the CPU."),
]
Force = Annotated[
    bool, Option("--force", help="Replace files that are not this command's own unchanged output.")
]
Incremental = Annotated[
    bool,
    Option(
        "--incremental",
        help="Keep each photo's result, so that the next run reads only new or changed photos.",
    ),
]
Column = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="ROLE=HEADER",
        help="Which column of the table holds what, as in subspecies=Race; repeat it for each.",
    ),
]


def _load_plugins(paths: list[Path] | None) -> list[Path]:
    for path in paths or ():
        load_plugin(path)
    return paths or []


# The option does its work while it is parsed, so a command only has to declare it.
Plugins = Annotated[
    list[Path] | None,
    Option(
        "--plugin",
        metavar="FILE",
        callback=_load_plugins,
        help="Run this Python file, which registers your own rule, head, backbone or method.",
    ),
]


def by_role(column: list[str] | None) -> dict[str, list[str]]:
    """What the `Column` option says, as the functions take it."""
    columns: dict[str, list[str]] = {}
    for given in column or ():
        role, equals, header = given.partition("=")
        if not equals:
            raise BadParameter(f"write ROLE=HEADER, not {given!r}", param_hint="--column")
        columns.setdefault(role, []).append(header)
    return columns


def keywords(given: dict[str, Any], but: str = "") -> dict[str, Any]:
    """A command's `locals()`, for its function, whose keywords have the same names.

    An option that was not given is left out, and so has the function's default.
    """
    own = {name: value for name, value in given.items() if value is not None}
    if "column" in own:
        own["columns"] = by_role(own["column"])
    return {name: value for name, value in own.items() if name not in (but, "column", "plugins")}
