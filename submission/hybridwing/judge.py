"""From rendered photos to scores: the one path for validation, `predict` and the zip."""

from dataclasses import dataclass

import numpy as np
import torch

from hybridwing.rules import evidence, to_score
from hybridwing.saved import SavedModel


@dataclass(frozen=True)
class Judgement:
    scores: np.ndarray  # [N]
    probabilities: np.ndarray  # [N, subspecies]


def judge_logits(model: SavedModel, logits: torch.Tensor) -> Judgement:
    assert model.rule is not None
    logits = logits.float().cpu()
    probabilities = logits[:, : len(model.classes)].softmax(dim=1)
    return Judgement(to_score(evidence(model.rule, logits)).numpy(), probabilities.numpy())


@torch.inference_mode()
def judge(model: SavedModel, pixels: np.ndarray, quality: np.ndarray) -> Judgement:
    images = torch.from_numpy(pixels).to(model.network.backbone.mean.device).movedim(-1, -3) / 255
    return judge_logits(model, model.network(images[:, 0, :3]))
