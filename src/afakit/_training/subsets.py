"""Random subsets, as masks."""

import numpy as np
import torch
from torch import Tensor

from afakit._training.randomness import rand, randint


def _subsets_of(counts: Tensor, size: int) -> Tensor:
    """(cases, size) masks, with the (cases, 1) ``counts`` in uniform places.

    Each row is shuffled by sorting random keys, whose lowest bit carries the mask. NumPy sorts them
    ten times as fast as torch.
    """
    is_left_out = torch.arange(size) >= counts
    keys = 2 * (2**24 * rand(len(counts), size)).int() + is_left_out
    shuffled = torch.from_numpy(np.sort(keys.cpu().numpy())).to(keys.device)
    return shuffled & 1 == 0


def random_subsets(cases: int, size: int, most: int | None = None) -> Tensor:
    """(cases, size) masks. Each has a uniform count from 0 to ``most``, in uniform places."""
    largest = size if most is None else min(most, size)
    return _subsets_of(randint(largest + 1, (cases, 1)), size)


def mostly_small_subsets(cases: int, size: int) -> Tensor:
    """Like `random_subsets`, but half of the counts are log-uniform: policies hold few features."""
    level = rand(cases, 1)
    log_uniform = (size + 2) ** level - 1
    uniform = (size + 1) * level
    counts = torch.where(rand(cases, 1) < 0.5, log_uniform, uniform)
    return _subsets_of(counts.long(), size)
