"""The commands that each job consists of."""

import os
import shlex
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hybridwing_api.curating.workspace import BUILT_IN, Job, Settings, Workspace
from hybridwing_api.splitting.drawers import DRAWER

_as_line = subprocess.list2cmdline if os.name == "nt" else shlex.join


@dataclass(frozen=True)
class Call:
    """One function of `hybridwing_api`, whose command has the same name and options."""

    title: str
    command: str
    inputs: list[Any]  # Its arguments: each a path, or a list of them.
    options: dict[str, Any] = field(default_factory=dict)
    model: str = ""

    @property
    def key(self) -> str:
        """What its outcome is kept under."""
        return f"{self.command} {self.model}".strip()

    @property
    def keywords(self) -> dict[str, Any]:
        """The options that are given."""
        return {name: value for name, value in self.options.items() if value}

    def line(self, folder: Path) -> str:
        """As it is typed in the folder of results."""

        def word(value: object) -> str:
            is_near = isinstance(value, Path) and value.is_relative_to(folder.parent)
            return os.path.relpath(str(value), folder) if is_near else str(value)

        def each_of(value: object) -> list[str]:
            return list(map(word, value if isinstance(value, list | tuple) else [value]))

        words = [each for value in self.inputs for each in each_of(value)]
        for name, value in self.keywords.items():
            option = f"--{name.replace('_', '-')}"
            if isinstance(value, list):
                words += [part for each in each_of(value) for part in (option, each)]
            else:
                words += [option] if value is True else [option, *each_of(value)]
        return _as_line(["hybridwing", self.command, *words])


def commands(workspace: Workspace, calls: list[Call]) -> str:
    """The lines that do the same in a terminal."""
    lines = (call.line(workspace.folder) for call in calls)
    return "\n".join([_as_line(["cd", str(workspace.folder)]), *lines])


def noticed_drawers(workspace: Workspace, model: str) -> list[Path]:
    """The photos that the last screening took for drawers, and that have not been cut."""
    report = workspace.report(model)
    names = (
        (name for name, row in report.photos.items() if row["status"] == DRAWER) if report else ()
    )
    return [workspace.paths[name] for name in names if name in workspace.paths]


def _screen(
    workspace: Workspace, settings: Settings, model: str, title: str, sources: list[Path]
) -> Call:
    folder = workspace.folder / model
    options = {
        "labels": workspace.decisions,
        "model": model != BUILT_IN and folder / "model",
        "among": settings.among,
        "out": folder / "results.csv",
        "specimens": folder / "specimens.csv",
        "report": workspace.report_file(model),
        "incremental": True,
    }
    return Call(title, "predict", [sources], options, model)


def plan(workspace: Workspace, settings: Settings, job: Job) -> list[Call]:
    """A job's calls, in order. They stay as many while it runs, so that it can carry on."""
    sources, labels = workspace.sources, workspace.decisions
    if job.name == "measure":
        options = {
            "labels": labels,
            "along": settings.along,
            "learn": [f"{column}={states}" for column, states in settings.learn.items()],
            "between": tuple(settings.between),
            "model": bool(settings.between)
            and job.model != BUILT_IN
            and workspace.folder / job.model / "model",
            "view": settings.view,
            "ruler": settings.ruler,
            "pixels_per_mm": settings.pixels_per_mm,
            "out": workspace.patterns,
            "incremental": True,
        }
        return [Call("Measuring", "measure", [sources], options)]
    if job.name == "teach":
        options = {"pure": settings.pure, "out": workspace.folder / job.model / "model"}
        return [
            Call("Teaching", "adapt", [labels, sources], options, job.model),
            _screen(workspace, settings, settings.model, "Screening as before", sources),
            _screen(workspace, settings, job.model, "Screening with the new model", sources),
        ]
    screen = _screen(workspace, settings, job.model, "Screening", sources)
    if job.name == "screen" and not settings.all_drawers:
        return [screen]
    drawers = noticed_drawers(workspace, job.model) if job.name == "split" else [workspace.photos]
    return [Call("Cutting up drawers", "split", [drawers], {"out": workspace.cut}), screen]
