"""The script that runs a submission in its own process: runner.py JOB.json

It imports nothing of this project, so the submission meets only what the platform would give it.
"""

import builtins
import json
import math
import numbers
import os
import signal
import sys
import threading
import traceback
from pathlib import Path
from typing import Any

from PIL import Image


def restrict_imports(submission: str, allowed: list[str]) -> None:
    """Hide from the submission's own code every package that the platform would not have."""
    real_import = builtins.__import__

    def guarded(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        importer = (globals or {}).get("__file__") or ""
        package = name.partition(".")[0]
        if level == 0 and importer.startswith(submission) and package not in allowed:
            raise ModuleNotFoundError(f"No module named {package!r}", name=package)
        return real_import(name, globals, locals, fromlist, level)

    builtins.__import__ = guarded


def run(job: dict[str, Any], outcome: dict[str, Any]) -> None:
    sys.path.append(job["submission"])
    if job["allowed_imports"] is not None:
        restrict_imports(job["submission"], job["allowed_imports"])
    model = __import__("model").Model()
    outcome["stage"] = "load()"
    model.load()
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
        with image:
            score = model.predict(image)
        if not isinstance(score, numbers.Real) or not math.isfinite(score):
            raise TypeError(f"it returned {score!r:.60}, not a finite number; return float(score)")
        outcome["scores"].append([name, float(round(score, job["decimals"]))])
        if number % 250 == 0:
            print(f"{number} of {len(job['photos'])} photos", file=sys.stderr)


def end_with_parent() -> None:
    """Standard input closes when the parent ends, even by SIGKILL. The submission gets an empty one."""
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def watch() -> None:
        os.read(lifeline, 1)
        if hasattr(os, "killpg"):
            os.killpg(os.getpid(), signal.SIGKILL)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def main() -> None:
    end_with_parent()
    job = json.loads(Path(sys.argv[1]).read_text())
    # This script's neighbours must not shadow the submission's modules.
    sys.path[:] = [
        entry for entry in sys.path if Path(entry).resolve() != Path(__file__).resolve().parent
    ]
    outcome: dict[str, Any] = {"stage": "importing model.py and calling Model()", "scores": []}
    try:
        run(job, outcome)
    except Exception as error:
        traceback.print_exc()
        outcome["error"] = f"{type(error).__name__}: {error}"
        outcome["missing_module"] = error.name if isinstance(error, ModuleNotFoundError) else None
    Path(job["outcome"]).write_text(json.dumps(outcome))
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)  # A normal exit would wait for any thread that the submission left running.


if __name__ == "__main__":
    main()
