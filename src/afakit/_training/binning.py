"""Cutting numeric columns into bins."""

import math

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from afakit._training.sums import add_at

MAX_CANDIDATE_CUTS = 512  # per column


def _column_edges(column: Tensor, bins: int) -> Tensor:
    values, counts = column[~column.isnan()].unique(return_counts=True)
    midpoints = (values[1:] + values[:-1]) / 2
    if len(values) <= bins:
        return midpoints
    # A very common value, such as zero, weighs only one bin, so that the rest keep theirs.
    mass = counts.double()
    for _ in range(bins):
        one_bin = mass.sum() / bins
        if mass.max() <= one_bin:
            break
        mass = mass.clamp_max(one_bin)
    cumulative_share = mass.cumsum(0)[:-1] / mass.sum()
    quantiles = torch.arange(1, bins) / bins
    halfway = (cumulative_share[1:] + cumulative_share[:-1]) / 2
    nearest = torch.bucketize(quantiles.double(), halfway)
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


def _summed_entropy(counts: Tensor) -> Tensor:
    """(...,) rows times their entropy, from (..., classes) counts."""
    rows = counts.sum(-1)
    return torch.xlogy(rows, rows) - torch.xlogy(counts, counts).sum(-1)


def _class_cuts(column: Tensor, y: Tensor, classes: int, most: int) -> Tensor:
    """The thresholds of a small tree that predicts the class from this column alone."""
    candidates = _column_edges(column, MAX_CANDIDATE_CUTS)
    if not len(candidates):
        return candidates
    measured = ~column.isnan()
    cells = torch.bucketize(column[measured], candidates) * classes + y[measured]
    counts = torch.bincount(cells, minlength=(len(candidates) + 1) * classes).view(-1, classes)
    # Row i holds the counts below candidate i - 1. The first and the last are the column's ends.
    below = torch.cat([counts[:1] * 0, counts.cumsum(0)]).double()
    places = torch.arange(1, len(candidates) + 1)
    cuts = torch.tensor([0, len(candidates) + 1])
    # The best of so many cuts gains about this much by chance.
    chance = math.log(len(candidates) + 1) + classes
    for _ in range(most):
        following = torch.searchsorted(cuts, places)
        start, middle, end = below[cuts[following - 1]], below[places], below[cuts[following]]
        parts = _summed_entropy(middle - start) + _summed_entropy(end - middle)
        gain, best = (_summed_entropy(end - start) - parts).max(0)
        if gain <= chance:
            break
        cuts = torch.cat([cuts, places[best, None]]).sort().values
    return candidates[cuts[1:-1] - 1]


def class_edges(x: Tensor, y: Tensor, classes: int, bins: int, cuts: int) -> Tensor:
    """`quantile_edges`, of which up to so many ``cuts`` move to where the classes change.

    Each cut takes the place of the nearest quantile, so the number of bins stays.
    """
    columns = []
    for column in x.T:
        quantiles = _column_edges(column, bins)
        found = _class_cuts(column, y, classes, min(cuts, len(quantiles)))
        for cut in found:
            nearest = (quantiles - cut).abs().argmin()
            quantiles = quantiles[torch.arange(len(quantiles)) != nearest]
        columns.append(torch.cat([quantiles, found]).unique())
    return pad_sequence(columns, batch_first=True, padding_value=math.inf)


def trust_in_features(counts: Tensor, feature_of_cell: Tensor) -> Tensor:
    """(features,) how far to trust each one's link with the class, from (classes, cells) counts.

    The link is the G statistic of the feature's table. Trust rises from 0 to 1 as that goes from
    0.5 to 2.5 standard deviations above what chance gives.
    """
    features = int(feature_of_cell.max()) + 1

    def by_feature(per_cell: Tensor) -> Tensor:
        return add_at(per_cell.new_zeros(len(per_cell), features), 1, feature_of_cell, per_cell)

    per_cell = counts.sum(0, keepdim=True)
    per_class = by_feature(counts)
    class_share = per_class / per_class.sum(0).clamp_min(1)
    expected = per_cell * class_share[:, feature_of_cell]
    statistic = 2 * by_feature(torch.xlogy(counts, counts / expected.clamp_min(1e-12))).sum(0)
    filled_cells = by_feature((per_cell > 0).float())[0]
    freedom = (filled_cells - 1).clamp_min(0) * ((per_class > 0).sum(0) - 1).clamp_min(0)
    deviations = (statistic - freedom) / (2 * freedom).sqrt().clamp_min(1e-12)
    return ((deviations - 0.5) / 2).clamp(0, 1)
