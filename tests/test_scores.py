"""What is kept of a scored run: its file, its sample of test rows, and its adaptivity."""

import numpy as np
import pytest
import torch
from helpers import TWO_CLASSES, problem_of

from afakit._core.evaluator import NEVER, Trace
from reproduction import score_file
from reproduction.jobs.score import HISTORY_POINTS, shortened
from reproduction.scoring.adaptivity import adaptivity
from reproduction.scoring.folds import EXAMPLES, fixed_sample

GROUPS = 8


def stored(tmp_path, values):
    score_file.write(tmp_path / "run.xz", {"name": "é"}, {"values": np.asarray(values)})
    manifest, arrays = score_file.read(tmp_path / "run.xz")
    assert manifest == {"name": "é"}
    return arrays["values"]


@pytest.mark.parametrize(
    "values",
    [
        [True, False, True],
        [0.0] * 9,
        [0.0, 2.0, 255.0],
        [256, 1],
        [-1, 128],
        [-129, 127],
        [[1, 0], [0, NEVER]],
        [1.5, np.inf, np.nan],
        [],
    ],
)
def test_whole_numbers_and_infinite_losses_come_back_exactly(tmp_path, values):
    np.testing.assert_array_equal(stored(tmp_path, values), values)


@pytest.mark.parametrize("unit", [1e-6, 1, -1e6])
def test_losses_keep_their_mean_and_their_spread_in_under_a_byte_each(tmp_path, unit):
    losses = unit * np.random.default_rng(0).normal(size=10_000) ** 2
    read = stored(tmp_path, losses)
    assert read.mean() == pytest.approx(losses.mean(), rel=1e-9)
    assert (read - losses).std() < 0.06 * losses.std()
    assert (tmp_path / "run.xz").stat().st_size < 0.6 * len(losses)


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-9], lambda b: b[:40] + b"?" + b[41:], bytes.upper]
)
def test_a_damaged_file_is_refused(tmp_path, damage):
    stored(tmp_path, np.arange(100))
    file = tmp_path / "run.xz"
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(ValueError, match="damaged"):
        score_file.read(file)


def test_a_long_history_keeps_every_check_and_the_mean_of_its_updates():
    history = [{"transitions": n, "training_return": -float(n % 2)} for n in range(1, 601)]
    history[6]["validation_return"] = -3.0
    *updates, check = shortened(history)
    assert check == {"transitions": 7, "validation_return": -3.0}
    assert [update["training_return"] for update in updates] == [-0.5] * HISTORY_POINTS
    assert updates[-1]["transitions"] == 600


def test_a_very_long_history_keeps_its_roughness():
    returns = [-float(number // 10 % 2) for number in range(1500)]
    history = [{"transitions": 1000 * n, "training_return": r} for n, r in enumerate(returns, 1)]
    assert [update["training_return"] for update in shortened(history)] == [0, -1] * 75


def test_a_sample_keeps_a_subjects_rows_together_and_lies_within_every_larger_one():
    units = torch.arange(3000) // 3
    small, large = fixed_sample(units, 100), fixed_sample(units, 400)
    assert (small.sum(), large.sum()) == (300, 1200)
    assert large[small].all()
    assert small[:EXAMPLES].all()
    assert 100 < small[1500:].sum() < 170
    assert fixed_sample(units, None).all()
    assert fixed_sample(units, 9999).all()


def adaptivity_of(orders, stops, free=None):
    """Each case buys the groups of its row of ``orders`` that are not free, until its stop."""
    cases = len(orders)
    free = torch.zeros(cases, GROUPS, dtype=torch.bool) if free is None else free
    steps = (~free).gather(1, orders).cumsum(1)
    bought_at = torch.zeros_like(orders).scatter(1, orders, steps).masked_fill(free, 0)
    spent = torch.arange(GROUPS + 1.0).expand(cases, -1).double()
    rounds = torch.as_tensor(stops).expand(cases)
    trace = Trace(problem_of(TWO_CLASSES, GROUPS), bought_at, rounds, spent, spent, spent, spent)
    return float(adaptivity(trace).nanmean())


def test_a_fixed_order_does_not_adapt_wherever_it_starts_and_stops():
    orders = torch.randperm(GROUPS).expand(200, -1)
    stops = torch.randint(GROUPS - 1, (200,))
    assert adaptivity_of(orders, stops) == 0
    assert adaptivity_of(orders, stops, free=torch.eye(GROUPS).bool().repeat(25, 1)) == 0


@pytest.mark.parametrize("bought", [1, 2, 6])
def test_random_order_adapts_by_the_share_that_it_does_not_buy(bought):
    orders = torch.rand(4000, GROUPS).argsort(1)
    assert adaptivity_of(orders, bought) == pytest.approx(1 - bought / GROUPS, abs=0.005)


def test_two_cases_adapt_by_the_share_of_their_purchases_that_differ():
    orders = torch.tensor([[0, 1, 2, 3, 4, 5, 6, 7], [1, 0, 7, 6, 5, 4, 3, 2]])
    assert [adaptivity_of(orders, stop) for stop in (1, 2, 4)] == [1, 0, 0.5]
    assert np.isnan(adaptivity_of(orders, 0))
    assert np.isnan(adaptivity_of(orders, [1, 2]))  # neither has another of its spend
