"""What the loop trains on: augmented photos, or the cached embeddings of a frozen backbone."""

from dataclasses import dataclass

import numpy as np
import torch
from accelerate.utils import broadcast_object_list
from torch import Tensor, nn

from hybridwing.backbones import Backbone
from hybridwing.heads import HeadSpec
from hybridwing.judge import to_images
from hybridwing.network import PhotoNetwork
from hybridwing_train.augment import blur_some, jitter_colour, warp
from hybridwing_train.loop import Augmenter, Reader
from hybridwing_train.run import Run
from hybridwing_train.store import PhotoStore


@dataclass
class Feed:
    run: Run
    store: PhotoStore
    backbone: Backbone
    embeddings: np.ndarray | None = None

    def prepare(self) -> None:
        """One process reads the photos; the others open its cache, or are told what it found."""
        store = self.store
        with self.run.accelerator.main_process_first():
            if self.run.writes or store.folder:
                store.prepare()
        store.problems, store.digests = broadcast_object_list([store.problems, store.digests])

    def embed(self) -> np.ndarray:
        with self.run.accelerator.main_process_first():
            self.embeddings = self.store.embeddings(self.backbone, self.run.accelerator.device)
        return self.embeddings

    def new_network(
        self, head: str, classes: int, train: np.ndarray
    ) -> tuple[PhotoNetwork, nn.Module]:
        """A network, and the part of it that the loop trains."""
        recipe = self.run.recipe
        width = self.backbone.width((recipe.size, recipe.size))
        hidden = recipe.hidden if head == "mlp" else []
        network = PhotoNetwork(
            self.backbone, HeadSpec(head, width, classes, hidden, recipe.dropout)
        )
        if not recipe.frozen:
            return network, network
        seen = torch.from_numpy(self.embed()[train])
        if head == "linear":
            network.head[0].load_state_dict(
                {"mean": seen.mean(dim=0), "scale": seen.std(dim=0) + 1e-3}
            )
        return network, network.head

    def read(self, rows: np.ndarray) -> np.ndarray:
        return self.store.read(rows)[0][:, 0] if self.embeddings is None else self.embeddings[rows]

    def inputs(self, batch: np.ndarray, random: np.random.Generator | None = None) -> Tensor:
        """What `read` gave, on the device; augmented if there is a generator to draw from."""
        device, recipe = self.run.accelerator.device, self.run.recipe
        if self.embeddings is not None:
            return torch.from_numpy(batch).to(device)
        images = to_images(batch, device)
        if random is None:
            return images
        warped = warp(images, recipe.augment, (recipe.size, recipe.size), random)
        jittered = jitter_colour(warped, recipe.augment, random)
        return blur_some(jittered, recipe.augment, random) if recipe.augment.blur else jittered

    def batches(self, train: np.ndarray, targets: np.ndarray) -> tuple[Reader, Augmenter]:
        """The loop's `read` and `augment`, for the store's rows `train`."""

        def read(rows: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
            return self.read(train[rows]), targets[train[rows]]

        def augment(
            batch: tuple[np.ndarray, np.ndarray], random: np.random.Generator
        ) -> tuple[Tensor, Tensor]:
            inputs = self.inputs(batch[0], random)
            return inputs, torch.from_numpy(batch[1]).to(inputs.device)

        return read, augment
