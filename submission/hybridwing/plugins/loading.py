"""Plug-ins: a user's own Python file that registers a rule, a head, a backbone or a method.

Only `load_plugin` runs one. A saved model merely names those that it needs.
"""

import hashlib
import os
import sys
import traceback
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from hybridwing.errors import HybridwingError
from hybridwing.plugins.registry import REGISTRIES, Part, foreign_parts

PACKED_PLUGINS = "plugins"  # Their folder in a zip.


@dataclass(frozen=True)
class Plugin:
    """A file that has been run, and what it registered."""

    path: Path
    source: bytes
    module: str
    parts: dict[Part, type]
    is_packed: bool = False  # A zip's copy lacks what only trains, and so has another checksum.

    @property
    def sha256(self) -> str:
        """The same under any name, and with either kind of line end."""
        return _checksum(self.source)

    def unload(self) -> None:
        """Free the names that it registered."""
        _unregister(self.parts)
        _loaded.remove(self)


_loaded: list[Plugin] = []


def _checksum(source: bytes) -> str:
    return hashlib.sha256(source.replace(b"\r\n", b"\n")).hexdigest()


def _unregister(parts: Iterable[Part]) -> None:
    for kind, name in parts:
        REGISTRIES[kind].remove(name)


def loaded_plugins() -> list[Plugin]:
    """In the order of their loading."""
    return list(_loaded)


def plugin_of(entry: type) -> Plugin | None:
    """The plug-in that registered or defined a class."""
    found = (
        each for each in _loaded if entry in each.parts.values() or entry.__module__ == each.module
    )
    return next(found, None)


def blame(error: BaseException, paths: Iterable[Path] = ()) -> str | None:
    """The error with its last line in a plug-in, if it passed through one."""
    files = {str(path) for path in (*paths, *(plugin.path for plugin in _loaded))}
    frames = traceback.extract_tb(error.__traceback__)
    lines = [(frame.filename, frame.lineno) for frame in frames if frame.filename in files]
    if isinstance(error, SyntaxError) and error.filename in files:
        return f"the plug-in {error.filename}, line {error.lineno}: SyntaxError: {error.msg}"
    if not lines:
        return None
    kind = "" if isinstance(error, HybridwingError) else f"{type(error).__name__}: "
    return f"the plug-in {lines[-1][0]}, line {lines[-1][1]}: {kind}{error}"


def _run(path: Path, source: bytes, is_packed: bool) -> Plugin:
    # Under a name of its own, so that a file called `model.py` or `torch.py` hides nothing.
    module = ModuleType(f"hybridwing_plugin_{_checksum(source)[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    before = foreign_parts()
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        if is_packed:  # A trial run explains the error itself.
            raise
        raise HybridwingError(
            blame(error, [path]) or f"{path} is no Python file: {error}"
        ) from error
    parts = {part: entry for part, entry in foreign_parts().items() if entry != before.get(part)}
    if not parts:
        raise HybridwingError(
            f"the plug-in {path} registers nothing; put a line such as "
            '`@RULES.register("my_rule")` above its class'
        )
    for other in _loaded:
        for kind, name in sorted(parts.keys() & other.parts.keys()):
            raise HybridwingError(
                f"the plug-ins {other.path} and {path} both register the {kind} {name!r}; "
                "give only one, or rename it in one"
            )
    return Plugin(path, source, module.__name__, parts, is_packed)


def _load(path: Path, is_packed: bool) -> Plugin:
    source = path.read_bytes()
    if same := next((each for each in _loaded if each.sha256 == _checksum(source)), None):
        return same
    plugins, parts = loaded_plugins(), foreign_parts()
    for earlier in plugins:
        if earlier.path == path:
            earlier.unload()
    try:
        _loaded.append(_run(path, source, is_packed))
    except BaseException:
        _unregister(foreign_parts())
        for (kind, name), entry in parts.items():
            REGISTRIES[kind].register(name)(entry)
        _loaded[:] = plugins
        raise
    return _loaded[-1]


def load_plugin(path: str | os.PathLike[str]) -> Plugin:
    """Run a Python file, so that recipes and saved models can use what it registers.

    An edited file replaces its earlier version. One that fails leaves all as it was.
    """
    if not Path(path).is_file():
        raise HybridwingError(f"{path}: no such file; a plug-in is one Python file")
    return _load(Path(path).resolve(), is_packed=False)


def load_packed_plugins(entry: Path) -> None:
    """Run the plug-ins that `pack` or `init` put in an entry's folder."""
    for path in sorted((entry / PACKED_PLUGINS).rglob("[!.]*.py")):
        _load(path, is_packed=True)
