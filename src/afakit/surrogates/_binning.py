"""Cutting numeric columns into bins."""

import math

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence


def _column_edges(column: Tensor, bins: int) -> Tensor:
    values, counts = column[~column.isnan()].unique(return_counts=True)
    midpoints = (values[1:] + values[:-1]) / 2
    if len(values) <= bins:
        return midpoints
    # A very common value, such as zero, weighs only one bin, so that the rest keep theirs.
    mass = counts.double()
    for _ in range(bins):
        mass = mass.clamp_max(mass.sum() / bins)
    cumulative_share = mass.cumsum(0)[:-1] / mass.sum()
    quantiles = torch.arange(1, bins) / bins
    nearest = (cumulative_share[None, :] - quantiles[:, None]).abs().argmin(1)
    return midpoints[nearest.unique()]


def quantile_edges(x: Tensor, bins: int) -> Tensor:
    """(features, edges) that give bins of about equal mass, padded with infinity."""
    columns = [_column_edges(column, bins) for column in x.T]
    return pad_sequence(columns, batch_first=True, padding_value=math.inf)


def fixed_edges(x: Tensor, edges: tuple[float, ...]) -> Tensor:
    """(features, edges), less those that a column never exceeds."""
    per_feature = torch.tensor(sorted(edges)).expand(x.shape[1], -1)
    largest = x.nan_to_num(-math.inf).amax(0)
    return per_feature.where(per_feature < largest[:, None], math.inf)
