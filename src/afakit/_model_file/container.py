"""The file around a model: its format version, its checksum, and the step to today's format."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from afakit._core import storage
from afakit._model_file import version1
from afakit._model_file.parts import Arrays

Model = dict[str, Any]

FORMAT_VERSION = 2
# Each turns a model of its version into one of the next.
MIGRATIONS: dict[int, Callable[[Model, Arrays], tuple[Model, Arrays]]] = {1: version1.migrate}


def _checksum(model: Model, arrays: Arrays) -> str:
    digest = hashlib.sha256(json.dumps(model, sort_keys=True).encode())
    for name, values in sorted(arrays.items()):
        digest.update(f"{name} {values.dtype} {values.shape}".encode())
        digest.update(values.tobytes())
    return digest.hexdigest()


def write_container(path: Path, model: Model, arrays: Arrays) -> None:
    manifest = {
        "format_version": FORMAT_VERSION,
        "model": model,
        "sha256": _checksum(model, arrays),
    }
    storage.write(path, manifest, arrays)


def read_container(path: Path) -> tuple[Model, Arrays]:
    """In today's format, whichever it was written in."""
    if not path.is_file():
        raise FileNotFoundError(2, "No such file", str(path))
    manifest, arrays = storage.read(path)
    version = manifest.get("format_version")
    model = manifest.get("model")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, and this afakit reads up to version "
            f"{FORMAT_VERSION}. Upgrade afakit."
        )
    known_version = isinstance(version, int) and version >= 1
    if not known_version or not model or manifest.get("sha256") != _checksum(model, arrays):
        raise ValueError(f"{path} is damaged, or is not a saved model.")
    for old_version in range(manifest["format_version"], FORMAT_VERSION):
        model, arrays = MIGRATIONS[old_version](model, arrays)
    return model, arrays
