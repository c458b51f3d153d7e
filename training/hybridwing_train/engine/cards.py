"""The card that is saved with every model."""

from hybridwing.saved.models import SavedModel
from hybridwing_io.pages import figure
from hybridwing_train.data.training_set import Scored, TrainingSet

_FIGURES = {
    "accuracy": "Subspecies accuracy on non-hybrids",
    "hybrid_recall": "Hybrid recall at 5% false alarms",
    "hybrid_ap": "Hybrid average precision",
}


def _card(
    model: SavedModel, title: str, photos: str, figures: dict[str, float], limits: list[str]
) -> str:
    view = model.method.settings.view
    start = "published weights" if model.recipe["pretrained"] else "random weights"
    use = "kept frozen" if model.recipe.get("frozen") else "trained"
    lines = [
        f"# {title}",
        "",
        f"- Backbone: `{model.method.settings.backbone.name}`, from {start}, {use}.",
        f"- Input: {view.description}, {view.size} pixels a side.",
        f"- Photos: {photos}. Seed: {model.seed}. `model.json` holds the classes and the recipe.",
        "",
        "| On held-out photos | |",
        "|---|---|",
        *(f"| {name} | {figure(value)} |" for name, value in figures.items()),
        "",
        "## Limits",
        "",
        *(f"- {limit}" for limit in limits),
    ]
    return "\n".join(lines) + "\n"


def hybrid_card(model: SavedModel, data: TrainingSet, unseen: Scored) -> str:
    """A detector's README.md."""
    limits = [
        "The score ranks photos for a closer look. It is not a probability, nor proof of ancestry.",
        "The held-out photos share their subspecies, crosses and cameras with the training photos. "
        "Expect lower recall on other crosses, and more false alarms on other subspecies.",
    ]
    if data.store.finder is None:
        limits.append(
            "The network sees the backdrop and may lean on it; `hybridwing audit` measures how much."
        )
    if caveat := model.calibration["held_out"]["near_chance"]:
        limits.insert(0, f"It has learned next to nothing: {caveat}.")
    named = {_FIGURES[key]: value for key, value in unseen.figures().items()}
    return _card(
        model,
        "Hybrid butterfly detector",
        f"{len(data.train) + len(data.held_out)}, with {len(unseen.scores)} scored as unseen for the threshold",
        named,
        limits,
    )


def species_card(model: SavedModel, train: int, test: int, figures: dict[str, float]) -> str:
    """A species classifier's README.md."""
    limits = [
        f"It knows {len(model.method.classes)} species, and names one of them for any picture."
    ]
    return _card(
        model, "Species classifier", f"{train} trained on, {test} tested on", figures, limits
    )
