"""The scoring program, for Codabench and for `hybridwing score`."""

import argparse
import sys
from pathlib import Path
from typing import Any

from hybridwing_io.files import write_text
from hybridwing_io.pages import figure, load_template, to_json
from hybridwing_io.spreadsheets import SUFFIXES
from hybridwing_io.tables import TableError
from hybridwing_score import details, intervals, metrics
from hybridwing_score.inputs import Reference, read_predictions, read_reference
from hybridwing_score.plots import draw_plots

OUTPUTS = ("detailed_results.html", "details.json", "scores.json")
MOST_ROWS_WITH_INTERVALS = 50_000


def require_valid_target(target: float) -> None:
    """Raise TableError unless the target is a share."""
    if not 0 < target <= 1:
        raise TableError(f"the target is a share above 0 and at most 1, such as 0.95, not {target}")


def score(
    reference: Reference,
    predictions_path: Path,
    *,
    target: float = metrics.TARGET,
    resamples: int | None = None,
) -> tuple[dict[str, Any], dict[str, str]]:
    """The content of details.json, and the text of each of OUTPUTS in the order to write them."""
    require_valid_target(target)
    if resamples is not None and resamples < 0:
        raise TableError(f"resamples is a count, or 0 for no intervals, not {resamples}")
    predictions = read_predictions(predictions_path, reference)
    scores = predictions.scores
    labels = reference.labels
    figures = metrics.leaderboard(labels, scores, target=target)

    notes = details.explain_gaps(labels) + reference.notes + predictions.notes
    if resamples is None:
        resamples = intervals.RESAMPLES if len(scores) <= MOST_ROWS_WITH_INTERVALS else 0
        if not resamples:
            notes.append(f"Past {MOST_ROWS_WITH_INTERVALS:,} photos, intervals need --resamples.")
    draws = intervals.bootstrap(labels, scores, target=target, resamples=resamples)
    subspecies = details.subspecies_details(reference, scores, target)
    result = {
        "scores": figures,
        "intervals": {key: intervals.interval(values) for key, values in draws.items()},
        "resamples": resamples,
        "target": target,
        "photos": len(scores),
        "groups": {
            name: details.group_details(labels, scores, name, target)
            for name in details.shown_groups(labels)
        },
        "weakest_groups": details.weakest_groups(figures),
        "subspecies": subspecies,
        "notes": notes,
    }
    page = load_template(Path(__file__).with_name("templates") / "results.html").render(
        result,
        names=labels.figure_names,
        plain=labels.is_plain,
        headline=metrics.ranking_key(figures),
        missed=details.worst_first(subspecies, hybrid=True),
        false_alarms=details.worst_first(subspecies, hybrid=False),
        titles=details.TITLES,
        plots=draw_plots(labels, scores, target),
    )
    return result, dict(zip(OUTPUTS, (page, to_json(result), to_json(figures)), strict=True))


def summarise(result: dict[str, Any]) -> str:
    """The figures and notes, for a console."""
    lines = []
    for key, value in result["scores"].items():
        spread = f"  {intervals.bracketed(result['intervals'][key])}" if result["intervals"] else ""
        lines.append(f"{metrics.NAMES[key]:<18} {figure(value)}{spread}")
    return "\n".join(lines + result["notes"])


def find_reference(folder: Path) -> Path:
    """The table in the platform's reference data."""
    for name in ("ref_val.csv", "ref_test.csv"):
        if (folder / name).is_file():
            return folder / name
    found = [path for path in folder.glob("[!.]*") if path.suffix.lower() in SUFFIXES]
    if len(found) != 1:
        raise TableError(
            f"{folder} needs ref_val.csv, ref_test.csv or a single table; it has {len(found)} tables"
        )
    return found[0]


def main() -> None:
    """Run with Codabench's arguments."""
    parser = argparse.ArgumentParser(
        description="Score res/predictions.txt against the table in ref/."
    )
    parser.add_argument("input_dir", type=Path)
    parser.add_argument("output_dir", type=Path)
    parser.add_argument("--target", type=float, default=metrics.TARGET)
    arguments = parser.parse_args()
    try:
        for name in OUTPUTS:  # An earlier result must not pass for that of a run that fails.
            (arguments.output_dir / name).unlink(missing_ok=True)
        reference = read_reference(find_reference(arguments.input_dir / "ref"))
        predictions = arguments.input_dir / "res" / "predictions.txt"
        result, files = score(reference, predictions, target=arguments.target)
        for name, text in files.items():
            write_text(arguments.output_dir / name, text)
        # Entrants can read this log, so it says no more than the leaderboard.
        print(summarise(result | {"intervals": {}, "notes": []}))
    except (TableError, OSError) as error:
        sys.exit(f"Error: {error}")
