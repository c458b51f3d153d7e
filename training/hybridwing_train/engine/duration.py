"""Telling the user, before any photo is read, that a run will take hours on a CPU."""

import time

import torch

from hybridwing.backbones import Backbone
from hybridwing.photos.views import View
from hybridwing_train.engine.run import Run
from hybridwing_train.recipes.keys import LoopRecipe

LONG_HOURS = 1.5
TRIAL_IMAGES = 8
BACKWARD_COST = 2  # Of a layer that learns, in forward passes.


@torch.no_grad()
def _seconds_per_image(backbone: Backbone, size: tuple[int, int], run: Run) -> float:
    images = torch.zeros(TRIAL_IMAGES, 3, *size)
    with run.accelerator.autocast():
        backbone.eval()(images[:1])  # The first call pays for setting up.
        start = time.perf_counter()
        backbone(images)
    return (time.perf_counter() - start) / TRIAL_IMAGES


def warn_if_long(run: Run, backbone: Backbone, view: View, photos: int, cpu_recipe: str) -> None:
    """Estimate the backbone's work from a timed batch, and say so if it comes to hours."""
    recipe = run.recipe
    if run.accelerator.device.type != "cpu":
        return
    passes: float = photos * (view.size // view.input_size[0])  # A plate may pass as two wings.
    if isinstance(recipe, LoopRecipe) and not recipe.frozen:
        learning = BACKWARD_COST * (1 - recipe.freeze_first)
        passes *= (1 - recipe.validation) * recipe.epochs * (1 + learning)
    seconds = passes * _seconds_per_image(backbone, view.input_size, run)
    if (hours := seconds / run.accelerator.num_processes / 3600) > LONG_HOURS:
        run.say(
            f"This run will take about {hours:,.0f} hours in all, with no GPU. "
            f"`--recipe {cpu_recipe}` is made for a CPU. Ctrl-C stops a run; --resume carries it on."
        )
