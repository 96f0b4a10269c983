"""Synthetic tasks whose best policy or best accuracy is known."""

from pathlib import Path

import numpy as np

from afakit._datasets.table import Table, numbered

CUBE_NOISE = 0.3


def cube(rows: int, rng: np.random.Generator) -> Table:
    """For class k, features k to k+2 hold k's bits plus noise. The other 17 are uniform."""
    y, x, bit = rng.integers(8, size=rows), rng.random((rows, 20)), np.arange(3)
    signal = (y[:, None] >> bit & 1) + rng.normal(0, CUBE_NOISE, (rows, 3))
    np.put_along_axis(x, y[:, None] + bit, signal, axis=1)
    return Table(x, y, numbered("x", 20))


def cube_bayes_labels(x: np.ndarray) -> np.ndarray:
    """The best possible answers. A value outside [0, 1] must be one of the class's own three."""
    bit, outside = np.arange(3), (x < 0) | (x > 1)
    misfit = [
        np.where(
            np.delete(outside, k + bit, axis=1).any(1),
            np.inf,
            np.square(x[:, k + bit] - (k >> bit & 1)).sum(1),
        )
        for k in range(8)
    ]
    labels: np.ndarray = np.argmin(misfit, axis=0)
    return labels


def gate(rows: int, rng: np.random.Generator) -> Table:
    """The gate names the pair of bits whose XOR is the label. Three weak hints lure greedy."""
    which, pairs = rng.integers(4, size=rows), rng.integers(2, size=(rows, 4, 2))
    y = pairs[np.arange(rows), which].sum(1) % 2
    hints = y[:, None] ^ (rng.random((rows, 3)) > 0.62)
    x = np.column_stack([which, pairs.reshape(rows, 8), hints]).astype(float)
    return Table(x, y, ("gate", *numbered("bit", 8), *numbered("hint", 3)))


def generate(files: list[Path], *, name: str, rows: int) -> Table:
    return {"cube": cube, "gate": gate}[name](rows, np.random.default_rng(0))


READER = generate
