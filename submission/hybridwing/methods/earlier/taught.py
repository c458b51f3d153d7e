"""What `adapt` made in version 0.3: two sets of small networks, and rules to weigh them against the base."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from hybridwing.method import METHODS, Method, Prediction
from hybridwing.methods.adapter import SIDES, AdapterPrediction, WithOwnNames
from hybridwing.methods.specimens import PATTERN_LEVELS
from hybridwing.methods.wrapper import WrapperSettings, distance_to_learned
from hybridwing.networks.plate_features import FeatureSettings, PlateFeatures
from hybridwing.saved.settings import added_later
from hybridwing.wings.pigments import PATTERN_WIDTH, Pigments, ramp

REMOTENESS_RANGE = -3, 3  # So that one twin or stray among the references can't set their spread.


@dataclass(frozen=True, kw_only=True)
class TaughtSettings(WrapperSettings):
    """The shapes of what is added to the base, and its numbers."""

    eyes: FeatureSettings
    features: int
    patterns: int
    rivals: int
    examples: int
    voters: int  # The classes of the innermost base.
    judge_components: int
    namer_components: int = 96
    folds: int = 5
    hidden: int = 128
    pigments: Pigments = Pigments()
    # How much poor wings count against being a hybrid: the better of each kind, and all four.
    quality_weights: tuple[float, float] = (2.0, 1.5)
    underside_weight: float = 0.25  # Beside an upper side.
    least_parent_chance: float = 0.15
    least_claim: float = 1.0  # As log-odds. In doubt, the base keeps a photo.
    least_hybrid_claim: float = 0.0  # A plain hybrid looks like neither parent.
    # But so does any other subspecies: it takes this much more to claim one whose pattern is so
    # many times nearer to what the base learned from than to what the heads did.
    familiar_claim: float = 1.5
    familiar_range: tuple[float, float] = (1.0, 1.8)
    # What the base calls unfamiliar may be another species. Over this outer part of the reach, the
    # log-odds that it takes to claim such a photo rise from the first to the second.
    outer_reach: tuple[float, float] = (0.7, 1.0)
    unfamiliar_claims: tuple[float, float] = (0.8, 3.0)
    # However the references vary, such a photo must lie this near to one; or, if it looks like a
    # hybrid, to a bred cross. Unrelated species lie hardly further apart.
    unfamiliar_reach: tuple[float, float] = added_later((0.1, 0.125), released=(1.0, 1.0))
    rival_advantage: float = 1.3  # A photo this many times nearer to a rival is not claimed.
    gap_power: float = 2.0  # See `remoteness`.
    ceded_doubt: float = 0.4  # The heads' say in the name of a photo that is only just a mimic's.
    # A flag of the base's starts to be lifted this far below the heads' threshold, and is by this far.
    sure_range: tuple[float, float] = (0.4, 0.8)


class Heads(nn.Module):
    """Two-layer heads side by side, on the features' main components. Each left out one fold."""

    centre: Tensor
    axes: Tensor

    def __init__(
        self, count: int, features: int, components: int, hidden: int, outputs: int
    ) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("axes", torch.zeros(features, components))
        self.first = nn.Parameter(torch.zeros(count, components, hidden))
        self.first_bias = nn.Parameter(torch.zeros(count, 1, hidden))
        self.second = nn.Parameter(torch.zeros(count, hidden, outputs))
        self.second_bias = nn.Parameter(torch.zeros(count, 1, outputs))

    def forward(self, features: Tensor) -> Tensor:
        """[N, features] -> logits [heads, N, outputs]."""
        components = (features - self.centre) @ self.axes
        return (components @ self.first + self.first_bias).relu() @ self.second + self.second_bias


class Opinion(NamedTuple):
    """What the heads make of some photos."""

    chances: Tensor  # [N, (forewing, hindwing, both), classes]
    hybrid: Tensor  # [N] about -2 for a pure butterfly, and 2 for a hybrid.
    ours: Tensor  # [N] log-odds that it is of a taught subspecies, or a hybrid of one.
    ventral: Tensor  # [N] whether it is judged as an underside.
    gap: Tensor  # [N] from its features to the nearest example's; 1 if there are none.


class Kinship(NamedTuple):
    """What some photos have in common with the subspecies that a base learned."""

    novelty: Tensor  # [N] from its pattern to the nearest that the base stores; infinite if none.
    votes: Tensor  # [N, voters] the innermost base's log-probabilities, of both wings and each.

    @classmethod
    def of(cls, method: Method, prediction: Prediction, patterns: Tensor) -> "Kinship":
        """From a method's answers, and the photos' [N, width] patterns."""
        while hasattr(prediction, "base"):
            prediction = prediction.base
        assert prediction.wing_probabilities is not None
        chances = torch.cat([prediction.wing_probabilities, prediction.probabilities[:, None]], 1)
        votes = chances.detach().clamp(min=1e-30).log().mean(dim=1)
        return cls(distance_to_learned(method, patterns), votes.float())


@METHODS.register("taught")
class Taught(WithOwnNames):
    """The heads claim the taught subspecies and their hybrids. The base keeps all other photos."""

    settings_type = TaughtSettings
    settings: TaughtSettings
    patterns: Tensor  # Of the references and their crosses, as bytes.
    reach: Tensor  # A photo further than this from all of them is never claimed.
    rivals: Tensor  # The typical patterns of the subspecies that were not taught.
    base_threshold: Tensor  # As evidence. The heads' evidence is brought to the same scale.
    gain: Tensor
    levels: Tensor  # The heads' threshold, by view; infinite for one that was not taught.
    # By class: how much more the heads need to flag a photo; how much is taken off the base's
    # evidence; and how much more is, if the heads are sure that the photo is pure.
    reserve: Tensor
    discount: Tensor
    relief: Tensor
    examples: Tensor  # The features of some references of the subspecies that have a mimic.
    example_folds: Tensor
    usual_gap: Tensor
    # Whatever the pattern, a base gives all subspecies of the right species a little more probability.
    leans: Tensor  # [class, voters]: the weights of the votes that point to its mimic's species.
    # By class: past this remoteness and leaning, a photo keeps the base's name and evidence.
    cedes: Tensor
    takes: Tensor  # [class, class]: the share that the first may take of what the base gives the second.

    def __init__(self, settings: TaughtSettings, classes: list[str]) -> None:
        super().__init__(settings, classes)
        self.eyes = PlateFeatures(settings.eyes)
        heads = functools.partial(Heads, settings.folds, settings.features, hidden=settings.hidden)
        self.judges = heads(settings.judge_components, outputs=1)
        self.namers = heads(settings.namer_components, outputs=1 + 3 * len(classes))
        shape = (settings.patterns, 2 * PATTERN_WIDTH)
        self.register_buffer("patterns", torch.zeros(shape, dtype=torch.uint8))
        self.register_buffer("rivals", torch.zeros(settings.rivals, shape[1]))
        self.register_buffer("examples", torch.zeros(settings.examples, settings.features).half())
        self.register_buffer("example_folds", torch.zeros(settings.examples, dtype=torch.long))
        self.register_buffer("takes", torch.zeros(len(classes), len(classes)))
        self.register_buffer("leans", torch.zeros(len(classes), settings.voters))
        self.register_buffer("levels", torch.zeros(2))
        for name in ("reach", "base_threshold", "gain", "usual_gap"):
            self.register_buffer(name, torch.zeros(()))
        for name in ("reserve", "discount", "relief", "cedes"):
            self.register_buffer(name, torch.zeros(len(classes)))

    @property
    def network(self) -> nn.Module:  # type: ignore[override]
        return nn.ModuleList([self.eyes, self.base.network])

    def optimise_for_inference(self) -> None:
        super().optimise_for_inference()
        self.requires_grad_(False).eyes.make_fast()

    def forward(self, images: Tensor, quality: Tensor, pinned: Tensor) -> AdapterPrediction:
        base = self.base(images, quality, pinned)
        images, quality = images[:, :SIDES], quality[:, :SIDES]
        opinion = self.consult(self.eyes(images).cpu(), quality, base.ventral)
        patterns = self.settings.pigments.of_photos(images, quality).flatten(1)
        blank = images.flatten(1).amax(dim=1).cpu() == 0
        novelty = self.novelty(patterns).masked_fill(blank, torch.inf)
        return self.decide(base, opinion, novelty, Kinship.of(self.base, base, patterns))

    def novelty(self, patterns: Tensor) -> Tensor:
        """How far each of [N, width] patterns is from the stored ones; infinite if it is a rival's."""
        stored = self.patterns.float()
        nearest = torch.cdist(patterns * PATTERN_LEVELS, stored).amin(dim=1) / PATTERN_LEVELS
        rivals = self.settings.rival_advantage * torch.cdist(patterns, self.rivals)
        return nearest.masked_fill((rivals < nearest[:, None]).any(dim=1), torch.inf)

    def damage(self, quality: Tensor) -> Tensor:
        """[N, sides, (fore, hind)] -> [N], at most 0. A broken wing looks unusual too."""
        best, overall = self.settings.quality_weights
        return (
            best * quality.amax(dim=1).mean(dim=1).log() + overall * quality.mean(dim=(1, 2)).log()
        )

    def consult(self, features: Tensor, quality: Tensor, ventral: Tensor | None) -> Opinion:
        """Of [N, sides, D] features."""
        settings, shape = self.settings, features.shape[:2]
        ventral = torch.zeros(shape, dtype=torch.bool) if ventral is None else ventral
        weights = quality.amin(dim=2) * torch.where(ventral, settings.underside_weight, 1)
        weights = weights / weights.sum(dim=1, keepdim=True)

        flat = features.flatten(0, 1).float()
        by_side = self.judges(flat).unflatten(1, shape)[..., 0].mean(dim=0)
        # Ancestry shows on both sides, and wear on one: of two alike sides, the lower one decides.
        alike = weights.prod(dim=1) * (ventral[:, 0] == ventral[:, 1])
        hybrid = (by_side * weights).sum(dim=1) - 2 * alike * by_side.diff()[:, 0].abs()
        logits = (self.namers(flat).unflatten(1, shape) * weights[..., None]).sum(dim=2)
        names, ours = logits[..., 1:].unflatten(-1, (3, -1)), logits[..., 0]
        # Chances are averaged, since the head that never saw a rare subspecies rules it out.
        return Opinion(
            names.softmax(dim=-1).mean(dim=0),
            hybrid + self.damage(quality),
            ours.mean(dim=0),
            ventral.all(dim=1),
            self._gap(features.detach().float().mean(dim=1)),
        )

    def _gap(self, features: Tensor) -> Tensor:
        if not len(self.examples):
            return torch.ones(len(features))
        return torch.cdist(features, self.examples.float()).amin(dim=1)

    def remoteness(self, opinion: Opinion, novelty: Tensor, kinship: Kinship) -> Tensor:
        """How much further a photo lies from the references than from what the base learned, as a log.

        Mimics differ less in pattern than in the finer features, but those of any hybrid lie far off.
        """
        looks_pure = opinion.hybrid <= self.levels[opinion.ventral.long()]
        gap = torch.where(looks_pure, opinion.gap / self.usual_gap, 1)
        ratio = (novelty / kinship.novelty).nan_to_num(nan=0)
        return (ratio * gap**self.settings.gap_power).log().clamp(*REMOTENESS_RANGE)

    def _claims(
        self, base: Prediction, opinion: Opinion, novelty: Tensor, kinship: Kinship
    ) -> tuple[Tensor, Tensor]:
        """Which photos the heads score, and which of those they also name."""
        settings, level = self.settings, self.levels[opinion.ventral.long()]
        reached = (novelty < self.reach) & level.isfinite()
        familiar = ramp((novelty / kinship.novelty).nan_to_num(), settings.familiar_range)
        as_hybrid = settings.least_hybrid_claim + settings.familiar_claim * familiar
        least = torch.where(opinion.hybrid > level, as_hybrid, settings.least_claim)
        claimed = reached & (opinion.ours > least)
        if base.unfamiliar is None:
            return claimed, claimed
        inner, outer = settings.unfamiliar_claims
        as_unfamiliar = inner + (outer - inner) * ramp(novelty / self.reach, settings.outer_reach)
        # The base's score says little of a pattern that it does not know.
        scored = claimed | (
            reached & base.unfamiliar & (opinion.ours > settings.least_hybrid_claim)
        )
        is_near = novelty < torch.tensor(settings.unfamiliar_reach)[(opinion.hybrid > level).long()]
        return scored, claimed & (~base.unfamiliar | (is_near & (opinion.ours > as_unfamiliar)))

    def decide(
        self, base: Prediction, opinion: Opinion, novelty: Tensor, kinship: Kinship
    ) -> AdapterPrediction:
        """Weigh the heads' opinion against the base's."""
        level = self.levels[opinion.ventral.long()]
        scored, claimed = self._claims(base, opinion, novelty, kinship)
        is_taught = self.takes.diagonal()
        shares = (opinion.chances[:, 2].detach() + 1e-6) * is_taught
        shares = shares / shares.sum(dim=1, keepdim=True)

        nearest = shares.argmax(dim=1)
        leaning = (kinship.votes * self.leans[nearest]).sum(dim=1)
        excess = self.remoteness(opinion, novelty, kinship) + leaning - self.cedes[nearest]
        is_mimic = excess > 0
        if base.unfamiliar is not None:
            is_mimic &= ~base.unfamiliar

        margin = opinion.hybrid - level.nan_to_num(posinf=0)
        sure = ramp(-margin.detach(), self.settings.sure_range)
        kept = base.evidence - shares @ self.discount - sure * (shares @ self.relief)
        # A cross with a new subspecies is the heads' to flag, whoever the other parent is.
        unlikely = shares < self.settings.least_parent_chance * shares.amax(dim=1, keepdim=True)
        reserve = self.reserve.expand_as(shares).masked_fill(unlikely, torch.inf).amin(dim=1)
        own = self.base_threshold + self.gain * (margin - reserve)
        evidence = torch.where(scored & ~is_mimic, kept.maximum(own), base.evidence)

        by_wing = base.wing_probabilities
        assert by_wing is not None
        before = self.widen(torch.cat([by_wing, base.probabilities[:, None]], dim=1))
        say = claimed * torch.where(is_mimic, self.settings.ceded_doubt * (-excess).exp(), 1)
        wanted = opinion.chances * say[:, None, None]
        after = before * (1 - wanted @ self.takes) + wanted * (before @ self.takes.T)
        if not self.base.classes:  # There is no name to take over.
            after = wanted
        return AdapterPrediction(
            evidence,
            after[:, 2],
            base.embedding,
            after[:, :2],
            base.ventral,
            None if base.unfamiliar is None else base.unfamiliar & ~claimed,
            base=base,
            named=claimed,
            guesses=self.guesses(base, opinion.chances),
        )
