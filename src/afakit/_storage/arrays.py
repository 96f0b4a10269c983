"""The one container: arrays in safetensors, with a JSON manifest. Reading runs no code."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from afakit._storage.files import replacing


def write(path: Path, manifest: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    with replacing(path) as temporary:
        temporary.write_bytes(save(contiguous, {"afakit": json.dumps(manifest)}))


def read(path: Path, prefix: str | None = "") -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The manifest, and the arrays whose names start with ``prefix`` (None for no arrays)."""
    try:
        with safe_open(path, "numpy") as file:
            manifest = dict(json.loads((file.metadata() or {})["afakit"]))
            if prefix is None:
                return manifest, {}
            stored = file.keys()
            names = [name for name in stored if name.startswith(prefix)]
            return manifest, {name.removeprefix(prefix): file.get_tensor(name) for name in names}
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged, cut short or not an afakit file.") from error
