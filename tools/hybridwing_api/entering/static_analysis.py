"""What an entry's source says that it may need, on paths that a trial run did not take."""

import ast
import contextlib
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath


def is_script_only(node: ast.AST) -> bool:
    """Whether it is the `if` that runs only as a script, which the platform never does."""
    return isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'"


def _nodes(path: Path) -> Iterator[ast.AST]:
    """Less what runs only as a script."""
    pending: list[ast.AST] = []
    with contextlib.suppress(SyntaxError, ValueError):  # `check` reports these.
        pending.append(ast.parse(path.read_bytes()))
    while pending:
        yield (node := pending.pop())
        if isinstance(node, ast.If) and is_script_only(node):
            pending += node.orelse
        else:
            pending += ast.iter_child_nodes(node)


def _imports(path: Path) -> Iterator[tuple[int, str]]:
    """Each module that it may import, after the number of dots before its name."""
    for node in _nodes(path):
        match node:
            case ast.Import(names=names):
                yield from ((0, each.name) for each in names)
            case ast.ImportFrom(module=module, names=names, level=level):
                yield from ((level, f"{module or ''}.{each.name}") for each in names)
            case ast.Call(func=function, args=[ast.Constant(value=str(name)), *_]):
                if ast.unparse(function).endswith(("import_module", "__import__")):
                    yield len(name) - len(name.lstrip(".")), name


def with_imports(folder: Path, used: Collection[str], present: Collection[str]) -> set[str]:
    """These files, and those of `present` that their code may import, even inside a function."""
    found, pending = set(used), [name for name in used if name.endswith(".py")]
    # An entry may put its own subfolders on the path.
    roots = {parent for name in pending for parent in PurePosixPath(name).parents}
    roots = {root for root in roots if f"{root}/__init__.py" not in present}
    while pending:
        file = PurePosixPath(pending.pop())
        for level, module in _imports(folder / file):
            for place in list(file.parents)[level - 1 : level] if level else roots:
                for part in filter(None, module.split(".")):
                    place /= part
                    new = {
                        name for name in (f"{place}.py", f"{place}/__init__.py") if name in present
                    } - found
                    found |= new
                    pending += new
    return found


def texts_of(folder: Path, code: Collection[str]) -> set[str]:
    """The texts that stand in the code, with each path taken apart."""
    return {
        part
        for name in code
        if name.endswith(".py")
        for node in _nodes(folder / name)
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        for part in PurePosixPath(node.value).parts
    }
