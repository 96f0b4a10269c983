"""The best fixed batch: the head of the static order, asked for at once."""

from torch import Tensor

from afakit.policies._base import register
from afakit.policies._one_batch import OneBatch
from afakit.policies._static import StaticOrder


@register
class FixedBatch(OneBatch, StaticOrder):
    name = "fixed_batch"
    label = "Best fixed batch"

    def scores(self, cases: int) -> Tensor:
        return self.priority.expand(cases, -1)
