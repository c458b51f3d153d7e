"""HTML pages that open offline. Every value is escaped unless it is marked as markup."""

import base64
import io
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TEMPLATES = Path(__file__).with_name("templates")


def load_template(path: Path) -> jinja2.Template:
    """A template that may extend base.html and import from parts.html."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([path.parent, TEMPLATES]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["figure"] = lambda value: "\N{EN DASH}" if value is None else f"{value:.3f}"
    return environment.get_template(path.name)


def data_url(content: bytes, media_type: str) -> str:
    """An address that holds its own content."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def new_plot(title: str, x_label: str, y_label: str) -> tuple["Figure", Any]:
    """A figure and its axes, in the pages' style."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4.6, 3.5), layout="constrained")
    axes = figure.subplots()
    axes.set(title=title, xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def plot_url(figure: "Figure") -> str:
    """A figure as an address for an img."""
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=130)
    return data_url(content.getvalue(), "image/png")


def to_json(result: object) -> str:
    """A result as the text of a JSON file."""
    return json.dumps(result, indent=1, allow_nan=False) + "\n"
