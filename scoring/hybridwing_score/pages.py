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
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([path.parent, TEMPLATES]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["figure"] = lambda value: "\N{EN DASH}" if value is None else f"{value:.3f}"
    return environment.get_template(path.name)


def data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def new_plot(title: str, x_label: str, y_label: str) -> tuple["Figure", Any]:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4.6, 3.5), layout="constrained")
    axes = figure.subplots()
    axes.set(title=title, xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def plot_url(figure: "Figure") -> str:
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=130)
    return data_url(content.getvalue(), "image/png")


def write_results(folder: Path, files: dict[str, object]) -> None:
    """Write pages and JSON in the order given, each whole or not at all."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        text = (
            content if isinstance(content, str) else json.dumps(content, indent=1, allow_nan=False)
        )
        draft = folder / f".{name}.part"
        draft.write_text(text + "\n", encoding="utf-8")
        draft.replace(folder / name)
