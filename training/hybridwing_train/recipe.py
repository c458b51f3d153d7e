"""Recipes: small typed TOML files that say how to train."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar

import tomli
from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError, model_validator

from hybridwing.errors import HybridwingError
from hybridwing_train.augment import Augmentation

FOLDER = Path(__file__).with_name("recipes")


class Recipe(BaseModel):
    """What both trainers share. docs/training.md describes each key."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    backbone: str
    pretrained: bool = True
    frozen: bool = False
    freeze_first: float = Field(0.0, ge=0, le=1)
    size: int = Field(224, ge=32, le=1024, multiple_of=2)
    hidden: list[PositiveInt] = [1024, 512]
    dropout: float = Field(0.2, ge=0, lt=1)

    epochs: PositiveInt = 10
    batch_size: int = Field(32, ge=2)
    accumulation: PositiveInt = 1
    optimizer: Literal["adamw", "adam"] = "adamw"
    backbone_lr: float = Field(1e-4, ge=0)
    head_lr: float = Field(1e-3, gt=0)
    weight_decay: float = Field(0.01, ge=0)
    schedule: Literal["constant", "cosine", "plateau"] = "constant"
    label_smoothing: float = Field(0.0, ge=0, lt=1)
    imbalance: Literal["none", "oversample", "weighted_loss"] = "oversample"
    precision: Literal["auto", "no", "bf16", "fp16"] = "auto"
    validation: float = Field(0.15, gt=0, le=0.5)
    validate_every: PositiveInt = 1
    half_weights: bool = False
    cache: str = "run"
    augment: Augmentation = Augmentation()


class HybridRecipe(Recipe):
    view: Literal["wings", "crop"] = "crop"
    box: list[float] = Field([0.0, 0.0, 1.0, 1.0], min_length=4, max_length=4)
    photo_size: int = Field(224, ge=224, le=2048)
    head: Literal["wings", "mlp", "linear", "svm", "sgd", "knn"] = "mlp"
    neighbours: PositiveInt = 5
    rule: Literal["wing_pair", "probability_filter", "margin", "hybrid_class"] = (
        "probability_filter"
    )
    filter_threshold: float = Field(0.75, gt=0, lt=1)
    hybrid_class: bool = False
    withhold_hybrids: bool = False
    members: PositiveInt = 1
    trim: float = Field(0.0, ge=0, lt=1)
    crosses: float = Field(0.0, ge=0, le=1)
    damage: float = Field(0.0, ge=0, le=1)
    quality_weight: float = Field(0.0, ge=0)

    @property
    def is_baseline(self) -> bool:
        return self.head in ("svm", "sgd", "knn")

    @model_validator(mode="after")
    def _agree(self) -> "HybridRecipe":
        left, top, right, bottom = self.box
        if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
            raise ValueError("box is [left, top, right, bottom], as fractions of the photo")
        if self.is_baseline and not (self.frozen and self.rule == "hybrid_class"):
            raise ValueError(f"head={self.head} needs frozen=true and rule=hybrid_class")
        if self.rule == "hybrid_class" and not (self.hybrid_class or self.is_baseline):
            raise ValueError("rule=hybrid_class needs hybrid_class=true")
        if (self.view == "wings") != (self.head == "wings"):
            raise ValueError("view=wings and head=wings go together")
        if self.view == "wings" and (self.frozen or not self.hybrid_class):
            raise ValueError("view=wings needs frozen=false and hybrid_class=true")
        for_wings = (
            self.members > 1 or self.crosses or self.damage or self.trim or self.rule == "wing_pair"
        )
        if for_wings and self.view != "wings":
            raise ValueError("members, crosses, damage, trim and rule=wing_pair need view=wings")
        return self


class SpeciesRecipe(Recipe):
    head: Literal["mlp", "linear"] = "linear"
    min_photos: int = Field(50, ge=3)
    test: float = Field(0.1, gt=0, le=0.5)
    logit_adjustment: float = Field(1.0, ge=0)
    target_accuracy: float = Field(0.995, gt=0, lt=1)


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = base | changes
    if isinstance(base.get("augment"), dict) and isinstance(changes.get("augment"), dict):
        merged["augment"] = base["augment"] | changes["augment"]
    return merged


def _read(name: str, task: str, ancestors: tuple[Path, ...] = ()) -> dict[str, Any]:
    built_in = {path.stem: path for path in sorted((FOLDER / task).glob("*.toml"))}
    path = (
        built_in.get(name) or (ancestors[-1].parent / name if ancestors else Path(name)).resolve()
    )
    if not path.is_file():
        raise HybridwingError(
            f"no recipe {name!r}; give a TOML file or one of: {', '.join(built_in)}"
        )
    if path in ancestors:
        raise HybridwingError(f"{path} extends itself")
    try:
        values = tomli.loads(path.read_text(encoding="utf-8-sig"))
    except (tomli.TOMLDecodeError, UnicodeDecodeError) as error:
        raise HybridwingError(f"{path} is not a TOML recipe: {error}") from None
    parent = values.pop("extends", None)
    return _merge(_read(str(parent), task, (*ancestors, path)), values) if parent else values


def _parse_setting(setting: str) -> dict[str, Any]:
    key, equals, text = (part.strip() for part in setting.partition("="))
    if not equals:
        raise HybridwingError(f"--set takes KEY=VALUE, not {setting!r}")
    try:
        value = json.loads(text) if text.startswith(("[", '"')) else text
    except ValueError:
        raise HybridwingError(f"--set {key}: cannot read {text}; write a list as [1, 2]") from None
    section, _, inner = key.partition(".")
    return {section: {inner: value}} if section == "augment" and inner else {key: value}


def recipe_keys(kind: type[Recipe]) -> list[str]:
    plain = [key for key in kind.model_fields if key != "augment"]
    return plain + [f"augment.{key}" for key in Augmentation.model_fields]


RecipeKind = TypeVar("RecipeKind", bound=Recipe)


def load_recipe(kind: type[RecipeKind], name: str, settings: Sequence[str] = ()) -> RecipeKind:
    values = _read(name, "species" if kind is SpeciesRecipe else "hybrid")
    for setting in settings:
        values = _merge(values, _parse_setting(setting))
    try:
        return kind(**values)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            valid = ", ".join(recipe_keys(kind))
            raise HybridwingError(
                f"unknown recipe key {key!r}; the valid keys are: {valid}"
            ) from None
        raise HybridwingError(f"recipe {key or name}: {problem['msg']}") from None
