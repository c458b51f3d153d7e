"""A plug-in's source for a zip: without what the platform could not import, such as its trainer."""

import ast
import importlib.util
import symtable
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from hybridwing import COMMANDS
from hybridwing.errors import HybridwingError
from hybridwing.plugins.loading import Plugin
from hybridwing_api.entering.static_analysis import is_script_only
from hybridwing_api.entering.trial import importable_with
from hybridwing_ingest.platform_facts import WHITELIST

_DEFINITIONS = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_SCOPES = _DEFINITIONS | ast.Lambda | ast.comprehension


def _bound(node: ast.AST) -> Iterator[str]:
    """The names that a node binds in the scope where it stands."""
    if isinstance(node, _DEFINITIONS):
        yield node.name
    elif isinstance(node, ast.alias):
        yield (node.asname or node.name).partition(".")[0]
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.id
    if not isinstance(node, _SCOPES):
        for child in ast.iter_child_nodes(node):
            yield from _bound(child)


def _read(scope: symtable.SymbolTable) -> set[str]:
    """The module's names that a scope reads, even inside a function."""
    used = [each for each in scope.get_symbols() if each.is_referenced()]
    is_function = isinstance(scope, symtable.Function)
    names = {each.get_name() for each in used if each.is_global() or not is_function}
    return names.union(*map(_read, scope.get_children()))


def _packages(node: ast.AST) -> list[str]:
    """Those that an import statement names."""
    if isinstance(node, ast.ImportFrom):
        if node.module == "hybridwing" and any(each.name in COMMANDS for each in node.names):
            return ["hybridwing_api"]
        return [(node.module or "").partition(".")[0]]
    modules = [each.name for each in node.names] if isinstance(node, ast.Import) else []
    return [module.partition(".")[0] for module in modules]


def _required(node: ast.AST) -> Iterator[str]:
    """The packages that it can't do without, even if only a rare branch imports them."""
    if isinstance(node, ast.Try) and node.handlers:
        return
    if isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING"):
        return
    yield from _packages(node)
    for child in ast.iter_child_nodes(node):
        yield from _required(child)


@dataclass(frozen=True, eq=False)
class _Statement:
    node: ast.stmt
    lines: range  # Counted from 0, with any decorators.
    binds: set[str]
    reads: set[str]

    @property
    def only_names_something(self) -> bool:
        """Whether it can go if nothing reads its name. A decorator may register its class."""
        if isinstance(self.node, _DEFINITIONS):
            return not self.node.decorator_list
        kinds = ast.Import | ast.ImportFrom | ast.Assign | ast.AnnAssign
        return isinstance(self.node, kinds) and bool(self.binds)


def _one_by_one(node: ast.stmt) -> list[ast.stmt]:
    """An import of several names, of which the platform may have only some, as one for each."""
    if isinstance(node, ast.Import):
        return [ast.Import([each]) for each in node.names]
    if isinstance(node, ast.ImportFrom) and node.module == "hybridwing":
        return [ast.ImportFrom(node.module, [each], node.level) for each in node.names]
    return [node]


def _statements(text: str) -> Iterator[_Statement]:
    for whole in ast.parse(text).body:
        first = min(each.lineno for each in (whole, *getattr(whole, "decorator_list", ())))
        lines = range(first - 1, whole.end_lineno or first)
        for node in _one_by_one(whole):
            scope = symtable.symtable(ast.unparse(node), "plug-in", "exec")
            yield _Statement(node, lines, set(_bound(node)), _read(scope))


def _unable_to_run(statements: list[_Statement]) -> dict[_Statement, str]:
    """Each statement that leans on a package that no zip can have, with that package."""
    there = importable_with(WHITELIST) | {"hybridwing"}
    there -= {"pydantic"}  # It would come only with albumentations.
    causes = {
        each: package
        for each in statements
        for package in _required(each.node)
        if package not in there
    }
    pending = list(causes)
    while pending:
        lost = pending.pop()
        for each in statements:
            if each not in causes and each.reads & lost.binds:
                causes[each] = causes[lost]
                pending.append(each)
    return causes


def _left_without_use(
    statements: list[_Statement], dropped: set[_Statement], needed: set[str]
) -> set[_Statement]:
    """What only the dropped statements used, such as a table that the trainer reads."""
    kept = [each for each in statements if each not in dropped]
    unread = {name for each in dropped for name in each.reads}
    unread -= needed.union(*(each.reads for each in kept))
    return {each for each in kept if each.only_names_something and each.binds <= unread}


def _without(text: str, statements: list[_Statement], dropped: set[_Statement]) -> str:
    """The other lines keep their numbers, so that an error's line is that of the user's file."""
    lines = text.split("\n")
    emptied = {number for each in dropped for number in each.lines}
    sharing = [each for each in statements if each not in dropped and emptied & set(each.lines)]
    for number in emptied.union(*(each.lines for each in sharing)):
        lines[number] = ""
    for each in sharing:  # As in `import os, pydantic`.
        first = each.lines[0]
        lines[first] = "; ".join(filter(None, [lines[first], ast.unparse(each.node)]))
    return "\n".join(lines).rstrip() + "\n"


def source_for_zip(plugin: Plugin, needed: Iterable[type]) -> bytes:
    """Raises HybridwingError if one of the `needed` classes can't run on the platform."""
    text, names = importlib.util.decode_source(plugin.source), {each.__name__ for each in needed}
    statements = list(_statements(text))
    causes = _unable_to_run(statements)
    for statement, package in causes.items():
        for name in sorted(statement.binds & names):
            raise HybridwingError(
                f"{name}, in the plug-in {plugin.path}, needs {package}, which the platform lacks "
                "and does not allow. Do without it, or use it only in the trainer"
            )
    dropped = {*causes, *(each for each in statements if is_script_only(each.node))}
    while unused := _left_without_use(statements, dropped, names):
        dropped |= unused
    return _without(text, statements, dropped).encode() if dropped else plugin.source


def packages_of(source: bytes) -> set[str]:
    """Each package that it imports, even inside a function."""
    return {package for node in ast.walk(ast.parse(source)) for package in _packages(node)}
