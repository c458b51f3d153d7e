"""HTML pages that open offline. Every value is escaped unless it is marked as markup."""

import base64
import functools
import io
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

from hybridwing_io.outputs import Output

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TEMPLATES = Path(__file__).with_name("templates")
ROUNDING_ERROR = 1e-12  # Figures that differ by less are the same figure.


def _rounded(share: float, whole: int, decimals: int) -> str:
    """A share of `whole`, with more decimals where these would round it to none or to all."""
    for end in (0, 1, -1):
        if abs(share - end) < ROUNDING_ERROR:
            return f"{end * whole:.{decimals}f}"
    while abs(round(share * whole, decimals)) in (0, whole):
        decimals += 1
    return f"{share * whole:.{decimals}f}"


def figure(value: float | None, decimals: int = 3) -> str:
    """A share as text. It reads 0.000 or 1.000 only if it is exactly that."""
    return "\N{EN DASH}" if value is None else _rounded(value, 1, decimals)


def percent(share: float, decimals: int = 1) -> str:
    """A share as a percentage. It reads 0% or 100% only if it is exactly that."""
    return f"{_rounded(share, 100, decimals)}%"


@functools.cache
def load_template(path: Path) -> jinja2.Template:
    """A template that may extend base.html and import from parts.html."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([path.parent, TEMPLATES]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {"figure": figure, "percent": percent}
    return environment.get_template(path.name)


def data_url(content: bytes, media_type: str) -> str:
    """An address that holds its own content."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def render_page(template: Path, scripts: Iterable[Path] = (), /, **values: Any) -> Iterator[str]:
    """A page, a piece at a time. Its template gets the scripts as `modules`, an import map."""
    # As data addresses, the scripts stay modules and the page stays one file.
    modules = {
        path.stem: data_url(path.read_bytes(), "text/javascript") for path in sorted(scripts)
    }
    return load_template(template).generate(modules=modules, **values)


def write_page(
    page: Output, template: Path, scripts: Iterable[Path] = (), /, **values: Any
) -> None:
    """`render_page`, into a file."""
    with (
        page.replacing() as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace") as file,
    ):
        file.writelines(render_page(template, scripts, **values))


def new_plot(title: str, x_label: str, y_label: str) -> tuple["Figure", Any]:
    """A figure and its axes, in the pages' style."""
    from matplotlib.figure import Figure

    plot = Figure(figsize=(4.6, 3.5), layout="constrained")
    axes = plot.subplots()
    axes.set(title=title, xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    return plot, axes


def plot_url(plot: "Figure") -> str:
    """A figure as an address for an img."""
    content = io.BytesIO()
    plot.savefig(content, format="png", dpi=130)
    return data_url(content.getvalue(), "image/png")


def to_json(result: object) -> str:
    """A result as the text of a JSON file."""
    return json.dumps(result, indent=1, allow_nan=False) + "\n"
