"""A data set as it was read: raw values, before any split or scaling."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from afakit._settings import look_up


@dataclass(frozen=True)
class Table:
    x: np.ndarray  # (rows, features); NaN was never measured
    y: np.ndarray | None  # (rows,) labels of any type, or numbers
    feature_names: tuple[str, ...]
    group_of: tuple[int, ...] | None = None  # by default each feature is its own group
    prices: tuple[float, ...] | None = None  # per group; by default 1
    time_order: bool = False
    image_shape: tuple[int, ...] | None = None  # pixels lie in [0, 1], and are not rescaled
    subjects: np.ndarray | None = None  # (rows,) one subject's rows stay on one side of a split
    is_test: np.ndarray | None = None  # (rows,) the official test set, if there is one


def numbered(prefix: str, count: int) -> tuple[str, ...]:
    return tuple(f"{prefix}{number}" for number in range(count))


def reader(name: str) -> Callable[..., Table]:
    """A function of the source's files, in order, and of its options, by keyword."""
    found: Callable[..., Table] = look_up("afakit._datasets", "READER", name)
    return found
