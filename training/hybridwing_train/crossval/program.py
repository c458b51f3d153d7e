"""`crossval`: out-of-fold predictions, their figures, and a page."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hybridwing.detector import COLUMNS as VERDICT_COLUMNS
from hybridwing.errors import HybridwingError
from hybridwing_collection.labels import Source
from hybridwing_collection.record import count_each
from hybridwing_io.columns import Columns
from hybridwing_io.outputs import claim_folder
from hybridwing_io.pages import to_json, write_page
from hybridwing_io.spreadsheets import write_csv
from hybridwing_io.tables import name_some
from hybridwing_train.crossval.figures import TITLES, Case, measure, measure_by
from hybridwing_train.crossval.folds import judge_out_of_fold
from hybridwing_train.data.store import clear_cache
from hybridwing_train.engine.run import RunOptions
from hybridwing_train.engine.run_formats import rules_for
from hybridwing_train.recipes.keys import Recipe

OUTPUTS = ("predictions.csv", "crossval.html", "crossval.json")
TEMPLATE = Path(__file__).with_name("crossval.html")
LABEL_COLUMNS = ("collection", "fold", "hybrid_stat", "label", "label_view")


def _row(case: Case, fold: str) -> list[object]:
    label, verdict = case
    status = "hybrid" if label.hybrid else "non-hybrid"
    found = (verdict[column] for column in VERDICT_COLUMNS)
    return [label.filename, *found, label.collection, fold, status, label.name, label.view]


def crossval(
    sources: Sequence[Source],
    out: Path,
    recipe: Recipe,
    options: RunOptions,
    columns: Columns | None = None,
) -> dict[str, Any]:
    """Write OUTPUTS and a run for each fold, and return the content of crossval.json."""
    # Every fold reads the tables as the first did, in whichever release that began.
    listing = rules_for(out / "fold-0", not options.force).list_photos(sources, columns)
    if not listing.labels:
        missing = f"; these are missing: {name_some(listing.missing)}" * bool(listing.missing)
        raise HybridwingError(f"there is no labelled photo to learn from{missing}")
    inputs = [*(table for table, _ in sources), *listing.paths]
    with claim_folder(out, OUTPUTS, inputs, options.force) as outputs:
        folds, verdicts = judge_out_of_fold(sources, listing, out, recipe, options)
        cases = list(zip(listing.labels, verdicts, strict=True))
        rows = map(_row, cases, folds)
        write_csv(outputs["predictions.csv"], ["filename", *VERDICT_COLUMNS, *LABEL_COLUMNS], rows)
        result = {
            "folds": len(set(folds)),
            "overall": measure(cases),
            "by_collection_and_view": measure_by(
                cases, lambda label: f"{label.collection}, {label.view}"
            ),
            "by_collection": measure_by(cases, lambda label: label.collection),
            "by_view": measure_by(cases, lambda label: label.view),
            "by_subspecies": measure_by(cases, lambda label: label.name),
            "notes": listing.notes + count_each({"Missing photos": listing.missing}),
        }
        write_page(outputs["crossval.html"], TEMPLATE, **result, titles=TITLES)
        outputs["crossval.json"].write_text(to_json(result))
        if recipe.cache == "run":
            clear_cache(out / "cache")
    return result
