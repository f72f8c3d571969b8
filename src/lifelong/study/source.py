"""Hashes of what source code does, so that an edit to a comment retrains nothing."""

import ast
import hashlib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from lifelong.errors import InputError
from lifelong.methods import built_in

PACKAGE = Path(__file__).resolve().parents[1]


def modules_in(folder: Path, package: str = "") -> dict[str, Path]:
    """The Python files at any depth, under their import names."""
    found = {}
    for path in sorted(folder.rglob("*.py")):
        parts = [*filter(None, [package]), *path.relative_to(folder).with_suffix("").parts]
        found[".".join(parts).removesuffix(".__init__")] = path
    return found


def own_modules(folder: Path) -> dict[str, Path]:
    """Those of a study's `src`, which in this repository holds the package too."""
    return {n: path for n, path in modules_in(folder).items() if n.split(".")[0] != PACKAGE.name}


def modules_beside(folder: Path, module: str) -> dict[str, Path]:
    """The folder's own files, and the module's package if it is there. The rest may be vast."""
    top = module.partition(".")[0]
    return {path.stem: path for path in folder.glob("*.py")} | modules_in(folder / top, top)


@cache
def own_methods(folder: Path) -> dict[str, str]:
    """The module of each of a study's own methods: a file with a class `Learner`."""
    taken, found = built_in(), dict[str, str]()
    for module, path in own_modules(folder).items():
        if any(getattr(node, "name", None) == "Learner" for node in _tree(path).body):
            if (name := module.rpartition(".")[2]) in taken | found:
                raise InputError(
                    f"{path}: there is a method called {name} already; rename the file"
                )
            found[name] = module
    return found


def hashes(entries: Iterable[str], modules: dict[str, Path]) -> dict[str, str]:
    """Of those modules, and of all among `modules` that they import."""
    found: dict[str, str] = {}
    waiting = list(entries)
    while waiting:
        if (name := waiting.pop()) and name not in found:
            waiting.append(name.rpartition(".")[0])
            if name in modules:
                found[name], imported = _read(name, modules[name])
                waiting += imported
    return dict(sorted(found.items()))


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class _Behaviour(ast.NodeTransformer):
    """Drops docstrings, and what only a type checker reads."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_If(self, node: ast.If) -> ast.AST | None:
        checking = ast.unparse(node.test) in ("TYPE_CHECKING", "typing.TYPE_CHECKING")
        return None if checking and not node.orelse else self.generic_visit(node)


def _tree(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes(), path)
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}") from None


@cache
def _read(name: str, path: Path) -> tuple[str, list[str]]:
    tree = _Behaviour().visit(_tree(path))
    package = name if path.stem == "__init__" else name.rpartition(".")[0]
    return hashlib.sha256(ast.unparse(tree).encode()).hexdigest(), list(_imports(tree, package))


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    """Each name that may be a module."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = package.rsplit(".", node.level - 1)[0] if node.level else ""
            yield from (".".join(filter(None, (above, node.module, a.name))) for a in node.names)
