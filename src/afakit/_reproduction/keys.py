"""Keys that say whether a result is current: a hash of settings, source files and inputs."""

import ast
import hashlib
import json
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from afakit._files import sha256

SOURCE_ROOT = Path(__file__).parents[2]


def key(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]


@cache
def imported_names(code: str) -> tuple[str, ...]:
    """Every name in afakit that ``code`` imports, at any depth of nesting."""
    return tuple(_imports(ast.parse(code)))


def _imports(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names if alias.name.startswith("afakit"))
    elif isinstance(node, ast.ImportFrom) and (node.module or "").startswith("afakit"):
        yield str(node.module)
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):  # an expression holds no statement
            yield from _imports(child)


class Sources:
    """Follows imports, so that no file that a job runs can be left out of its key."""

    def __init__(self, root: Path = SOURCE_ROOT) -> None:
        self._root = root
        self._seen: dict[str, tuple[str, list[str]] | None] = {}

    def _read(self, module: str) -> tuple[str, list[str]] | None:
        if module not in self._seen:
            # A package's own file is left out: none holds code that a job runs.
            path = self._root.joinpath(*module.split(".")).with_suffix(".py")
            found = path.is_file()
            self._seen[module] = (
                (sha256(path), list(imported_names(path.read_text("utf-8")))) if found else None
            )
        return self._seen[module]

    def hashes(self, modules: Iterable[str]) -> dict[str, str]:
        """The hash of each of these modules, and of all that they import."""
        hashes, waiting = {}, list(modules)
        while waiting:
            module = waiting.pop()
            if module not in hashes and (read := self._read(module)):
                hashes[module] = read[0]
                waiting += read[1]
        return hashes
