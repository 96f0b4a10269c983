"""Importing the module behind a method from outside afakit."""

import importlib
import importlib.util
import sys
from pathlib import Path


def _make_importable(folder: Path) -> None:
    # Last on the path, so that a user's file can never hide an installed library.
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()


def _name_of(path: Path) -> str:
    """Make a file or a package's folder importable, and return its dotted name."""
    file = path / "__init__.py" if path.is_dir() else path
    if not file.is_file():
        raise ValueError(f"There is no file {file}.")
    top = path.resolve()
    parts = [top.stem]
    while (top.parent / "__init__.py").is_file():
        top = top.parent
        parts.insert(0, top.name)
    if any("." in part for part in parts):
        raise ValueError(f"Python cannot import {path}, as a name in it has a dot. Rename it.")
    _make_importable(top.parent)

    found = importlib.util.find_spec(parts[0])
    expected = top / "__init__.py" if top.is_dir() else top
    if found is None or Path(found.origin or "").resolve() != expected:
        raise ValueError(f"Python has another module called {parts[0]!r}. Rename {top.name}.")
    return ".".join(parts)


def import_outside(module: str) -> str:
    """Import a file, a package's folder or a dotted name. Returns the dotted name."""
    if module.endswith(".py") or "/" in module or Path(module).is_dir():
        name = _name_of(Path(module).expanduser())
    else:
        _make_importable(Path.cwd())
        name = module
    try:
        importlib.import_module(name)
    except Exception as error:  # the user's code may raise anything
        raise ValueError(f"Importing {module} failed. {type(error).__name__}: {error}") from error
    return name
