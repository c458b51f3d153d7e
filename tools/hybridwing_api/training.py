"""Training, with plain arguments."""

import shlex
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from hybridwing.errors import HybridwingError
from hybridwing.runtime.devices import present_device
from hybridwing_api.screening.listing import Sources, as_paths
from hybridwing_collection.headers import ALIASES
from hybridwing_collection.labels import Source
from hybridwing_io.columns import Columns, read_choices
from hybridwing_io.outputs import PathLike
from hybridwing_train.crossval import program as cross_validation
from hybridwing_train.engine.pretrained import WeightsError
from hybridwing_train.engine.run import RunOptions, with_cpu_fallback
from hybridwing_train.engine.run_formats import resumed_settings
from hybridwing_train.hybrid import train_hybrid
from hybridwing_train.recipes.files import DEFAULT_RECIPES, Overrides, load_recipe
from hybridwing_train.recipes.resuming import recipe_for
from hybridwing_train.species import train as species_training
from hybridwing_train.species.evaluate import evaluate_species as evaluate_species
from hybridwing_train.trainers.species import SpeciesRecipe

DEFAULT_RECIPE = DEFAULT_RECIPES["hybrid"]
_FOR_A_CPU = {
    "wings-cpu": "For detached wings, as in the challenge (it downloads MobileNetV3's weights):",
    "collections": "For pinned or detached specimens, with nothing to download:",
}


def _cannot_run(
    cause: str, sources: Sequence[Source], out: Path, force: bool, columns: Columns | None
) -> HybridwingError:
    """The error for a default that lacks something here."""
    words = ["hybridwing", "train", *(str(path) for source in sources for path in source)]
    for role, headers in read_choices(columns, ALIASES).items():
        words += [f"--column={role}={header}" for header in headers or [""]]
    command = shlex.join([*words, "--out", str(out), *["--force"] * force])
    lines = [f"the default recipe, {DEFAULT_RECIPE}, {cause}"]
    for recipe, purpose in _FOR_A_CPU.items():
        lines += [purpose, f"  {command} --recipe {recipe}"]
    return HybridwingError("\n".join([*lines, "`hybridwing train --help` lists the others."]))


def _pair(labels: Sources, images: Sources) -> list[Source]:
    tables, folders = as_paths(labels), as_paths(images)
    if len(tables) != len(folders) or not tables:
        raise HybridwingError(
            "give a folder of photos for each table: LABELS IMAGES [LABELS IMAGES ...]"
        )
    return list(zip(tables, folders, strict=True))


def train(
    labels: Sources,
    images: Sources,
    out: PathLike,
    *,
    recipe: PathLike | None = None,
    settings: Overrides = (),
    seed: int = 0,
    resume: bool = False,
    force: bool = False,
    track: Sequence[str] = (),
    device: str | None = None,
    columns: Columns | None = None,
) -> Path:
    """Train a hybrid detector on one table and its photos, or on lists of both.

    `settings` overrides keys of the recipe, as in `{"epochs": 3}`. Without a `recipe` it is `wings`,
    which needs a GPU, or else that of the run to resume. Returns the model's folder.
    """
    sources, out = _pair(labels, images), Path(out)
    chosen, choices = recipe_for(out, resume, "hybrid", recipe, settings)
    options = RunOptions(seed, resume, force, track, device, choices)
    # Whoever names a recipe or a backbone, or carries a run on, has chosen it.
    is_default = (
        recipe is None
        and chosen.backbone == load_recipe("hybrid", DEFAULT_RECIPE).backbone
        and not resumed_settings(out, resume)
    )
    if is_default and present_device(device) == "cpu":
        raise _cannot_run("needs a GPU, and this run has none.", sources, out, force, columns)
    try:
        return with_cpu_fallback(
            partial(train_hybrid, sources, out, chosen, columns=columns), options
        )
    except WeightsError as error:
        if not is_default:
            raise
        cause = str(error).partition("\n")[0]
        raise _cannot_run(f"needs BioCLIP; {cause}", sources, out, force, columns) from error


def crossval(
    labels: Sources,
    images: Sources,
    out: PathLike,
    *,
    recipe: PathLike = "collections",
    settings: Overrides = (),
    seed: int = 0,
    force: bool = False,
    device: str | None = None,
    columns: Columns | None = None,
) -> dict[str, Any]:
    """Cross-validate a recipe, carrying on with any work in `out`. Returns crossval.json's content."""
    first_fold = Path(out) / "fold-0"
    chosen, choices = recipe_for(first_fold, not force, "hybrid", recipe, settings)
    return cross_validation.crossval(
        _pair(labels, images),
        Path(out),
        chosen,
        RunOptions(seed, force=force, device=device, chosen=choices),
        columns,
    )


def train_species(
    photos: PathLike,
    out: PathLike,
    *,
    recipe: PathLike | None = None,
    settings: Overrides = (),
    seed: int = 0,
    resume: bool = False,
    force: bool = False,
    track: Sequence[str] = (),
    device: str | None = None,
    columns: Columns | None = None,
    images: PathLike | None = None,
    groups: PathLike | None = None,
) -> Path:
    """Train a species classifier on a folder of folders, or on a table. Returns the model's folder."""
    chosen, choices = recipe_for(Path(out), resume, "species", recipe, settings)
    assert isinstance(chosen, SpeciesRecipe)
    options = RunOptions(seed, resume, force, track, device, choices)
    train = partial(species_training.train_species, Path(photos), Path(out), chosen)
    return with_cpu_fallback(partial(train, images=images, groups=groups, columns=columns), options)
