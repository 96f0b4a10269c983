"""The random subsets on which models are trained."""

import pytest
import torch

from afakit._training.randomness import seeded
from afakit._training.subsets import random_subsets


def test_every_size_is_as_likely_and_so_is_every_subset_of_one_size():
    with seeded(0):
        masks = random_subsets(60_000, 4, most=2)
    numbers = (masks * 2 ** torch.arange(4)).sum(1)
    shares = torch.bincount(numbers, minlength=16) / len(masks)
    by_size = {0: 1 / 3, 1: 1 / 12, 2: 1 / 18}
    expected = [by_size.get(number.bit_count(), 0) for number in range(16)]
    assert shares.tolist() == pytest.approx(expected, abs=0.005)
