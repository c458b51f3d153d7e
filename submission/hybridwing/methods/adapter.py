"""What `adapt` makes: a base detector, and a small head that learned a user's own subspecies.

`Adapter.decide` gives a photo its evidence and its names. `Detector` flags it from those, as for any method.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from hybridwing.method import METHODS, Identity, Method, Prediction
from hybridwing.methods.specimens import PATTERN_LEVELS, likeliest_two
from hybridwing.methods.wrapper import Wrapper, WrapperSettings
from hybridwing.networks.kernel_head import KernelHead
from hybridwing.networks.plate_features import FeatureSettings, PlateFeatures
from hybridwing.saved.atlas import Atlas
from hybridwing.wings.pigments import PATTERN_WIDTH

SIDES = 2  # A sample's first pictures are the plates of this many sides.


@dataclass(frozen=True, kw_only=True)
class AdapterSettings(WrapperSettings):
    """The shapes of what is added to the base, and its numbers."""

    extractor: FeatureSettings
    features: int
    components: int
    landmarks: int
    patterns: int
    exemplars: int
    quality_weight: float = 3.0  # Broken wings look unusual too, so they count against a flag.
    least_scope: float = 0.6  # Of the head's answer to "was this taught?", from 0 to 1.
    # What the base calls unfamiliar may be another species, unless a taught pattern is this near:
    # for a pure-looking photo, and for a hybrid-looking one, which the bred crosses fit less well.
    familiar_distances: tuple[float, float] = (0.1, 0.125)
    least_parent_chance: float = 0.15


class HeadOutputs(NamedTuple):
    """What the head makes of some photos."""

    hybrid: Tensor  # [N] about -1 for a pure butterfly, and 1 for a hybrid.
    chances: Tensor  # [N, (forewing, hindwing, both), classes]
    scope: Tensor  # [N] about 1 for a taught subspecies or a hybrid of one, and 0 for all else.
    ventral: Tensor  # [N] whether it is judged as an underside.
    novelty: Tensor  # [N] from its pattern to the nearest taught one.
    feature_gap: Tensor  # [N] from its features to the nearest exemplar's.


@dataclass(frozen=True, kw_only=True)
class AdapterPrediction(Prediction):
    """With the base's own."""

    base: Prediction
    named: Tensor  # [N] whether the head had a say in the name.
    guesses: Tensor  # [N, (forewing, hindwing, both), classes] of the names that the base lacks.

    def among(self, allowed: Tensor) -> Prediction:
        """The base gives a new name nothing, so the head says which one an excluded mimic is."""
        chances = by_wing_and_both(self)
        chances = chances + (chances * ~allowed).sum(dim=2, keepdim=True) * self.guesses
        chances = functional.normalize(chances, p=1, dim=2)
        shared = replace(self, probabilities=chances[:, 2], wing_probabilities=chances[:, :2])
        return Prediction.among(shared, allowed)


def by_wing_and_both(prediction: Prediction) -> Tensor:
    """[N, (forewing, hindwing, both), classes]"""
    assert prediction.wing_probabilities is not None
    return torch.cat([prediction.wing_probabilities, prediction.probabilities[:, None]], dim=1)


def photo_patterns(features: Tensor, quality: Tensor) -> Tensor:
    """[N, width], from the end of [N, sides, D] features. A better wing counts for more."""
    by_wing = features.detach()[..., -2 * PATTERN_WIDTH :].unflatten(2, (2, -1))
    return (by_wing * functional.normalize(quality, p=1, dim=1)[..., None]).sum(dim=1).flatten(1)


class WithOwnNames(Wrapper):
    """A wrapper that has more classes than its base, and gives an AdapterPrediction."""

    def widen(self, chances: Tensor) -> Tensor:
        """[..., the base's classes] -> [..., classes]"""
        wide = chances.new_zeros(*chances.shape[:-1], len(self.classes))
        wide[..., [self.classes.index(name) for name in self.base.classes]] = chances
        return wide

    def guesses(self, base: Prediction, chances: Tensor) -> Tensor:
        """The head's chances of the new names, with those of a base that was adapted too."""
        own = chances * (1 - self.widen(torch.ones(len(self.base.classes))))
        return own + self.widen(base.guesses) if isinstance(base, AdapterPrediction) else own

    def identify(self, prediction: Prediction, flagged: bool, atlas: Atlas) -> Identity:
        assert isinstance(prediction, AdapterPrediction)
        base = self.base.identify(prediction.base, flagged, atlas)
        is_taught = base.is_taught or bool(prediction.evidence != prediction.base.evidence)
        if not prediction.named:
            return base._replace(is_taught=is_taught)
        least = self.settings.least_parent_chance
        names = likeliest_two(self.rank(prediction), flagged, atlas, least)
        return Identity(*names, base.view, is_taught=is_taught)


@METHODS.register("adapter")
class Adapter(WithOwnNames):
    """The head judges the taught subspecies and their hybrids. The base keeps all other photos."""

    settings_type = AdapterSettings
    settings: AdapterSettings
    patterns: Tensor  # Of the references and their crosses, as bytes.
    thresholds: Tensor  # The head's, by view; infinite for one that was not taught.
    base_threshold: Tensor  # As evidence. The head's output is brought to the base's scale,
    gain: Tensor  # so that one threshold serves both.
    limits: Tensor  # [(down, up), class]: how far the head may move the base's evidence.
    renames: Tensor  # By class: 1 where the head names it in the base's place.
    # For the classes that have an untaught mimic: some references' features; [class, class]
    # which are of the mimic's species; the references' median `mimic_signs`; and those signs' weights.
    exemplars: Tensor
    mimic_species: Tensor
    mimic_medians: Tensor
    mimic_weights: Tensor

    def __init__(
        self,
        settings: AdapterSettings,
        classes: list[str],
        base: Method | None = None,
        extractor: PlateFeatures | None = None,
    ) -> None:
        super().__init__(settings, classes, base)
        self.extractor, count = extractor or PlateFeatures(settings.extractor), len(classes)
        self.head = KernelHead(
            settings.features, settings.components, settings.landmarks, 2 + 3 * count
        )
        buffers = {
            "patterns": torch.zeros(settings.patterns, 2 * PATTERN_WIDTH).byte(),
            "thresholds": torch.zeros(2),
            "base_threshold": torch.zeros(()),
            "gain": torch.zeros(()),
            "limits": torch.zeros(2, count),
            "renames": torch.zeros(count),
            "exemplars": torch.zeros(settings.exemplars, settings.features).half(),
            "mimic_species": torch.zeros(count, count),
            "mimic_weights": torch.zeros(count, 2),
            "mimic_medians": torch.zeros(count, 2),
        }
        for name, empty in buffers.items():
            self.register_buffer(name, empty)

    @property
    def network(self) -> nn.Module:  # type: ignore[override]
        return nn.ModuleList([self.extractor, self.base.network])

    def optimise_for_inference(self) -> None:
        super().optimise_for_inference()
        self.requires_grad_(False).extractor.make_fast()

    def forward(self, images: Tensor, quality: Tensor, pinned: Tensor) -> AdapterPrediction:
        base = self.base(images, quality, pinned)
        images, quality = images[:, :SIDES], quality[:, :SIDES]
        outputs = self.run_head(self.extractor(images).cpu(), quality, base.ventral)
        has_wings = images.flatten(1).amax(dim=1).cpu() > 0
        return self.decide(base, outputs._replace(scope=outputs.scope * has_wings))

    def novelty(self, patterns: Tensor) -> Tensor:
        """How far each of [N, width] patterns lies from the nearest taught one."""
        return torch.cdist(patterns, self.patterns / PATTERN_LEVELS).amin(dim=1)

    def run_head(self, features: Tensor, quality: Tensor, ventral: Tensor | None) -> HeadOutputs:
        """Of [N, sides, D] features. Beside an upper side, an underside is not looked at."""
        features = features.float()
        by_side = self.head(features)
        ventral = torch.zeros(features.shape[:2], dtype=torch.bool) if ventral is None else ventral
        skipped = ventral & ~ventral.all(dim=1, keepdim=True)
        # Ancestry shows on both sides, and wear on one, so the less hybrid-like side decides.
        hybrid = by_side[..., 0].masked_fill(skipped, torch.inf).amin(dim=1)
        weights = functional.normalize(quality.amin(dim=2) * ~skipped, p=1, dim=1)
        both = (by_side * weights[..., None]).sum(dim=1)
        # Squared, so that the regression's noise about 0 takes little from the likely names.
        names = both[:, 2:].unflatten(1, (3, -1)).clamp(min=1e-3).square()
        gaps = torch.cdist(features.detach().mean(dim=1), self.exemplars.float())
        return HeadOutputs(
            hybrid + self.settings.quality_weight * quality.mean(dim=(1, 2)).log(),
            names / names.sum(dim=2, keepdim=True),
            both[:, 1],
            ventral.all(dim=1),
            self.novelty(photo_patterns(features, quality)),
            gaps.amin(dim=1) if len(self.exemplars) else torch.ones(len(features)),
        )

    def mimic_signs(self, base: Prediction, outputs: HeadOutputs, classes: Tensor) -> Tensor:
        """[N, 2]: two signs that each photo shows not its class, but that one's untaught mimic.

        It lies far from the references in fine features, and the base leans to the mimic's species.
        """
        chances, species = self.widen(base.probabilities.detach()), self.mimic_species[classes]
        odds = ((chances * species).sum(dim=1) + 1e-9) / (
            (chances * (1 - species)).sum(dim=1) + 1e-9
        )
        return torch.stack([outputs.feature_gap.clamp(min=1e-3), odds], dim=1).log()

    def decide(self, base: Prediction, outputs: HeadOutputs) -> AdapterPrediction:
        """Join the head's answers with the base's."""
        settings, threshold = self.settings, self.thresholds[outputs.ventral.long()]
        margin = outputs.hybrid - threshold.nan_to_num(posinf=0)
        looks_pure, chances = margin <= 0, outputs.chances[:, 2].detach()
        unfamiliar = torch.zeros_like(looks_pure) if base.unfamiliar is None else base.unfamiliar

        # 1. A photo is in scope if it looks like something taught, in a taught view, and is no mimic.
        best, likeliest = chances.max(dim=1)
        signs = self.mimic_signs(base, outputs, likeliest) - self.mimic_medians[likeliest]
        far, leaning = (signs * self.mimic_weights[likeliest]).T
        # Any hybrid lies far from the references, and the base would know its own mimic.
        is_mimic = (far * looks_pure + leaning > 1) & ~unfamiliar
        in_scope = (outputs.scope > settings.least_scope) & threshold.isfinite() & ~is_mimic

        # 2. In scope, the evidence is the head's, but no further from the base's than the
        # photo's likely subspecies allow.
        is_likely = chances >= settings.least_parent_chance * best[:, None]
        down, up = (torch.where(is_likely, each, 0).amax(dim=1) for each in self.limits)
        own = (self.base_threshold + self.gain * margin).double()
        limited = own.clamp(base.evidence - down, base.evidence + up)
        evidence = torch.where(in_scope, limited, base.evidence)

        # 3. An unfamiliar photo stays so, unless it is near a taught pattern.
        is_near = outputs.novelty < torch.where(looks_pure, *settings.familiar_distances)
        named = in_scope & (~unfamiliar | is_near)

        # 4. The head takes the probability of the classes that it renames. The base shares the rest.
        taken = outputs.chances * self.renames * named[:, None, None]
        names = taken + (1 - taken.sum(dim=2, keepdim=True)) * self.widen(by_wing_and_both(base))
        return AdapterPrediction(
            evidence,
            names[:, 2],
            base.embedding,
            names[:, :2],
            base.ventral,
            unfamiliar & ~named,
            base=base,
            named=named,
            guesses=self.guesses(base, outputs.chances),
        )
