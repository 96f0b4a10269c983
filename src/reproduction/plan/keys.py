"""Keys that say whether a result is current: a hash of its settings, its code and its inputs.

Code is hashed as a syntax tree, so comments, docstrings and layout change no key.
"""

import ast
import hashlib
import importlib.util
import json
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import NamedTuple

from afakit._core.settings import unknown_name
from afakit._storage.files import sha256

KEY_LENGTH = 12
# Fields that say how something was written, or that follow from where it stands.
IGNORED_FIELDS = ("ctx", "kind", "type_comment", "type_ignores")


class Import(NamedTuple):
    module: str  # with its leading dots, if it is relative
    names: tuple[str, ...] = ()  # those of ``from module import ...``


class Code(NamedTuple):
    fingerprint: str
    imports: tuple[Import, ...]


# By the SHA-256 of the source. A run hands these to its jobs, which then need parse nothing.
ANALYSED: dict[str, Code] = {}


def _does_nothing(node: object) -> bool:
    """A docstring, or the ``pass`` that may stand in its place."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return isinstance(node.value.value, str)
    return isinstance(node, ast.Pass)


def _pieces(string: ast.JoinedStr) -> list[object]:
    """An f-string's parts, with text in single letters: Python 3.12 divides it up differently."""
    pieces: list[object] = []
    for part in string.values:
        pieces += str(part.value) if isinstance(part, ast.Constant) else [part]
    return pieces


def _written_out(node: object) -> str:
    """Like `ast.dump`, but the same in every version of Python."""
    if isinstance(node, list):
        return f"[{','.join(_written_out(item) for item in node if not _does_nothing(item))}]"
    if not isinstance(node, ast.AST):
        return ascii(node)
    if isinstance(node, ast.JoinedStr):
        return f"f{_written_out(_pieces(node))}"
    # Newer versions add fields, which are empty in code that older ones can read.
    fields = [
        f"{name}={_written_out(value)}"
        for name, value in ast.iter_fields(node)
        if value is not None and value != [] and name not in IGNORED_FIELDS
    ]
    return f"{type(node).__name__}({','.join(fields)})"


def _imports(node: ast.AST) -> Iterator[Import]:
    """At any depth of nesting."""
    if isinstance(node, ast.Import):
        yield from (Import(alias.name) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        module = "." * node.level + (node.module or "")
        yield Import(module, tuple(alias.name for alias in node.names))
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):  # an expression holds no statement
            yield from _imports(child)


def analysed(source: bytes | str, file: str) -> Code:
    digest = hashlib.sha256(source.encode() if isinstance(source, str) else source).hexdigest()
    if digest not in ANALYSED:
        ANALYSED[digest] = _analyse(source, file)
    return ANALYSED[digest]


def _analyse(source: bytes | str, file: str) -> Code:
    try:
        tree = ast.parse(source)
    except SyntaxError as error:
        raise ValueError(f"{file} is not valid Python: {error.msg}, line {error.lineno}.") from None
    fingerprint = hashlib.sha256(_written_out(tree).encode()).hexdigest()
    return Code(fingerprint, tuple(_imports(tree)))


# These packages' own files only re-export names. Reaching a module inside one uses none of them.
RE_EXPORTING = ("afakit", "afakit.policies", "afakit.surrogates", "afakit.datasets")


def key(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:KEY_LENGTH]


def _top(module: str) -> str:
    return module.partition(".")[0]


def _enclosing_packages(module: str) -> Iterator[str]:
    while module := module.rpartition(".")[0]:
        yield module


class Sources:
    """Follows imports, so that no code that a job runs is left out of its key.

    It imports nothing, and reads each file once: make a new one to see later edits.
    """

    def __init__(self) -> None:
        self._specs: dict[str, ModuleSpec | None] = {}
        self._code: dict[str, Code] = {}
        self._keys: dict[object, str] = {}

    def key(self, modules: tuple[str, ...], unused: tuple[str, ...] = ()) -> str:
        if (modules, unused) not in self._keys:
            self._keys[modules, unused] = key(self.fingerprints(modules, unused))
        return self._keys[modules, unused]

    def fingerprints(self, modules: Iterable[str], unused: Iterable[str] = ()) -> dict[str, str]:
        """Of these modules, and of all that they import, short of installed libraries.

        ``unused`` modules are left out, with all that only they import.
        """
        waiting = list(modules)
        own_packages = {"afakit", *map(_top, waiting)}
        fingerprints: dict[str, str] = {}
        while waiting:
            module = waiting.pop()
            spec = self._find(module)
            if module in fingerprints or module in unused or spec is None:
                continue
            code = self._read(spec)
            fingerprints[module] = code.fingerprint
            waiting += [name for name in _enclosing_packages(module) if name not in RE_EXPORTING]
            from_outside = _top(module) != "afakit"  # afakit's other imports are all libraries
            for name in self._imported(code.imports, spec.parent):
                if _top(name) in own_packages or (from_outside and self._is_users_own(name)):
                    waiting.append(name)
        return fingerprints

    def modules_of_script(self, imports: Iterable[Import]) -> tuple[str, ...]:
        """Those of a notebook's imports that belong in its key."""
        names = set(self._imported(imports, package=""))
        return tuple(sorted(n for n in names if _top(n) == "afakit" or self._is_users_own(n)))

    def _imported(self, imports: Iterable[Import], package: str | None) -> Iterator[str]:
        """The full names of the modules that these statements of a module in ``package`` use."""
        for module, names in imports:
            if module.startswith("."):
                try:
                    module = importlib.util.resolve_name(module, package)
                except ImportError:  # it would fail there too, perhaps inside a ``try``
                    continue
            if not names:
                yield module
            for name in names:
                submodule = f"{module}.{name}"
                yield submodule if self._find(submodule) else module

    def _find(self, module: str) -> ModuleSpec | None:
        if module not in self._specs:
            self._specs[module] = self._search(module)
        return self._specs[module]

    def _search(self, module: str) -> ModuleSpec | None:
        parent, _, name = module.rpartition(".")
        if not parent:
            return _top_level(name)
        package = self._find(parent)
        if package is None or not package.submodule_search_locations:
            return None
        # Under its last name alone, since finding it under the full one may import its parent.
        found = PathFinder.find_spec(name, list(package.submodule_search_locations))
        if found is not None:
            found.name = module
        return found

    def _is_users_own(self, module: str) -> bool:
        """Whether it is neither part of Python nor an installed library."""
        spec = self._find(_top(module))
        if spec is None:
            return False
        places = [spec.origin] if spec.origin else list(spec.submodule_search_locations or [])
        folders = {part for place in places for part in Path(place).parts}
        return not folders & {"site-packages", "dist-packages"}

    def _read(self, spec: ModuleSpec) -> Code:
        if spec.name not in self._code:
            file = Path(spec.origin or "")
            if not file.is_file():  # a package without an ``__init__.py``
                code = Code("", ())
            elif file.suffix == ".py":
                code = analysed(file.read_bytes(), str(file))
            else:  # compiled
                code = Code(sha256(file), ())
            self._code[spec.name] = code
        return self._code[spec.name]


def _top_level(name: str) -> ModuleSpec | None:
    if name in sys.stdlib_module_names or name == "__main__":
        return None
    try:
        return importlib.util.find_spec(name)
    except ValueError:  # a module that was made in memory has no file
        return None


NOTEBOOKS = Path("notebooks")
CELL_START = re.compile(r"^(?=# %%(?: |$))", re.MULTILINE)
MAGIC = re.compile(r"^\s*# ?[%!].*", re.MULTILINE)  # jupytext turns these comments into commands


@dataclass(frozen=True)
class Notebook:
    fingerprint: str  # covers its prose, which is shown, and not its code's comments
    imports: tuple[Import, ...]
    parameters: frozenset[str]
    strings: frozenset[str]  # those in its code, among them the names of its figures


def read_notebook(name: str) -> Notebook:
    path = NOTEBOOKS / f"{name}.py"
    if not path.is_file():
        raise unknown_name("notebook", name, (other.stem for other in NOTEBOOKS.glob("*.py")))
    text = path.read_text("utf-8")
    imports = analysed(text, str(path)).imports

    parts: list[object] = []
    parameters: set[str] = set()
    strings: set[str] = set()
    for cell in CELL_START.split(text):
        header = cell.partition("\n")[0]
        if re.search(r"\[(markdown|md|raw)\]", header):
            parts.append(cell.strip())
            continue
        nodes = list(ast.walk(ast.parse(cell)))
        constants = [node.value for node in nodes if isinstance(node, ast.Constant)]
        cell_strings = sorted(value for value in constants if isinstance(value, str))
        strings.update(cell_strings)
        # The strings count too, since one that stands alone is no docstring here: it is displayed.
        parts += [analysed(cell, str(path)).fingerprint, cell_strings, MAGIC.findall(cell)]
        if '"parameters"' in header:
            names = [node for node in nodes if isinstance(node, ast.Name)]
            parameters.update(name.id for name in names if isinstance(name.ctx, ast.Store))
    return Notebook(key(parts), imports, frozenset(parameters), frozenset(strings))
