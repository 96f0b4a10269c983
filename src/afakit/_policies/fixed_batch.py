"""The best fixed batch: the head of the static order, asked for at once."""

from torch import Tensor

from afakit._policies.one_batch import OneBatch
from afakit._policies.static import StaticOrder


class FixedBatch(OneBatch, StaticOrder):
    def scores(self, cases: int) -> Tensor:
        return self.priority.expand(cases, -1)


POLICY = FixedBatch
