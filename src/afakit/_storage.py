"""The one file format: arrays in safetensors, with a JSON manifest. Reading runs no code."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from afakit._files import replacing

FORMAT_VERSION = 1


def write(path: Path, manifest: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    header = json.dumps({"format_version": FORMAT_VERSION, **manifest})
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    with replacing(path) as temporary:
        temporary.write_bytes(save(contiguous, {"afakit": header}))


def read(path: Path, prefix: str | None = "") -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The manifest, and the arrays whose names start with ``prefix`` (None for no arrays)."""
    try:
        with safe_open(path, "numpy") as file:
            manifest = json.loads((file.metadata() or {})["afakit"])
            version, stored = manifest["format_version"], file.keys()
            names = [] if prefix is None else [name for name in stored if name.startswith(prefix)]
            arrays = {name.removeprefix(prefix or ""): file.get_tensor(name) for name in names}
    except (SafetensorError, KeyError, TypeError, json.JSONDecodeError) as error:
        raise ValueError(f"{path} is damaged, cut short or not an afakit file.") from error
    if version != FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, and this afakit reads version "
            f"{FORMAT_VERSION}. Upgrade afakit."
        )
    return manifest, arrays
