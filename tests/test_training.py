"""What all training shares: random subsets, and the optimiser."""

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from afakit._training.optimiser import DivergedError, Optimizer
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


def test_the_optimizer_is_torchs_adamw_with_a_clipped_gradient():
    ours, theirs, x = nn.Linear(3, 2), nn.Linear(3, 2), torch.randn(20, 3)
    theirs.load_state_dict(ours.state_dict())
    optimizer = Optimizer("test", ours.parameters(), 0.1, 0.05)
    adam = torch.optim.AdamW(theirs.parameters(), 0.1, weight_decay=0.05)
    for scale in (50, 0.01, 3):
        optimizer.step(scale * ours(x).square().mean())
        adam.zero_grad()
        (scale * theirs(x).square().mean()).backward()
        nn.utils.clip_grad_norm_(theirs.parameters(), 1)
        adam.step()
    assert_close(ours.state_dict(), theirs.state_dict())


def test_a_nan_loss_stops_training_with_a_message():
    weight = torch.nn.Parameter(torch.zeros(()))
    with pytest.raises(DivergedError, match=r"the model .* NaN"):
        Optimizer("the model", [weight], 0.1).step(weight / 0)
    assert weight == 0
