"""The settings of a stored run, in today's keys. A recipe's defaults are thus free to improve."""

from hybridwing.wings.networks import WIDTHS
from hybridwing_train.recipes.built_in import Values

FIRST_FINDER = "specimen_finder_0_3.safetensors"  # In `hybridwing_train.finder`.

# For each key that a stored run may lack, the value that does what the run did without it.
LACKED: Values = {
    "own_head": None,
    "stage": None,
    "input_dropout": 0.0,
    "dropout_layers": None,
    "affine_chance": 1.0,
    "jitter_chance": 1.0,
    "window": 1.0,
    "normalise": "backbone",
    "parent_margin": 0.0,
    "likeness_weight": 0.0,
    "target_unknown": 1.0,
    "least_steps": 0,
    "polish": 0.0,
    "outliers": 0.0,
    "strangers": 0.0,
    "remount": 0.0,
    "poor_photos": 0.0,
    "nearness_weight": 0.0,
    "mixed_views": False,
}


def _finder_of(stored: Values) -> Values:
    """Where the run's finder of specimens differed from today's."""
    first = {
        "weights": FIRST_FINDER,
        "widths": list(WIDTHS),
        "sure_wing": 0.5,
        "wing_reaches": None,
        "spread_quality": None,
    }
    return (
        first if stored.get("quick_finder") else first | {"sure_pose": None, "quick_resize": False}
    )


def migrate(stored: Values) -> Values:
    """The content of a run.json, with the keys that it lacks. Those that are retired stay in it."""
    renamed = {"breeding": stored["swaps"]} if "swaps" in stored else {}
    return LACKED | {"finder": _finder_of(stored)} | renamed | stored
