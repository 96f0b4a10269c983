"""Sums by index that come out the same every time."""

from torch import Tensor


def add_at(totals: Tensor, axis: int, index: Tensor, values: Tensor) -> Tensor:
    """`Tensor.index_add_`, for an ``index`` with repeats. On a GPU that adds in any order."""
    if not totals.is_cuda:
        return totals.index_add_(axis, index, values)
    totals.movedim(axis, 0).index_put_((index,), values.movedim(axis, 0), accumulate=True)
    return totals
