"""Recipes: typed settings that say how to train. docs/training.md describes each key."""

from dataclasses import MISSING, fields
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, field_validator

from hybridwing.backbones import BACKBONES
from hybridwing.heads import HEADS, Head, LinearHead, MlpHead
from hybridwing.photos.views import CropView
from hybridwing.score_rules import RULES, Rule
from hybridwing_train.data.augment import Augmentation


def settings_without_default(kind: type) -> set[str]:
    """Those of a rule or a head."""
    return {
        field.name
        for field in fields(kind)
        if field.default is MISSING and field.default_factory is MISSING
    }


class Recipe(BaseModel):
    """The keys of every method. Each trainer adds its own, and its `head` chooses it."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    backbone: str
    head: str
    pretrained: bool = True
    size: int = Field(224, ge=32, le=1024, multiple_of=2)
    validation: float = Field(0.15, gt=0, le=0.5)
    half_weights: bool = False
    cache: str = "run"

    def idle_keys(self) -> dict[str, str]:
        """The keys that the other keys leave without effect, each with the reason."""
        return {}

    def parts(self) -> list[type]:
        """The classes that the keys choose, of which a plug-in may have brought any."""
        return [type(self), *filter(None, [BACKBONES.all().get(self.backbone)])]


class LoopRecipe(Recipe):
    """The keys of the training loop."""

    frozen: bool = False
    freeze_first: float = Field(0.0, ge=0, le=1)
    dropout: float = Field(0.2, ge=0, lt=1)
    epochs: PositiveInt = 10
    batch_size: int = Field(32, ge=2)
    accumulation: PositiveInt = 1
    optimizer: Literal["adamw", "adam", "muon"] = "adamw"
    backbone_lr: float = Field(1e-4, ge=0)
    head_lr: float = Field(1e-3, gt=0)
    weight_decay: float = Field(0.01, ge=0)
    schedule: Literal["constant", "cosine", "plateau", "step"] = "constant"
    label_smoothing: float = Field(0.0, ge=0, lt=1)
    imbalance: Literal["none", "oversample", "weighted_loss"] = "oversample"
    precision: Literal["auto", "no", "bf16", "fp16"] = "auto"
    validate_every: PositiveInt = 1
    augment: Augmentation = Augmentation()

    def idle_keys(self) -> dict[str, str]:
        idle = ("freeze_first", "backbone_lr", "augment") if self.frozen else ()
        return super().idle_keys() | dict.fromkeys(idle, "frozen=true")


class HeadRecipe(LoopRecipe):
    """The keys of a method that can take a plug-in's head in place of its own."""

    own_head: str | None = None  # Set by writing `head = NAME`.

    def parts(self) -> list[type]:
        return super().parts() + ([HEADS[self.own_head]] if self.own_head else [])

    def idle_keys(self) -> dict[str, str]:
        if self.own_head is None:
            return super().idle_keys()
        idle = {"dropout", "hidden", "input_dropout", "dropout_layers"}
        idle -= settings_without_default(HEADS[self.own_head])
        return super().idle_keys() | dict.fromkeys(idle, f"head={self.own_head}")

    def own_head_or(self, usual: Head) -> Head:
        """The plug-in's head, whose settings without a default are recipe keys; or else the usual one."""
        if self.own_head is None:
            return usual
        kind = HEADS[self.own_head]
        return kind(inputs=usual.inputs, **self.model_dump(include=settings_without_default(kind)))


class ClassifierRecipe(HeadRecipe):
    """The keys of one network that classifies whole photos."""

    head: Literal["mlp", "linear"]
    hidden: list[PositiveInt] = [1024, 512]
    input_dropout: float = Field(0.0, ge=0, lt=1)
    dropout_layers: PositiveInt | None = None
    affine_chance: float = Field(1.0, ge=0, le=1)
    jitter_chance: float = Field(1.0, ge=0, le=1)

    def idle_keys(self) -> dict[str, str]:
        of_mlp = (
            ()
            if self.head == "mlp" or self.own_head
            else ("hidden", "input_dropout", "dropout_layers")
        )
        of_augmentation = ("affine_chance", "jitter_chance") if self.frozen else ()
        idle = dict.fromkeys(of_mlp, f"head={self.head}")
        return super().idle_keys() | idle | dict.fromkeys(of_augmentation, "frozen=true")

    def head_for(self, inputs: int) -> Head:
        """The head on embeddings of this length."""
        if self.head == "mlp" and not self.own_head:
            return MlpHead(
                inputs, self.hidden, self.dropout, self.dropout_layers, self.input_dropout
            )
        return self.own_head_or(LinearHead(inputs, self.dropout))


class DetectorRecipe(Recipe):
    """The keys of every hybrid detector."""

    withhold_hybrids: bool = False


class CropRecipe(DetectorRecipe):
    """The keys of a detector that sees a box of the photo."""

    view: Literal["crop"] = "crop"
    box: list[float] = Field([0.0, 0.0, 1.0, 1.0], min_length=4, max_length=4)

    @field_validator("box")
    @classmethod
    def _is_a_box(cls, box: list[float]) -> list[float]:
        left, top, right, bottom = box
        if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
            raise ValueError("box is [left, top, right, bottom], as fractions of the photo")
        return box

    def crop_view(self) -> CropView:
        """The view that these keys describe."""
        return CropView(size=self.size, box=self.box)


class RuleRecipe(DetectorRecipe):
    """The keys of a detector that has a choice of score rule."""

    rule: str = "probability_filter"
    filter_threshold: float = Field(0.75, gt=0, lt=1)

    @field_validator("rule")
    @classmethod
    def _is_a_rule(cls, name: str) -> str:
        return RULES[name].name

    def _rule_keys(self) -> dict[str, Any]:
        return self.model_dump(include=set(RULES[self.rule].__dataclass_fields__))

    def idle_keys(self) -> dict[str, str]:
        idle = {"filter_threshold"} - self._rule_keys().keys()
        return super().idle_keys() | dict.fromkeys(idle, f"rule={self.rule}")

    def parts(self) -> list[type]:
        return [*super().parts(), RULES[self.rule]]

    def score_rule(self) -> Rule:
        """The rule, with those of its settings that are recipe keys."""
        return RULES[self.rule](**self._rule_keys())
