"""A plug-in with one of each kind: a rule, a head, a backbone, and a method with its trainer."""

from dataclasses import dataclass
from typing import Literal

import torch
from pydantic import Field
from torch import nn

from hybridwing.backbones import BACKBONES, Backbone, Tower
from hybridwing.heads import HEADS, Head
from hybridwing.method import METHODS, DetectionSettings, Method, PhotoNetwork, Prediction
from hybridwing.score_rules import RULES, Rule
from hybridwing.tensors import to_images
from hybridwing_train.data.targets import soft_targets
from hybridwing_train.engine.trainer import TRAINERS, DetectorTrainer
from hybridwing_train.recipes.keys import CropRecipe, RuleRecipe


@RULES.register("entropy")
@dataclass(frozen=True)
class Entropy(Rule):
    def mixture_odds(self, ranked):
        return (-(ranked.exp() * ranked).sum(dim=-1)).log()


class _Nearness(nn.Module):
    def __init__(self, classes, width, sharpness):
        super().__init__()
        self.means, self.sharpness = nn.Parameter(torch.randn(classes, width)), sharpness

    def forward(self, embeddings):
        return -self.sharpness * torch.cdist(embeddings, self.means)


@HEADS.register("nearest_mean")
@dataclass(frozen=True)
class NearestMean(Head):
    sharpness: float = 5.0

    def build(self, classes):
        return _Nearness(classes, self.inputs, self.sharpness)


@BACKBONES.register("patches")
class Patches(Tower):
    def __init__(self):
        super().__init__()
        self.layer = nn.Conv2d(3, 12, 4, 4)

    def forward(self, images):
        return self.layer(images).relu()


@dataclass(frozen=True, kw_only=True)
class AveragesSettings(DetectionSettings):
    rule: Rule


@METHODS.register("averages")
class Averages(Method):
    settings_type = AveragesSettings

    def __init__(self, settings, classes):
        super().__init__(settings, classes)
        self.network = PhotoNetwork(Backbone(settings.backbone), settings.head, len(classes))

    def forward(self, images, quality, pinned):
        embedding = self.network.backbone(images[:, 0])
        logits = self.network.head(embedding).cpu()
        evidence = self.settings.rule.photo_evidence(logits, False)
        return Prediction(evidence, logits.softmax(dim=1), embedding.cpu())


class AveragesRecipe(CropRecipe, RuleRecipe):
    head: Literal["averages"]
    sharpness: float = Field(5.0, gt=0)


@TRAINERS.register("averages")
class AveragesTrainer(DetectorTrainer):
    recipe_type = AveragesRecipe

    def view(self):
        return self.recipe.crop_view()

    @torch.no_grad()
    def train(self, data):
        settings = AveragesSettings(
            backbone=self.backbone.spec,
            head=NearestMean(self.embedding_width(), self.recipe.sharpness),
            view=self.view(),
            rule=self.recipe.score_rule(),
        )
        method = Averages(settings, data.subspecies()).eval()
        embeddings = method.network.backbone(to_images(data.store.read(data.train).pixels[:, 0]))
        shares = torch.from_numpy(soft_targets(data.labels_of(data.train), method.classes)).T
        method.network.head.means.copy_(shares @ embeddings / shares.sum(dim=1, keepdim=True))
        return method
