"""What each button of the page does to a collection. It is given its form's fields."""

import re
from collections.abc import Callable
from pathlib import Path

from starlette.datastructures import ImmutableMultiDict

from hybridwing.errors import HybridwingError
from hybridwing_api.curating import choosing
from hybridwing_api.curating.places import typed_path
from hybridwing_api.curating.shelf import Opened
from hybridwing_api.curating.workspace import SUBFOLDERS, Job

Form = ImmutableMultiDict[str, str]


def use_table(opened: Opened, form: Form) -> None:
    """Each table keeps its own corrections of columns."""
    workspace, table = opened.workspace, form["path"]
    if table not in ("", SUBFOLDERS):
        path: Path = typed_path(table).resolve()
        if not path.exists():
            raise HybridwingError(f"{path} is not there")
        if path == workspace.decisions.resolve():
            raise HybridwingError("that decisions.csv is this collection's own, and is always read")
        table = str(
            path.relative_to(workspace.photos) if path.is_relative_to(workspace.photos) else path
        )
    with workspace.changing() as settings:
        if settings.table != table:
            settings.other_columns[settings.table] = settings.columns
            settings.table, settings.columns = table, settings.other_columns.pop(table, {})


def correct(opened: Opened, form: Form) -> None:
    """Each column's role, and a photo for each row that found none."""
    workspace = opened.workspace
    with workspace.changing() as settings:
        if roles := form.getlist("role"):
            shown = choosing.read_columns(choosing.table_of(workspace, settings), settings.columns)
            settings.columns = choosing.corrected(settings.columns, shown, roles)
        chosen = zip(form.getlist("unmatched"), form.getlist("photo"), strict=True)
        settings.matches = {name: photo for name, photo in chosen if photo}
        if unknown := [
            photo for photo in settings.matches.values() if photo not in workspace.paths
        ]:
            raise HybridwingError(f"no photo is named {unknown[0]}; pick one from the list")
        settings.all_drawers = "all_drawers" in form


def confirm(opened: Opened, form: Form) -> None:
    """As `correct`, and refuses a table that still can't be read."""
    correct(opened, form)
    choosing.read_labels(opened.workspace, opened.workspace.settings)


def set_screening(opened: Opened, form: Form) -> None:
    """The subspecies of her region."""
    with opened.workspace.changing() as settings:
        settings.among = [
            name for part in re.split("[,;]", form["among"]) if (name := part.strip())
        ]


def set_teaching(opened: Opened, form: Form) -> None:
    """The names that she vouches for."""
    with opened.workspace.changing() as settings:
        settings.pure = form.getlist("pure")


def set_measuring(opened: Opened, form: Form) -> None:
    """The options of `measure`, which checks them."""
    states = dict(zip(form.getlist("column"), form.getlist("states"), strict=True))
    with opened.workspace.changing() as settings:
        settings.along, settings.ruler = form.get("along", ""), "ruler" in form
        settings.view = form.get("view", "")
        settings.learn = {column: states[column] for column in form.getlist("learn")}
        settings.between = list(filter(None, form.getlist("between")))
        settings.pixels_per_mm = form["pixels_per_mm"].strip()


def start(opened: Opened, form: Form) -> None:
    """A job, with the options that its form shows."""
    workspace, name = opened.workspace, form["job"]
    {"teach": set_teaching, "measure": set_measuring}.get(name, set_screening)(opened, form)
    model = workspace.next_model() if name == "teach" else workspace.settings.model
    opened.runner.start(Job.model_validate({"name": name, "model": model}))


def stop(opened: Opened, _: Form) -> None:
    """The job that is running."""
    opened.runner.stop()


def use_model(opened: Opened, form: Form) -> None:
    """Keep a new model, or go back to any other. Nothing is deleted."""
    if opened.runner.progress:
        raise HybridwingError("a job is running; wait for it, or stop it first")
    with opened.workspace.changing() as settings:
        settings.model, settings.candidate = form["model"], None


def dismiss(opened: Opened, _: Form) -> None:
    """The last job's problem has been read."""
    opened.runner.problem = ""


ACTIONS: dict[str, Callable[[Opened, Form], None]] = {
    action.__name__: action
    for action in (
        use_table, correct, confirm, set_screening, set_teaching, set_measuring, start, stop, use_model,
        dismiss,
    )
}  # fmt: skip
