"""The recipe keys of the specimens method."""

from typing import Any, Literal

from pydantic import Field, PositiveInt, model_validator

from hybridwing_train.data.wing_augment import PlateVariation
from hybridwing_train.engine.pretrained import SMALL
from hybridwing_train.recipes.keys import DetectorRecipe, LoopRecipe


class SpecimensRecipe(LoopRecipe, DetectorRecipe):
    """The keys of `collections`."""

    head: Literal["specimens"]
    view: Literal["specimen"] = "specimen"
    imbalance: Literal["oversample"] = "oversample"
    stage: int = Field(3, ge=0)
    members: int = Field(5, ge=2)
    joint_width: PositiveInt = 256
    least_steps: int = Field(1400, ge=0)
    polish: float = Field(0.18, ge=0, le=1)
    outliers: float = Field(1.9, ge=0)
    breeding: float = Field(0.7, ge=0, le=1)
    strangers: float = Field(0.06, ge=0, lt=1)
    repaint: float = Field(0.45, ge=0, le=1)
    remount: float = Field(0.5, ge=0, le=1)
    poor_photos: float = Field(0.5, ge=0, le=1)
    damage: float = Field(0.1, ge=0, le=1)
    quality_weight: float = Field(2.0, ge=0)
    nearness_weight: float = Field(4.0, ge=0)
    mixed_views: bool = True
    finder: dict[str, Any] = {}  # Where a stored run's differs from today's: see `migration.py`.

    @model_validator(mode="after")
    def _is_trainable(self) -> "SpecimensRecipe":
        if self.frozen or not (self.backbone == SMALL.name or self.backbone.startswith("timm/")):
            raise ValueError("head=specimens needs frozen=false, and a small or timm backbone")
        return self

    def idle_keys(self) -> dict[str, str]:
        idle = ["stage", *["pretrained"] * self.pretrained] if self.backbone == SMALL.name else []
        return super().idle_keys() | dict.fromkeys(idle, f"backbone={SMALL.name}")

    def for_polishing(self, has_both_mounts: bool) -> "SpecimensRecipe":
        """A gentler pass on plates that are closer to the real ones.

        One mount alone shows little of what other collections hold, so its plates stay more varied.
        """
        shares = {
            "breeding": 0.35 if has_both_mounts else 1,
            "remount": 0.25 if has_both_mounts else 1,
            "repaint": 0.67,
            "backbone_lr": 0.375,
            "head_lr": 0.375,
        }
        gentler = {key: share * getattr(self, key) for key, share in shares.items()}
        return self.model_copy(update=gentler | {"epochs": 1})

    def variation(self, poor_photos: float) -> PlateVariation:
        """How plates are varied. Poor photos are small, or lose a pale margin against their card."""
        how = self.augment.model_copy(update={"blur": max(self.augment.blur, poor_photos)})
        return PlateVariation(how, self.repaint, self.remount, self.damage, poor_photos)
