"""A run's folder: its settings, cache, checkpoint, curves and finished model."""

import contextlib
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import torch

from hybridwing.errors import HybridwingError
from hybridwing.runtime.devices import say_fallback
from hybridwing.saved.models import MODEL_FILES, TYPICAL_WINGS, SavedModel, save_model
from hybridwing_io.files import replacing
from hybridwing_io.outputs import (
    Output,
    OutputError,
    locked_folder,
    require_apart,
    require_writable,
)
from hybridwing_io.tables import name_some
from hybridwing_train.data.store import PhotoStore, clear_cache, short_checksum
from hybridwing_train.engine.curves import History, draw_curves, tabulate
from hybridwing_train.engine.devices import GpuFailed, is_gpu_error, make_accelerator
from hybridwing_train.engine.run_formats import earlier_settings, has_progress, rules_for
from hybridwing_train.engine.run_plugins import describe_plugins
from hybridwing_train.recipes.keys import Recipe

Result = TypeVar("Result")
Labels = TypeVar("Labels")
MOST_LEFT_OUT = 0.05
FILES = (
    "run.json", "checkpoint.pt", "log.csv", "curves.png", "left_out.txt", "trimmed.txt",
    "split.csv", "metrics.json", "report.html",
)  # fmt: skip


@dataclass(frozen=True)
class RunOptions:
    """What the command line says of a run, beyond its recipe."""

    seed: int = 0
    resume: bool = False
    force: bool = False
    trackers: Sequence[str] = ()
    device: str | None = None
    chosen: dict[str, Any] | None = None  # What the user chose of the recipe: `Request.choices`.

    def __post_init__(self) -> None:
        if isinstance(self.trackers, str):
            raise HybridwingError(f"track takes a list of names, such as [{self.trackers!r}]")
        if not (isinstance(self.seed, int) and 0 <= self.seed < 2**32):
            raise HybridwingError(
                f"seed is a whole number from 0 to {2**32 - 1}, not {self.seed!r}"
            )


class Run:
    """One training run. Of several processes, only the first writes."""

    def __init__(self, folder: Path, recipe: Recipe, options: RunOptions) -> None:
        self.folder, self.recipe, self.options, self.seed = folder, recipe, options, options.seed
        self.model, self.checkpoint = folder / "model", folder / "checkpoint.pt"
        self.settings = recipe.model_dump(exclude={"cache"})
        self.rules = rules_for(folder, options.resume)
        self.accelerator = make_accelerator(
            recipe, options.device, options.trackers, folder / "trackers", self.rules.cpu_bf16
        )
        self.writes: bool = self.accelerator.is_main_process
        self.is_finished = self.has_begun = False
        self._resumed: dict[str, Any] = {}  # The run.json of the run that is carried on.
        self._modes: dict[Path, int] = {}  # The permissions of a model that --force has removed.

    @property
    def cache(self) -> Path | None:
        """Where the prepared photos are kept, if anywhere."""
        if self.recipe.cache == "run":
            return None if self.is_finished else self.folder / "cache"
        return None if self.recipe.cache == "off" else Path(self.recipe.cache)

    def output(self, name: str) -> Output:
        """One of FILES."""
        return Output(self.folder / name, name, self.options.force or not self.rules.keeps_receipts)

    def seed_torch(self, seed: int) -> None:
        """Seed torch, without touching a GPU that the run does not use."""
        on_cpu = self.accelerator.device.type == "cpu"
        (torch.default_generator if on_cpu else torch).manual_seed(seed)

    def say(self, message: str) -> None:
        """Tell the user, once."""
        if self.writes:
            print(message, file=sys.stderr)

    def inspect_folder(self) -> None:
        """Refuse a folder in which training would lose something, and see what there is to resume."""
        earlier, options = earlier_settings(self.folder), self.options
        if (
            not earlier
            and not options.force
            and (found := min(self.folder.glob("[!.]*"), default=None))
        ):
            raise OutputError(
                f"{self.folder} holds files that are not a run's, such as {found.name}; "
                "choose another --out, or pass --force to write among them"
            )
        if earlier and has_progress(self.folder) and options.resume:
            self._resumed, self.is_finished = earlier, self.model.exists()
            self._require_unchanged(self.settings | {"seed": self.seed})
        elif has_progress(self.folder) and not options.force:
            state = "a finished run;" if self.model.exists() else "an unfinished run; add --resume,"
            raise OutputError(
                f"{self.folder} holds {state} choose another --out, or pass --force to start again"
            )
        elif self.model.exists() and not (
            self.model.is_dir()
            and {path.name for path in self.model.iterdir()} <= {*MODEL_FILES, TYPICAL_WINGS}
        ):
            raise OutputError(f"{self.model} holds more than a model, so even --force keeps it")
        if not self.is_finished:
            for path in (self.model, *self.model.glob("*"), self.checkpoint):
                require_writable(path)
            for name in set(FILES) - {"checkpoint.pt"}:
                self.output(name).require_free()

    def _require_unchanged(self, settings: dict[str, object]) -> None:
        for key, value in settings.items():
            if self._resumed.get(key, value) != value:
                raise HybridwingError(
                    f"cannot resume {self.folder}: {key} was {self._resumed[key]}, and is now {value}"
                )

    def begin(
        self,
        store: PhotoStore,
        names: Sequence[object],
        missing: Sequence[str],
        readings: Iterable[Labels],
        describe: Callable[[Labels], str] = repr,
    ) -> Labels:
        """Fill the store, whose photos have these names, and record what the run trains on.

        `readings` are the ways in which the run may have read its labels. A new run takes the first,
        and a resumed one that which it began with.
        """
        if names:
            store.prepare_together(self.accelerator, retry=not self._resumed)
        photos = self.rules.describe_photos(store)
        for labels, digests in ((each, own) for each in readings for own in photos):
            data = short_checksum(f"({describe(labels)}, {digests!r})")
            if self._resumed.get("data") in (None, data):
                break
        else:
            raise HybridwingError(
                f"cannot resume {self.folder}: its photos or their labels have changed; choose another --out"
            )
        if not self.is_finished:
            problems = [f"{name} (missing)" for name in missing]
            problems += [f"{names[row]} ({cause})" for row, cause in sorted(store.problems.items())]
            self._record(data, problems, len(names) + len(missing))
        return labels

    def _record(self, data: str, problems: Sequence[str], total: int) -> None:
        summary = (
            f"{len(problems)} of {total} photos are missing or unusable: {name_some(problems)}"
        )
        listing, too_many = self.output("left_out.txt"), len(problems) > MOST_LEFT_OUT * total
        self.accelerator.wait_for_everyone()
        if self.writes:
            listing.write_text("".join(f"{problem}\n" for problem in problems))
            if not self._resumed and not (too_many and self.model.exists()):
                self._start_afresh(data)
        if too_many:
            raise HybridwingError(
                f"{summary}. That is over {MOST_LEFT_OUT:.0%}, so training stops; see {listing.path}"
            )
        if problems:
            self.say(f"{summary}. They are left out; see {listing.path}")
        self.accelerator.wait_for_everyone()
        self.has_begun = True
        if self.options.trackers:
            flat = {key: str(value) for key, value in self.settings.items()}
            self.accelerator.init_trackers("hybridwing", flat | {"seed": self.seed})

    def _start_afresh(self, data: str) -> None:
        if self.model.exists():
            for path in (*self.model.iterdir(), self.model):
                self._modes[path.relative_to(self.model)] = path.stat().st_mode
            for name in (*MODEL_FILES, TYPICAL_WINGS):
                (self.model / name).unlink(missing_ok=True)
            self.model.rmdir()
        self.checkpoint.unlink(missing_ok=True)
        for name in set(FILES) - {"left_out.txt", "run.json"}:
            if self.output(name).is_ours():
                self.output(name).remove()
        self.write_settings(data)

    def write_settings(self, data: str | None = None) -> None:
        """Write run.json, which is what marks the folder as a run's."""
        facts: dict[str, object] = {"seed": self.seed, "run_format": self.rules.version}
        known = {"chosen": self.options.chosen, "data": data}
        facts |= describe_plugins(self.recipe) | {key: each for key, each in known.items() if each}
        self.output("run.json").write_text(json.dumps(self.settings | facts, indent=1))

    def write_curves(self, history: History) -> None:
        """Write log.csv and curves.png."""
        if history:
            self.output("log.csv").write_text(tabulate(history))
            with self.output("curves.png").replacing() as draft:
                draw_curves(history).savefig(draft, format="png")

    def finish(self, model: SavedModel, card: str) -> None:
        """Saving the model is what marks a run as finished, so it comes after all other output."""
        self.accelerator.wait_for_everyone()
        if self.writes:
            with replacing(self.model) as draft:
                save_model(model, card, draft)
                for path, mode in self._modes.items():
                    with contextlib.suppress(OSError):
                        (draft / path).chmod(mode)
            self.checkpoint.unlink(missing_ok=True)
            if self.recipe.cache == "run":
                clear_cache(self.folder / "cache")
        self.accelerator.wait_for_everyone()


def with_cpu_fallback(train: Callable[[RunOptions], Result], options: RunOptions) -> Result:
    """`train`, carried on from its checkpoint with the CPU if the GPU fails on the way."""
    try:
        return train(options)
    except GpuFailed as failure:
        if not failure.suits_cpu:
            raise
        say_fallback(failure.device, failure.__cause__ or failure)
    return train(replace(options, device="cpu", resume=True))


@contextmanager
def open_run(
    folder: Path, recipe: Recipe, options: RunOptions, inputs: Iterable[Path]
) -> Iterator[Run]:
    """Lock and check a run's folder."""
    run = Run(folder, recipe, options)
    require_apart([folder / name for name in FILES], inputs)
    with locked_folder(folder) if run.writes else contextlib.nullcontext():
        run.inspect_folder()
        run.accelerator.wait_for_everyone()
        if run.writes and not (folder / "run.json").exists():
            run.write_settings()
        try:
            yield run
        except RuntimeError as error:
            if run.has_begun and is_gpu_error(error):
                raise GpuFailed(run.accelerator, error) from error
            raise
        finally:
            for tracker in run.accelerator.trackers:
                tracker.finish()
