"""Opening saved-model format 1.

The numbers here were literals in the code that wrote that format. They must never follow a later
change of the defaults.
"""

from typing import Any

from torch import Tensor

from hybridwing.errors import HybridwingError

Plain = dict[str, Any]
_FINDER = {
    "edge_logits": 4.0, "min_core_pixels": 40, "max_shapes": 12, "core_reach": 9.0,
    "plate_reach": 2.5, "max_junk_chance": 0.5, "min_area_inside": 0.2, "min_area_at_edge": 0.6,
    "poor_overlap": 0.72, "full_overlap": 0.94, "least_quality": 0.02, "full_forewing_area": 0.85,
    "full_hindwing_area": 0.7, "well_formed_share": 0.5, "min_best_quality": 0.3,
    "min_mean_quality": 0.45, "crumpled_max_coverage": 0.12, "crumpled_max_roughness": 0.04,
    "max_roughness": 0.1, "ring_inner": 5, "ring_outer": 11,
}  # fmt: skip
_WINGS = {
    "columns": 1,
    "exposure": {"one_pixel_in": 25, "level": 0.85, "darkest": 0.2},
    "least_side_weight": 0.01,
    "hindwing_naming_weight": 0.25,
}


def _head(old: Plain) -> Plain:
    own: dict[str, Plain] = {
        "wings": {"name": "batch_norm_linear", "dropout": old["dropout"]},
        "linear": {"dropout": old["dropout"]},
        "mlp": {"hidden": old["hidden"], "dropout": old["dropout"]},
        "svm": {"stored": old["stored"]},
        "knn": {"stored": old["stored"], "neighbours": old["neighbours"], "least_share": 1e-3},
    }
    if old["kind"] not in own:
        raise HybridwingError(f"unknown head {old['kind']!r}; use one of: {', '.join(own)}")
    return {"name": old["kind"], "inputs": old["inputs"]} | own[old["kind"]]


def _view(old: Plain) -> Plain:
    own = {"wings": {"photo_size": old["photo_size"]}, "crop": {"box": old["box"]}}
    return {"name": old["kind"], "size": old["size"], "decode_margin": 1.5} | own.get(
        old["kind"], {}
    )


def _rule(old: Plain) -> Plain:
    own = {
        "probability_filter": {"filter_threshold": old["filter_threshold"]},
        "wing_pair": {"known_cross_lead": 2.0},
    }
    return {"name": old["name"], "limit": 200.0} | own.get(old["name"], {})


def migrate_format_1(old: Plain, tensors: dict[str, Tensor]) -> tuple[Plain, dict[str, Tensor]]:
    """A format 1 description and weights, as format 2 has them."""
    method = "species"
    settings: Plain = {
        "backbone": old["backbone"],
        "head": _head(old["head"]),
        "view": _view(old["view"]),
    }
    if old["task"] == "hybrid":
        finder = _FINDER if any(name.startswith("finder.") for name in tensors) else None
        settings |= {"scale": {"half_way": 6.0}, "rule": _rule(old["rule"]), "finder": finder}
        if old["head"]["kind"] == "wings":
            method = "wings"
            settings |= _WINGS | {"members": old["head"]["members"]}
            settings["quality_weight"] = old["rule"]["quality_weight"]
        else:
            method = "whole_photo" if old["classes"] else "frozen_features"
            settings["hybrid_class"] = old["rule"]["hybrid_class"]
    if old["head"]["kind"] == "knn":  # It carried two unused numbers of the SVM's.
        unused = ("network.head.1.bias", "network.head.1.gamma")
        tensors = {name: value for name, value in tensors.items() if name not in unused}
    new = {"format_version": 2, "task": old["task"], "method": method, "classes": old["classes"]}
    kept = {key: old[key] for key in ("recipe", "seed", "weights_sha256", "calibration")}
    atlas: Plain = {"species": {}, "same_forewing": {}, "same_hindwing": {}, "typical": []}
    return new | {"settings": settings, "atlas": atlas} | kept, tensors
