"""The script that runs a submission in its own process: runner.py JOB.json

It imports nothing of this project, so the submission meets only what the platform would give it.
"""

import json
import math
import numbers
import os
import pkgutil
import runpy
import signal
import sys
import threading
import time
import traceback
from pathlib import Path
from typing import Any

from PIL import Image


def add_to_path(submission: str) -> None:
    """Append the folder, as the platform does. A user's own modules must not stand in for its."""

    def modules(folder: str) -> set[str]:
        return {module.name for module in pkgutil.iter_modules([folder])}

    def stands_in(entry: str) -> bool:
        # The platform's libraries do hide a submission's modules, but none of them is `model`.
        library = Path(sys.base_prefix, sys.platlibdir), Path(sys.prefix, sys.platlibdir)
        is_library = any(Path(entry).is_relative_to(folder) for folder in library)
        return bool(modules(entry) & ({"model"} if is_library else modules(submission)))

    behind = list(filter(stands_in, sys.path))
    sys.path[:] = [*(entry for entry in sys.path if entry not in behind), submission, *behind]


def run(job: dict[str, Any], outcome: dict[str, Any]) -> None:
    """Call the submission as the platform does, keeping `outcome` up to date."""
    add_to_path(job["submission"])
    began = time.monotonic()
    model = __import__("model").Model()
    outcome["stage"] = "load()"
    model.load()
    outcome["load_seconds"] = time.monotonic() - began
    if hasattr(model, "device"):
        print(f"Running on {model.device}", file=sys.stderr)

    for number, path in enumerate(job["photos"], 1):
        name = os.path.basename(path)
        try:
            image = Image.open(path)
        except Exception as error:  # The platform skips whatever Pillow cannot open.
            print(f"Skipped {name}: {error}", file=sys.stderr)
            continue
        outcome["stage"] = f"predict() on {name}"
        began = time.monotonic()
        with image:
            score = model.predict(image)
        outcome["seconds"].append(time.monotonic() - began)
        if not isinstance(score, numbers.Real) or not math.isfinite(score):
            raise TypeError(f"it returned {score!r:.60}, not a finite number; return float(score)")
        outcome["scores"].append([name, float(round(score, job["decimals"]))])
        if number % 250 == 0:
            print(f"{number} of {len(job['photos'])} photos", file=sys.stderr)


def came_of_no_connection(error: BaseException | None) -> bool:
    """A hub that is switched off refuses without trying the network."""
    while error and not isinstance(error, ConnectionError):
        error = error.__cause__ or error.__context__
    return error is not None


def end_with_parent() -> None:
    """Standard input closes when the parent ends, even by SIGKILL. The submission gets an empty one."""
    parent_pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def watch() -> None:
        os.read(parent_pipe, 1)
        if hasattr(os, "killpg"):
            os.killpg(os.getpid(), signal.SIGKILL)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def main() -> None:
    """Run the job, and write its outcome."""
    end_with_parent()
    job = json.loads(Path(sys.argv[1]).read_text())
    # This script's neighbours must not shadow the submission's modules.
    sys.path[:] = [
        entry for entry in sys.path if Path(entry).resolve() != Path(__file__).resolve().parent
    ]
    outcome: dict[str, Any] = {"stage": "importing model.py and calling Model()"}
    outcome |= {"scores": [], "seconds": [], "opened": [], "own_files": {}, "used_network": False}

    def finish() -> None:
        Path(job["outcome"]).write_text(json.dumps(outcome))
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(0)  # A normal exit would wait for any thread that the submission left running.

    if job["trial"]:
        watcher = runpy.run_path(str(Path(__file__).with_name("watcher.py")))
        watcher["restrict_imports"](job)
        watcher["watch_files_and_network"](job, outcome)
        if job["trial"].get("original"):
            watcher["protect_original"](job, outcome)
        watcher["watch_for_hangs"](job, outcome, finish)
    try:
        run(job, outcome)
    except Exception as error:
        traceback.print_exc()
        raised_in = traceback.extract_tb(error.__traceback__)[-1].filename
        outcome["error"] = f"{type(error).__name__}: {error}"
        outcome["missing_module"] = error.name if isinstance(error, ModuleNotFoundError) else None
        outcome["used_network"] |= came_of_no_connection(error)
        # Another version of a library shows as a name that it lacks, or as an error from within it.
        outcome["in_library"] = (
            isinstance(error, ImportError | AttributeError) or "site-packages" in raised_in
        )
    finish()


if __name__ == "__main__":
    main()
