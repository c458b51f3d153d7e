"""Makes one call in a process of its own, which can be stopped at once and takes its memory with it.

It reads the call as JSON, and writes a line of JSON for each move of a progress bar, and for the end.
If the app has been killed, the first such line fails and ends this process too.
"""

import gc
import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import hybridwing_api as api
from hybridwing_api.bad_input import describe_error
from hybridwing_api.curating.wording import in_the_app
from hybridwing_api.curating.workspace import place_among_earlier
from hybridwing_collection.headers import COLUMNS_READ
from hybridwing_io import progress
from hybridwing_io.locks import holding
from hybridwing_io.outputs import InTheWayError

_lines = sys.stdout


def _say(**message: object) -> None:
    print(json.dumps(message, default=str), file=_lines, flush=True)


def _show_progress(bar: dict[str, Any]) -> None:
    left = (bar["total"] - bar["n"]) / bar["rate"] if bar["rate"] and bar["total"] else None
    _say(progress={"done": bar["n"], "total": bar["total"], "seconds_left": left})


def _outcome(command: str, result: Any) -> dict[str, Any]:
    """What the page shows of a result."""
    notes = [in_the_app(note) for note in result.notes if not note.startswith(COLUMNS_READ)]
    outcome: dict[str, Any] = ({} if command == "split" else asdict(result)) | {"notes": notes}
    if command == "adapt":
        outcome["contradicting"] = list(map(in_the_app, result.contradicting))
        outcome["comparison"] |= {"is_better": result.comparison.is_better, "threshold": None}
    return outcome


def _make(call: dict[str, Any]) -> dict[str, Any]:
    """With no --force to give, results that she has edited are moved out of the way, and kept."""
    command, keywords, moved = call["command"], call["keywords"], list[str]()
    while True:
        try:
            outcome = _outcome(command, getattr(api, command)(*call["inputs"], **keywords))
            return outcome | {"moved": moved}
        except InTheWayError as error:
            if command not in ("predict", "measure"):
                raise
            path = error.path if command == "predict" else Path(keywords["out"])
            moved.append(path.rename(place_among_earlier(Path(call["results"]), path)).name)


def main() -> None:
    """An error that has no cause to give a user ends in a traceback, which the app keeps."""
    call, sys.stdout = json.load(sys.stdin), sys.stderr
    gc.set_threshold(10_000)  # As the command line does, to start sooner.
    progress.listeners.append(_show_progress)
    try:
        with holding(Path(call["lock"]), wait=True):  # For another app's job, or a killed one's.
            outcome = _make(call)
    except Exception as error:
        if not (cause := describe_error(error)):
            raise
        _say(problem=cause)
    else:
        _say(outcome=outcome)
    gc.freeze()


if __name__ == "__main__":
    main()
