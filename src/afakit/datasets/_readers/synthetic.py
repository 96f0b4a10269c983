"""Synthetic tasks whose best policy or best accuracy is known."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from afakit._preprocessing.dataset import Dataset, numbered

CUBE_NOISE = 0.3


def cube(rows: int, rng: np.random.Generator, normal: bool = False) -> Dataset:
    """For class k, features k to k+2 hold k's bits plus noise.

    The other 17 are uniform on [0, 1], as in GSMRL's code, or ``normal`` around 0.5.
    """
    y = rng.integers(8, size=rows)
    bit = np.arange(3)
    x = rng.normal(0.5, CUBE_NOISE, (rows, 20)) if normal else rng.random((rows, 20))
    signal = (y[:, None] >> bit & 1) + rng.normal(0, CUBE_NOISE, (rows, 3))
    np.put_along_axis(x, y[:, None] + bit, signal, axis=1)
    return Dataset(pd.DataFrame(x, columns=numbered("x", 20)), y)


def cube_ceiling(normal: bool = False, rows: int = 400_000) -> float:
    """The accuracy of the Bayes classifier on a fresh sample."""
    sample = cube(rows, np.random.default_rng(1), normal)
    x = sample.X.to_numpy()
    bit = np.arange(3)
    # Twice the noise variance times minus the log-density, up to a constant.
    background = np.square(x - 0.5) if normal else 1e9 * ((x < 0) | (x > 1))
    misfit = [
        np.square(x[:, k + bit] - (k >> bit & 1)).sum(1)
        + np.delete(background, k + bit, axis=1).sum(1)
        for k in range(8)
    ]
    return float(np.mean(np.argmin(misfit, axis=0) == sample.y))


def gate(rows: int, rng: np.random.Generator) -> Dataset:
    """The gate names the pair of bits whose XOR is the label. Three weak hints lure greedy."""
    which = rng.integers(4, size=rows)
    pairs = rng.integers(2, size=(rows, 4, 2))
    y = pairs[np.arange(rows), which].sum(1) % 2
    hints = y[:, None] ^ (rng.random((rows, 3)) > 0.62)
    x = np.column_stack([which, pairs.reshape(rows, 8), hints]).astype(float)
    names = ["gate", *numbered("bit", 8), *numbered("hint", 3)]
    return Dataset(pd.DataFrame(x, columns=names), y)


def syn1(rows: int, rng: np.random.Generator) -> Dataset:
    """The sign of x10 says whether the label follows a product of two features, or four squares."""
    x = rng.normal(size=(rows, 11))
    product = 4 * x[:, 0] * x[:, 1]
    squares = 1.2 * np.square(x[:, 2:6]).sum(1) - 4.2
    logit = np.where(x[:, 10] < 0, product, squares)
    y = (rng.random(rows) < 1 / (1 + np.exp(logit))).astype(int)
    return Dataset(pd.DataFrame(x, columns=numbered("x", 11)), y)


GENERATORS: dict[str, Callable[..., Dataset]] = {"cube": cube, "gate": gate, "syn1": syn1}


def generate(files: list[Path], *, name: str, rows: int, **options: Any) -> Dataset:
    return GENERATORS[name](rows, np.random.default_rng(0), **options)


READER = generate
