"""What a trial run adds to the runner: the platform's imports only, and a watch on files and hangs.

Like the runner, it imports nothing of this project.
"""

import builtins
import importlib
import linecache
import os
import shutil
import site
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any

SYSTEM_FOLDERS = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/", "/lib/", "/System/", "/Library/")


def _is_own(path: str, job: dict[str, Any]) -> bool:
    """Whether a file is the submission's. This Python's environment may lie in its folder too."""
    libraries = tuple(os.path.join(each, "") for each in job["trial"]["libraries"])
    return path.startswith(os.path.join(job["submission"], "")) and not path.startswith(libraries)


def restrict_imports(job: dict[str, Any]) -> None:
    """Hide from the submission's own code every package that the platform would not have."""
    real_import, allowed = builtins.__import__, job["trial"]["allowed_imports"]

    def require_there(name: str, importers_globals: Any) -> None:
        package = name.partition(".")[0]  # Empty for a relative name.
        importer = (importers_globals or {}).get("__file__") or ""
        if package and package not in allowed and _is_own(importer, job):
            raise ModuleNotFoundError(f"No module named {package!r}", name=package)

    def guarded(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        if level == 0:
            require_there(name, globals or sys._getframe(1).f_globals)
        return real_import(name, globals, locals, fromlist, level)

    def guarded_by_name(name: str, package: str | None = None) -> Any:
        require_there(name, sys._getframe(1).f_globals)
        return real_by_name(name, package)

    real_by_name = importlib.import_module
    builtins.__import__, importlib.import_module = guarded, guarded_by_name


def _is_a_librarys_own_business() -> bool:
    """Whether this open is for a traceback, or part of importing a library, which may read its settings."""
    return any(
        code.co_filename == linecache.__file__
        or (code.co_name == "<module>" and "site-packages" in code.co_filename)
        for code in (frame.f_code for frame, _ in traceback.walk_stack(sys._getframe()))
    )


def watch_files_and_network(job: dict[str, Any], outcome: dict[str, Any]) -> None:
    """Note each file that is read but is no part of Python or the system, and any use of the network."""
    libraries = [sys.prefix, sys.base_prefix, site.getusersitepackages(), *filter(None, sys.path)]
    expected = (*SYSTEM_FOLDERS, *(os.path.join(os.path.realpath(path), "") for path in libraries))
    known = set(map(os.path.realpath, job["photos"]))

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("socket.getaddrinfo", "socket.connect"):
            outcome["used_network"] = True
        if event in ("subprocess.Popen", "os.system"):
            outcome["started_process"] = True
        if event != "open" or isinstance(arguments[0], int):
            return
        named = os.path.abspath(os.fsdecode(arguments[0]))
        path, is_written = os.path.realpath(named), arguments[2] & (os.O_WRONLY | os.O_CREAT)
        if _is_own(named, job):
            name = os.path.relpath(named, job["submission"]).replace(os.sep, "/")
            outcome["own_files"].setdefault(name, not is_written and os.path.isfile(path))
        if path in known or (path.startswith(expected) and not _is_own(path, job)):
            return
        known.add(path)  # A file that the run makes itself may be read afterwards.
        is_read = not is_written and os.path.isfile(path)
        if is_read and (_is_own(path, job) or not _is_a_librarys_own_business()):
            outcome["opened"].append(path)

    sys.addaudithook(hook)


def _make_own(path: str, root: str) -> None:
    """Replace each link on the way to a path: one to a file by a copy, one to a folder by a folder of links."""
    if not path.startswith(os.path.join(root, "")):
        return
    _make_own(os.path.dirname(path), root)
    if not os.path.islink(path):
        return
    real, draft = os.path.realpath(path), f"{root}.draft"
    if os.path.isdir(real):
        os.mkdir(draft)
        for name in os.listdir(real):
            os.symlink(os.path.join(real, name), os.path.join(draft, name))
    elif os.path.isfile(real):
        shutil.copy2(real, draft)
    os.unlink(path)
    if os.path.exists(draft):
        os.rename(draft, path)


def protect_original(job: dict[str, Any], outcome: dict[str, Any]) -> None:
    """Keep what Python writes from reaching the folder that this one is a copy of, or what it links to."""
    busy: list[str] = []
    turn, original = threading.RLock(), os.path.join(job["trial"]["original"], "")
    # Python's environment, temporary files and libraries' hidden caches may lie in that folder too.
    tools = [sys.prefix, os.path.dirname(os.path.dirname(job["submission"]))]
    free = (
        f"{original}.",
        *(os.path.join(each, "") for each in tools if each.startswith(original)),
    )

    def prepare(path: str, is_content: bool) -> None:
        if path.startswith(original) and not path.startswith(free):
            outcome["wrote_to_original"] = path
            raise PermissionError(f"a trial run may not change {path}")
        _make_own(path if is_content else os.path.dirname(path), job["submission"])

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        is_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        is_content = is_write or event in ("os.truncate", "shutil.rmtree", "sqlite3.connect")
        if not is_content and event not in ("os.remove", "os.rename", "os.mkdir", "os.rmdir"):
            return
        with turn:
            if busy:  # These are our own changes.
                return
            busy.append(event)
            try:
                for given in arguments[: 2 if event == "os.rename" else 1]:
                    if isinstance(given, str | bytes | os.PathLike):
                        prepare(os.path.abspath(os.fsdecode(given)), bool(is_content))
            finally:
                busy.clear()

    sys.addaudithook(hook)


def watch_for_hangs(
    job: dict[str, Any], outcome: dict[str, Any], finish: Callable[[], None]
) -> None:
    """End a stage that takes too long or does nothing, and say where it stood."""
    timeouts, main = job["trial"]["timeouts"], threading.get_ident()

    def watch() -> None:
        stage, began, worked, work = "", 0.0, 0.0, 0.0
        while True:
            time.sleep(0.25)
            now, used = time.monotonic(), sum(os.times()[:4])
            if stage != outcome["stage"]:
                stage, began, worked = outcome["stage"], now, now
            if used > work + 0.2:
                worked, work = now, used
            limit = timeouts["predict" if "predict" in stage else "load"]
            # Another process's work does not show in this one's times.
            is_stuck = now - began > limit or (
                now - worked > timeouts["idle"] and not outcome.get("started_process")
            )
            if now - began > timeouts["download"] if outcome["used_network"] else is_stuck:
                break
        stack = traceback.extract_stack(sys._current_frames()[main])
        own = [frame for frame in stack if frame.filename.startswith(job["submission"])][-1:]
        place = "".join(
            f", at {os.path.basename(frame.filename)}, line {frame.lineno}" for frame in own
        )
        outcome["error"] = (
            f"it hangs or is far too slow: still there after {now - began:.0f} s{place}"
        )
        finish()

    threading.Thread(target=watch, daemon=True).start()
