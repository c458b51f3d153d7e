"""A run's folder: its settings, cache, checkpoint, curves and finished model."""

import hashlib
import json
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from accelerate import Accelerator
from matplotlib.figure import Figure

from hybridwing.errors import HybridwingError
from hybridwing.files import replacing, write_text
from hybridwing.saved import SavedModel, save_model
from hybridwing_score.tables import name_some
from hybridwing_train.loop import History
from hybridwing_train.recipe import Recipe

MOST_LEFT_OUT = 0.05


def fingerprint(data: object) -> str:
    return hashlib.sha256(repr(data).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Run:
    folder: Path
    recipe: Recipe
    seed: int
    accelerator: Accelerator

    @property
    def model(self) -> Path:
        return self.folder / "model"

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoint.pt"

    @property
    def cache(self) -> Path | None:
        return {"off": None, "run": self.folder / "cache"}.get(
            self.recipe.cache, Path(self.recipe.cache)
        )

    @property
    def writes(self) -> bool:
        return self.accelerator.is_main_process

    def say(self, message: str) -> None:
        if self.writes:
            print(message, file=sys.stderr)

    def is_finished(self, resume: bool) -> bool:
        """Refuses a folder in which training would overwrite something."""
        if self.model.exists() and not resume:
            raise HybridwingError(f"{self.folder} holds a finished run; choose another --out")
        if self.checkpoint.exists() and not resume:
            raise HybridwingError(
                f"{self.folder} holds an unfinished run; add --resume, or choose another --out"
            )
        if not (self.folder / "run.json").exists() and any(self.folder.glob("[!.]*")):
            raise HybridwingError(
                f"{self.folder} holds files that are not a run's; choose another --out"
            )
        if self.model.exists() or self.checkpoint.exists():
            self._require_unchanged(self._settings())
        return self.model.exists()

    def _settings(self) -> dict[str, object]:
        return self.recipe.model_dump(exclude={"cache"}) | {"seed": self.seed}

    def _require_unchanged(self, settings: dict[str, object]) -> None:
        before = json.loads((self.folder / "run.json").read_text(encoding="utf-8"))
        for key, value in settings.items():
            if before.get(key, value) != value:
                raise HybridwingError(
                    f"cannot resume {self.folder}: {key} was {before[key]}, and is now {value}"
                )

    def record(self, **facts: object) -> None:
        """Save the settings, with facts about the data that a resumed run must share."""
        if self.checkpoint.exists():
            self._require_unchanged(facts)
        self.accelerator.wait_for_everyone()
        if self.writes and not self.checkpoint.exists():
            write_text(self.folder / "run.json", json.dumps(self._settings() | facts, indent=1))

    def leave_out(self, problems: Sequence[str], total: int) -> None:
        """List the photos that cannot be used, and stop if they are too many."""
        listing = self.folder / "left_out.txt"
        if self.writes:
            write_text(listing, "".join(f"{problem}\n" for problem in problems))
        summary = (
            f"{len(problems)} of {total} photos are missing or unusable: {name_some(problems)}"
        )
        if len(problems) > MOST_LEFT_OUT * total:
            raise HybridwingError(
                f"{summary}. That is over {MOST_LEFT_OUT:.0%}, so training stops; see {listing}"
            )
        if problems:
            self.say(f"{summary}. They are left out; see {listing}")

    def write_curves(self, history: History) -> None:
        if not history:
            return
        names = list(history[0])
        rows = [names] + [[f"{epoch[name]:.6g}" for name in names] for epoch in history]
        write_text(self.folder / "log.csv", "".join(",".join(row) + "\n" for row in rows))
        figure = Figure(figsize=(9, 3.4), layout="constrained")
        loss, validation = figure.subplots(1, 2)
        for name in names[1:]:
            axes = loss if name == "loss" else validation
            axes.plot(
                [epoch["epoch"] for epoch in history],
                [epoch[name] for epoch in history],
                ".-",
                label=name,
            )
        loss.set(title="Training loss", xlabel="Epoch")
        validation.set(title="Validation", xlabel="Epoch")
        validation.legend()
        with replacing(self.folder / "curves.png") as draft:
            figure.savefig(draft, format="png")

    def finish(self, model: SavedModel, card: str) -> None:
        """Saving the model is what marks a run as finished, so it comes after all other output."""
        self.accelerator.wait_for_everyone()
        if self.writes:
            save_model(model, card, self.model)
            self.checkpoint.unlink(missing_ok=True)
            shutil.rmtree(self.folder / "cache", ignore_errors=True)
            print(f"Saved the model in {self.model}")
        self.accelerator.wait_for_everyone()
