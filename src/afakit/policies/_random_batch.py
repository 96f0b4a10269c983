"""A random batch for each case."""

from torch import Tensor

from afakit._core import randomness
from afakit.policies._base import register
from afakit.policies._one_batch import OneBatch


@register
class RandomBatch(OneBatch):
    name = "random_batch"
    label = "Random batch"

    def scores(self, cases: int) -> Tensor:
        return randomness.rand(cases, self.problem.n_groups)
