"""Keys that say whether a result is current: a hash of its settings, its code and its inputs."""

import hashlib
import importlib.util
import json
import sys
from collections.abc import Iterable, Iterator
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

from afakit._storage.files import sha256
from reproduction.planning.syntax import Code, Import, analysed

KEY_LENGTH = 12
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
        self._keys: dict[tuple[str, ...], str] = {}

    def key(self, modules: tuple[str, ...]) -> str:
        if modules not in self._keys:
            self._keys[modules] = key(self.fingerprints(modules))
        return self._keys[modules]

    def fingerprints(self, modules: Iterable[str]) -> dict[str, str]:
        """Of these modules, and of all that they import, short of installed libraries."""
        waiting = list(modules)
        own_packages = {"afakit", *map(_top, waiting)}
        fingerprints: dict[str, str] = {}
        while waiting:
            module = waiting.pop()
            spec = self._find(module)
            if module in fingerprints or spec is None:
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
