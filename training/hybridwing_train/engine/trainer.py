"""What every trainer has. Each method has one, of the same name, in `trainers/`."""

import typing
from typing import Any, ClassVar

from hybridwing.backbones import Backbone, Tower
from hybridwing.errors import HybridwingError
from hybridwing.method import Method
from hybridwing.photos.views import View
from hybridwing.plugins.registry import Registry
from hybridwing.wings.finder import WingFinder
from hybridwing_train.data.training_set import Scored, TrainingSet
from hybridwing_train.engine.duration import warn_if_long
from hybridwing_train.engine.pretrained import load_backbone
from hybridwing_train.engine.run import Run
from hybridwing_train.engine.run_plugins import describe_plugins
from hybridwing_train.recipes.keys import Recipe

TRAINERS: Registry["Trainer"] = Registry("trainer", "hybridwing_train.trainers")


class Trainer:
    """Makes a method from a recipe and photos."""

    name: ClassVar[str]
    task: ClassVar[str] = "hybrid"
    recipe_type: ClassVar[type[Recipe]]
    cpu_recipe: ClassVar[str] = "wings-cpu"  # Suggested in place of a run of hours.
    backbone: Backbone
    run: Run

    def __init__(self, recipe: Recipe) -> None:
        self.recipe: Any = recipe

    def view(self) -> View:
        """How the method will see photos."""
        raise NotImplementedError

    def finder(self) -> WingFinder | None:
        """The finder that the view needs."""
        return None

    def feature_stage(self) -> int | None:
        """The stage at which to cut a timm backbone short and take its feature map, if any."""
        return None

    def start(self, run: Run, photos: int) -> None:
        """Seed torch and get the weights: before the photos are read, so that a failure is quick."""
        run.seed_torch(run.seed)
        self.run, recipe, size = run, self.recipe, self.view().input_size
        self.backbone = load_backbone(
            recipe.backbone, recipe.pretrained, size, self.feature_stage()
        )
        warn_if_long(run, self.backbone, self.view(), photos, self.cpu_recipe)

    def saved_recipe(self) -> dict[str, Any]:
        """The recipe for model.json, without the path of a backbone's folder."""
        spec, tower = self.backbone.spec, self.backbone.tower
        has_weights = tower.has_weights() if isinstance(tower, Tower) else spec.family != "plain"
        start = {"backbone": spec.name, "pretrained": self.recipe.pretrained and has_weights}
        return self.run.settings | start | describe_plugins(self.recipe)

    def embedding_width(self) -> int:
        """The length of the backbone's output."""
        return self.backbone.width(self.view().input_size)


class DetectorTrainer(Trainer):
    """The trainer of a method that finds hybrids."""

    # The score up to which photos plainly look pure, for a method whose scores can tell that.
    least_threshold: ClassVar[float] = 0.0

    def train(self, data: TrainingSet) -> Method:
        """The trained method. Its threshold is set afterwards, from `score_unseen`."""
        raise NotImplementedError

    def score_unseen(self, method: Method, data: TrainingSet) -> Scored:
        """The scores of photos that the networks which gave them did not learn from."""
        return data.score_held_out(method)


def trainers_by_head(task: str) -> dict[str, type[Trainer]]:
    """Each head that a trainer's recipe accepts, with that trainer."""
    by_head: dict[str, type[Trainer]] = {}
    for trainer in (each for each in TRAINERS.all().values() if each.task == task):
        for head in typing.get_args(trainer.recipe_type.model_fields["head"].annotation):
            if (other := by_head.setdefault(head, trainer)) is not trainer:
                raise HybridwingError(
                    f"the trainers {other.name!r} and {trainer.name!r} both take head={head}; "
                    'give yours a recipe with a head of its own, as in `head: Literal["mine"]`'
                )
    return by_head


def trainer_for(task: str, head: object) -> Any:
    """The class of the trainer whose recipe accepts this head."""
    by_head = trainers_by_head(task)
    if not isinstance(head, str) or head not in by_head:
        raise HybridwingError(
            f"unknown head {head!r}; use one of: {', '.join(sorted(by_head))}. "
            "For one of your own, add --plugin FILE"
        )
    return by_head[head]
