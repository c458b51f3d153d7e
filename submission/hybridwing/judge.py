"""From rendered photos to scores: the one path for validation, `predict` and the zip."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from hybridwing.rules import evidence, to_score, wing_evidence
from hybridwing.saved import SavedModel


@dataclass(frozen=True)
class Judgement:
    scores: np.ndarray  # [N]
    probabilities: np.ndarray  # [N, subspecies]


def to_images(pixels: np.ndarray, device: torch.device) -> Tensor:
    """uint8 [..., H, W, C] -> [..., C, H, W] in 0..1, converted on the device."""
    return torch.from_numpy(pixels).to(device).movedim(-1, -3) / 255


def weigh(model: SavedModel, logits: Tensor, quality: np.ndarray | None) -> tuple[Tensor, Tensor]:
    """Each photo's evidence of being a hybrid [N], and its subspecies' probabilities."""
    assert model.rule is not None
    logits, subspecies = logits.float().cpu(), len(model.classes)
    if quality is None or model.view.kind != "wings":
        return evidence(model.rule, logits), logits[:, :subspecies].softmax(dim=1)

    wings = torch.from_numpy(quality)
    weights = (wings + 0.01) / (wings + 0.01).sum(dim=1, keepdim=True)
    # Every forewing is tried with every hindwing, and the better wings count for more.
    pairs = wing_evidence(model.rule, logits[:, :, None, 0], logits[:, None, :, 1])
    mean = (pairs * weights[:, :, None, 0] * weights[:, None, :, 1]).sum(dim=(1, 2))
    # Damage looks unusual too, so a photo whose best wings are poor needs more evidence.
    doubt = model.rule.quality_weight * wings.amax(dim=1).mean(dim=1).log()
    # A forewing tells subspecies apart better than a hindwing, which many of them share.
    say = weights * torch.tensor([1, 0.25])
    chances = (logits.softmax(dim=-1)[..., :subspecies] * say[..., None]).sum(dim=(1, 2))
    return mean + doubt, chances / chances.sum(dim=1, keepdim=True)


def run_network(model: SavedModel, images: Tensor) -> Tensor:
    """Logits for [N, sides, channels, H, W] images."""
    return model.network(images[:, :, :3] if model.view.kind == "wings" else images[:, 0])


def judge_logits(model: SavedModel, logits: Tensor, quality: np.ndarray | None = None) -> Judgement:
    odds, probabilities = weigh(model, logits, quality)
    return Judgement(to_score(odds).numpy(), probabilities.numpy())


@torch.inference_mode()
def judge(model: SavedModel, pixels: np.ndarray, quality: np.ndarray) -> Judgement:
    return judge_logits(model, run_network(model, to_images(pixels, model.network.device)), quality)
