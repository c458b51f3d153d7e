"""Training one network to classify whole photos, for subspecies and for species alike."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from hybridwing.backbones import Backbone
from hybridwing.heads import Standardise
from hybridwing.method import PhotoNetwork
from hybridwing.tensors import to_images
from hybridwing_train.data.augment import blur_some, by_chance, jitter_colour, random_windows, warp
from hybridwing_train.data.store import PhotoStore
from hybridwing_train.engine.loop import Job, fit
from hybridwing_train.engine.run import Run
from hybridwing_train.engine.weights import freeze_first, round_to_half
from hybridwing_train.recipes.keys import ClassifierRecipe


def embed_frozen(run: Run, store: PhotoStore, backbone: Backbone) -> np.ndarray:
    """Every photo's embedding, by the very weights that will be saved."""
    if run.recipe.half_weights:
        round_to_half(backbone)
    return store.embed(backbone.eval().to(run.accelerator.device), run.accelerator)


def fit_classifier(
    run: Run,
    store: PhotoStore,
    network: PhotoNetwork,
    train: np.ndarray,
    targets: np.ndarray,
    strata: np.ndarray,
    validate: Callable[[], dict[str, float]],
) -> None:
    """Train on the store's rows `train`. `targets` has a class or probabilities for every row."""
    recipe, device = run.recipe, run.accelerator.device
    assert isinstance(recipe, ClassifierRecipe)
    embeddings = embed_frozen(run, store, network.backbone) if recipe.frozen else None
    if embeddings is None:
        freeze_first(network.backbone, recipe.freeze_first, run.rules.freezes_as_listed)
    elif isinstance(network.head, nn.Sequential) and isinstance(network.head[0], Standardise):
        seen = torch.from_numpy(embeddings[train])
        network.head[0].load_state_dict({"mean": seen.mean(dim=0), "scale": seen.std(dim=0) + 1e-3})

    def read(places: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        rows = train[places]
        return store.read(rows).pixels[:, 0] if embeddings is None else embeddings[rows], targets[
            rows
        ]

    def augment(
        batch: tuple[np.ndarray, np.ndarray], random: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        wanted, how = torch.from_numpy(batch[1]).to(device), recipe.augment
        if embeddings is not None:
            return torch.from_numpy(batch[0]).to(device), wanted
        windows = random_windows(to_images(batch[0], device), recipe.size, random)
        warped = warp(windows, how, (recipe.size, recipe.size), random, recipe.affine_chance)
        jittered = jitter_colour(warped, how, random)
        plain = torch.from_numpy(~by_chance(len(warped), recipe.jitter_chance, random)).to(device)
        jittered[plain] = warped[plain]
        return blur_some(jittered, how, random) if how.blur else jittered, wanted

    fit(network.head if recipe.frozen else network, Job(strata, read, augment, validate), run)
    network.eval()
