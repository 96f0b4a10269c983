"""The best threshold of each feature, for the rows at one node of a tree."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from afakit._core.tasks import TINY, Classification, Task

MOST_ENTRIES = 2_000_000  # rows times features times classes, that are scored at once
FEWEST_ROWS_TO_AGREE = 3  # fewer rows say nothing of their noise


class Splits(NamedTuple):
    gain: Tensor  # (features,) the fall in the rows' summed loss; minus infinity if none is allowed
    threshold: Tensor  # (features,)


def statistics(task: Task, y: Tensor) -> Tensor:
    """(rows, size) numbers whose sums over some rows give their best prediction and its loss."""
    if isinstance(task, Classification):
        return (torch.eye(task.n_outputs) * task.weights()).double()[y]
    targets = y.reshape(len(y), task.n_outputs)
    return torch.column_stack([torch.ones(len(y)), targets, targets.square().sum(1)]).double()


def summed_loss(task: Task, sums: Tensor) -> Tensor:
    """(...,) the loss of the best constant prediction, from (..., size) sums of `statistics`."""
    if isinstance(task, Classification):
        total = sums.sum(-1)
        return torch.xlogy(total, total) - torch.xlogy(sums.clamp_min(0), sums.clamp_min(TINY)).sum(
            -1
        )
    count, totals, squares = sums[..., 0], sums[..., 1:-1], sums[..., -1]
    return squares - totals.square().sum(-1) / count.clamp_min(TINY)


def shrunk_prediction(task: Task, sums: Tensor, parent: Tensor, parent_rows: float) -> Tensor:
    """A node's prediction, pulled towards its parent's as if by up to so many more rows."""
    if isinstance(task, Classification):
        return ((sums + parent_rows * parent) / (sums.sum() + parent_rows)).float()
    count, totals = sums[0], sums[1:-1]
    if not count:
        return parent
    # Rows that agree on a value far from the parent's show a jump, which the pull would blunt.
    noise = summed_loss(task, sums).clamp_min(0) / count
    jump = (totals / count - parent).square().sum()
    pull = parent_rows * noise / torch.maximum(noise, jump).clamp_min(TINY)
    if count < FEWEST_ROWS_TO_AGREE:
        pull = torch.tensor(parent_rows)
    return ((totals + pull * parent) / (count + pull)).float()


def best_splits(task: Task, x: Tensor, stats: Tensor, fewest_rows: int) -> Splits:
    """Each split sends a row left, right, or down a third branch if it has no value."""
    width = max(MOST_ENTRIES // stats.numel(), 1)
    parts = [_best_of_columns(task, part, stats, fewest_rows) for part in x.split(width, dim=1)]
    return Splits(*map(torch.cat, zip(*parts, strict=True)))


def _best_of_columns(task: Task, x: Tensor, stats: Tensor, fewest_rows: int) -> Splits:
    values, order = x.T.sort(dim=1, stable=True)  # NaN comes last
    measured = ~values.isnan()
    left = (stats[order] * measured[..., None]).cumsum(1)
    all_measured = left[:, -1:]
    total = stats.sum(0)
    loss = summed_loss(task, left) + summed_loss(task, all_measured - left)
    loss += summed_loss(task, total - all_measured)

    on_left = torch.arange(1, len(x) + 1)
    n_measured = measured.sum(1, keepdim=True)
    next_value = values.roll(-1, dims=1)
    parts_values = (values < next_value) & (n_measured - on_left >= fewest_rows)
    # All values may also go left, so that the split only asks whether there is one.
    parts_gaps = (on_left == n_measured) & (len(x) - n_measured >= fewest_rows)
    allowed = (parts_values | parts_gaps) & (on_left >= fewest_rows)

    gain, place = (summed_loss(task, total) - loss).masked_fill(~allowed, -math.inf).max(1)
    midpoints = (values + next_value) / 2
    midpoints = midpoints.where(midpoints < next_value, values)  # rounding may reach the next
    thresholds = midpoints.masked_fill(parts_gaps, torch.finfo(x.dtype).max)
    return Splits(gain, thresholds.gather(1, place[:, None])[:, 0])
