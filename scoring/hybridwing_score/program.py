"""The scoring program, for Codabench and for `hybridwing score`."""

import argparse
import sys
from pathlib import Path
from typing import Any

from hybridwing_score import details, intervals, metrics
from hybridwing_score.inputs import read_predictions, read_reference
from hybridwing_score.pages import TEMPLATES, load_template, write_results
from hybridwing_score.plots import draw_plots
from hybridwing_score.tables import TableError

OUTPUTS = ("detailed_results.html", "details.json", "scores.json")
MOST_ROWS_WITH_INTERVALS = 50_000


def clear_results(out: Path) -> None:
    """An earlier result must not pass for that of a run that fails."""
    for name in OUTPUTS:
        (out / name).unlink(missing_ok=True)


def score(
    reference_path: Path,
    predictions_path: Path,
    out: Path,
    *,
    target: float = metrics.TARGET,
    resamples: int | None = None,
) -> dict[str, Any]:
    """Write OUTPUTS to `out`, and return the content of details.json."""
    if not 0 < target <= 1:
        raise TableError(f"the target is a share above 0 and at most 1, such as 0.95, not {target}")
    clear_results(out)
    reference = read_reference(reference_path)
    scores, others = read_predictions(predictions_path, reference)
    labels = reference.labels
    figures = metrics.leaderboard(labels, scores, target=target)

    notes = details.explain_gaps(labels, figures)
    if others:
        notes.append(
            f"{others} predictions are for photos outside the reference, and were ignored."
        )
    if resamples is None:
        resamples = intervals.RESAMPLES if len(scores) <= MOST_ROWS_WITH_INTERVALS else 0
        if not resamples:
            notes.append(f"Past {MOST_ROWS_WITH_INTERVALS:,} photos, intervals need --resamples.")
    draws = intervals.bootstrap(labels, scores, target=target, resamples=resamples)
    result = {
        "scores": figures,
        "intervals": {key: intervals.interval(values) for key, values in draws.items()},
        "resamples": resamples,
        "target": target,
        "photos": len(scores),
        "groups": {
            name: details.group_details(labels, scores, name, target) for name in details.TITLES
        },
        "subspecies": details.subspecies_details(reference, scores, target),
        "notes": notes,
    }
    page = load_template(TEMPLATES / "results.html").render(
        result,
        names=metrics.LEADERBOARD,
        titles=details.TITLES,
        plots=draw_plots(labels, scores, target),
    )
    write_results(out, dict(zip(OUTPUTS, (page, result, figures), strict=True)))
    return result


def summarise(result: dict[str, Any]) -> str:
    lines = []
    for key, value in result["scores"].items():
        spread = (
            "  ({:.3f} to {:.3f})".format(*result["intervals"][key]) if result["intervals"] else ""
        )
        lines.append(f"{metrics.LEADERBOARD[key]:<18} {value:.3f}{spread}")
    return "\n".join(lines + result["notes"])


def find_reference(folder: Path) -> Path:
    for name in ("ref_val.csv", "ref_test.csv"):
        if (folder / name).is_file():
            return folder / name
    found = [
        path for path in folder.glob("[!.]*") if path.suffix.lower() in (".csv", ".tsv", ".xlsx")
    ]
    if len(found) != 1:
        raise TableError(
            f"{folder} needs ref_val.csv, ref_test.csv or a single table; it has {len(found)} tables"
        )
    return found[0]


def main() -> None:
    parser = argparse.ArgumentParser(
        description="Score res/predictions.txt against the table in ref/."
    )
    parser.add_argument("input_dir", type=Path)
    parser.add_argument("output_dir", type=Path)
    parser.add_argument("--target", type=float, default=metrics.TARGET)
    arguments = parser.parse_args()
    try:
        clear_results(arguments.output_dir)
        reference = find_reference(arguments.input_dir / "ref")
        predictions = arguments.input_dir / "res" / "predictions.txt"
        print(
            summarise(score(reference, predictions, arguments.output_dir, target=arguments.target))
        )
    except (TableError, OSError) as error:
        sys.exit(f"Error: {error}")
