"""The file of one scored run: a JSON manifest and per-case arrays, small enough to be committed.

It is safetensors inside xz. Whole numbers, such as right answers and counts of purchases, are
exact. Others are rounded, by about 7% of a typical one, and its array keeps its exact mean.
"""

import json
import lzma
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from afakit._storage.files import replacing

Manifest = dict[str, Any]
Arrays = dict[str, np.ndarray]

LEVELS = 8  # between zero and the root of an array's mean size
DIGITS = 6  # significant, of the manifest's numbers


def _smallest(whole: np.ndarray) -> np.ndarray:
    low, high = int(whole.min(initial=0)), int(whole.max(initial=0))
    return whole.astype(np.min_scalar_type(min(low, -high - 1) if low < 0 else high), order="C")


def _squared(codes: np.ndarray, step: float) -> np.ndarray:
    roots = codes * step
    return roots * np.abs(roots)


def _encoded(values: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
    """What is stored, and what it takes to read that back."""
    if not np.isfinite(values).all():
        return values.astype(np.float32, order="C"), {}
    if values.ndim == 1 and np.isin(values, (0, 1)).all():
        return np.packbits(values.astype(bool)), {"bits": len(values)}
    if (values == np.round(values)).all():
        return _smallest(values), {}
    # Losses have long tails. Even steps of their roots are fine where most of them lie.
    values = values.astype(float)
    step = float(np.float32(np.sqrt(np.abs(values).mean()) / LEVELS))
    codes = np.round(np.sign(values) * np.sqrt(np.abs(values)) / step)
    offset = float(values.mean() - _squared(codes, step).mean())
    return _smallest(codes), {"step": step, "offset": offset}


def _decoded(stored: np.ndarray, how: dict[str, Any]) -> np.ndarray:
    if "bits" in how:
        return np.unpackbits(stored, count=how["bits"]).astype(int)
    if "step" in how:
        return _squared(stored, how["step"]) + how["offset"]
    return stored.astype(float if stored.dtype.kind == "f" else int)


def _rounded(number: str) -> float:
    return float(f"{float(number):.{DIGITS}g}")


def write(path: Path, manifest: Manifest, arrays: Mapping[str, np.ndarray]) -> None:
    stored, codings = {}, {}
    for name, values in arrays.items():
        stored[name], codings[name] = _encoded(values)
    shortened = json.loads(json.dumps(manifest), parse_float=_rounded)
    header = json.dumps([shortened, codings], separators=(",", ":"))
    stored["header"] = np.frombuffer(header.encode(), np.uint8)
    with replacing(path) as temporary:
        temporary.write_bytes(lzma.compress(save(stored)))


def read(path: Path) -> tuple[Manifest, Arrays]:
    try:
        stored = load(lzma.decompress(path.read_bytes()))
        manifest, codings = json.loads(stored["header"].tobytes())
        return manifest, {name: _decoded(stored[name], how) for name, how in codings.items()}
    except (lzma.LZMAError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged, cut short or not a file of scores.") from error
