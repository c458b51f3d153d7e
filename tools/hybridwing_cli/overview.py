"""What `--help` says of the commands and the recipes as a whole."""

from typing import Any

from typer.core import TyperGroup

JOBS = {
    "Try it": ["demo"],
    "Screen and measure a collection": ["app", "predict", "adapt", "measure", "split"],
    "Train a model": ["train", "crossval", "species"],
    "Enter a competition": ["download", "init", "pack", "check", "evaluate", "audit"],
    "Rank entries, or host a competition": ["ingest", "score", "compare", "bundle"],
}
# For each task: the recipes, what they are, and what they need.
RECIPES = {
    "hybrid": [
        ("collections", "Pinned or detached specimens", "a CPU; no download"),
        ("wings-cpu", "Detached wings, as in the challenge", "a CPU, MobileNetV3's weights"),
        ("wings", "The same on a large network", "a GPU, BioCLIP's weights"),
        ("paper, paper-no-jitter", "Ruan et al.'s method", "a GPU, BioCLIP's weights"),
        ("paper-cpu, paper-cpu-no-jitter", "A small version of it", "a CPU, ResNet-18's weights"),
        ("dinov2-svm, dinov2-sgd, dinov2-knn", "The organisers' baselines", "a CPU, DINOv2's weights"),
        ("bioclip-svm", "The SVM baseline on BioCLIP", "a CPU, BioCLIP's weights"),
        ("demo", "For the drawn sample data only", "a CPU; no download"),
    ],
    "species": [
        ("cpu", "A linear head on a frozen network", "a CPU, ConvNeXt-T's weights"),
        ("resnet152", "Barkmann's (2025), fully fine-tuned", "a GPU, ResNet-152's weights"),
    ],
}  # fmt: skip


def recipes_help(task: str) -> str:
    """The end of a training command's help. A paragraph that starts with \\b keeps its lines."""
    rows = [f"  {names}\n      {what}. Needs {needs}." for names, what, needs in RECIPES[task]]
    return "\n".join(["\b", "Recipes (weights come from Hugging Face, once):", *rows])


class CommandsByJob(TyperGroup):
    """Lists the commands under their jobs, and wraps a long summary rather than cut it short."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for job, names in (JOBS if ctx.parent is None else {"Commands": self.commands}).items():
            with formatter.section(job):
                formatter.write_dl(
                    [(name.ljust(width), self.commands[name].help) for name in names]
                )
