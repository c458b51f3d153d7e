"""The species report, as JSON and as a page."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.ticker import LogLocator, NullFormatter

from hybridwing.photos.reading import read_photo, thumbnail_jpeg
from hybridwing_io.outputs import Output
from hybridwing_io.pages import data_url, new_plot, plot_url, to_json, write_page

OUTPUTS = ("report.html", "metrics.json")
TEMPLATE = Path(__file__).with_name("report.html")
GALLERY = 240


def _plots(result: dict[str, Any]) -> dict[str, str]:
    figures = []
    for measure in ("recall", "precision"):
        figure, axes = new_plot(
            f"{measure.capitalize()} by species", "Training photos", measure.capitalize()
        )
        rows = [row for row in result["species"] if row[measure] is not None]
        axes.scatter(
            [row["training_photos"] for row in rows], [row[measure] for row in rows], alpha=0.6
        )
        axes.set(xscale="log", ylim=(-0.03, 1.03))
        # A log axis would otherwise crowd its labels together, in powers of ten.
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5), numticks=9))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.xaxis.set_minor_formatter(NullFormatter())
        figures.append(figure)

    figure, axes = new_plot("Counts by species", "True photos", "Predicted photos")
    axes.axline((0, 0), slope=1, color="grey", linestyle=":")
    axes.scatter(
        *([row[key] for row in result["species"]] for key in ("true", "predicted")), alpha=0.6
    )
    figures.append(figure)

    figure, axes = new_plot(
        "Accuracy and coverage", "Share of photos accepted", "Accuracy of those accepted"
    )
    acceptance = result["acceptance"]
    axes.plot(result["curve"]["coverage"], result["curve"]["accuracy"])
    axes.axhline(acceptance["target"], color="grey", linestyle=":", label="Target")
    if acceptance["accepted"]:
        axes.plot(acceptance["coverage"], acceptance["accuracy"], "o", label="Accepted")
    axes.legend()
    return {each.axes[0].get_title(): plot_url(each) for each in [*figures, figure]}


def write_report(result: dict[str, Any], paths: Sequence[Path], outputs: dict[str, Output]) -> None:
    """Write OUTPUTS. `paths` are the measured photos, in order."""
    gallery: list[dict[str, Any]] = []
    for mistake in result["mistakes"]:
        path = paths[mistake.pop("row")]
        mistake["filename"] = f"{path.parent.name}/{path.name}".encode(errors="replace").decode()
        if len(gallery) < GALLERY:
            thumbnail = thumbnail_jpeg(read_photo(path, 224), 224)
            gallery.append(mistake | {"url": data_url(thumbnail, "image/jpeg")})
    # A species with no photo here has no recall, and goes last.
    worst_first = sorted(
        result["species"], key=lambda row: (not row["true"], row["recall"] or 0, -row["true"])
    )
    page, plots = outputs["report.html"], _plots(result)
    write_page(page, TEMPLATE, **result, plots=plots, gallery=gallery, worst_first=worst_first)
    outputs["metrics.json"].write_text(to_json(result))
