"""The card that is saved with every model."""

from hybridwing.saved import SavedModel

_VIEWS = {
    "wings": "plates of the wings alone",
    "crop": "a crop of the photo",
    "centre": "the photo's central square",
}
_FIGURES = {
    "accuracy": "Subspecies accuracy on non-hybrids",
    "hybrid_recall": "Hybrid recall at 5% false alarms",
    "hybrid_ap": "Hybrid average precision",
}


def _card(
    model: SavedModel, title: str, photos: str, figures: dict[str, float], limits: list[str]
) -> str:
    start = "published weights" if model.recipe["pretrained"] else "random weights"
    use = "kept frozen" if model.recipe["frozen"] else "trained"
    lines = [
        f"# {title}",
        "",
        f"- Backbone: `{model.network.backbone_spec.name}`, from {start}, {use}.",
        f"- Input: {_VIEWS[model.view.kind]}, {model.view.size} pixels a side.",
        f"- Photos: {photos}. Seed: {model.seed}. `model.json` holds the classes and the recipe.",
        "",
        "| On held-out photos | |",
        "|---|---|",
        *(f"| {name} | {value:.3f} |" for name, value in figures.items()),
        "",
        "## Limits",
        "",
        *(f"- {limit}" for limit in limits),
    ]
    return "\n".join(lines) + "\n"


def hybrid_card(model: SavedModel, train: int, validation: int, figures: dict[str, float]) -> str:
    limits = [
        "The score ranks photos for a closer look. It is not a probability, nor proof of ancestry.",
        "The held-out photos share their subspecies, crosses and cameras with the training photos. "
        "Expect lower recall on other crosses, and more false alarms on other subspecies.",
    ]
    if model.view.kind != "wings":
        limits.append(
            "The network sees the backdrop and may lean on it; `hybridwing audit` measures how much."
        )
    named = {_FIGURES[key]: value for key, value in figures.items()}
    return _card(
        model,
        "Hybrid butterfly detector",
        f"{train} trained on, {validation} held out",
        named,
        limits,
    )


def species_card(model: SavedModel, train: int, test: int, figures: dict[str, float]) -> str:
    limits = [f"It knows {len(model.classes)} species, and names one of them for any picture."]
    return _card(
        model, "Species classifier", f"{train} trained on, {test} tested on", figures, limits
    )
