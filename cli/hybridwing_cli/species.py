"""The `hybridwing species` commands."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from hybridwing_cli.options import OutCsv, OutFolder, Photos, RecipeName, Resume, Seed, Settings

app = typer.Typer(
    help="Train and use a species classifier.", no_args_is_help=True, rich_markup_mode=None
)

Collection = Annotated[
    Path, Argument(help="A folder with a folder per species, or a table of filename and species.")
]
Images = Annotated[
    Path | None, Option(help="Where a table's photos are; its own folder if omitted.")
]
Groups = Annotated[Path | None, Option(help="A table of species and group, for the report.")]
Adjust = Annotated[bool, Option("--adjust", help="Favour rare species, by logit adjustment.")]


@app.command()
def train(
    folder: Collection,
    out: OutFolder,
    recipe: RecipeName = "cpu",
    settings: Settings = None,
    seed: Seed = 0,
    resume: Resume = False,
    images: Images = None,
    groups: Groups = None,
) -> None:
    """Train a classifier, and report on photos that it was not trained on."""
    from hybridwing_train.recipe import SpeciesRecipe, load_recipe

    chosen = load_recipe(SpeciesRecipe, recipe, settings or ())
    from hybridwing_train.species.train import train_species

    train_species(folder, out, chosen, seed, resume, images=images, groups=groups)


@app.command()
def evaluate(
    model: Annotated[Path, Argument(help="A run or saved model.")],
    folder: Collection,
    out: OutFolder,
    adjust: Adjust = False,
    images: Images = None,
    groups: Groups = None,
) -> None:
    """Measure a classifier on labelled photos."""
    from hybridwing_train.species.evaluate import evaluate_species

    result = evaluate_species(model, folder, out, adjust=adjust, images=images, groups=groups)
    print(
        "{photos} photos: top-1 {top1:.3f}, mean recall {mean_recall:.3f}".format(**result),
        *result["notes"],
        sep="\n",
    )


@app.command()
def predict(
    photos: Photos,
    model: Annotated[Path, Option(help="A run or saved model.")],
    out: OutCsv,
    adjust: Adjust = False,
) -> None:
    """Name the species in each photo, and mark it accepted or for review."""
    from hybridwing_cli.species_predict import predict_species

    print(predict_species(photos, model, out, adjust))
