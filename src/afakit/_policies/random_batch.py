"""A random batch for each case."""

import torch
from torch import Tensor

from afakit._policies.one_batch import OneBatch


class RandomBatch(OneBatch):
    def scores(self, cases: int) -> Tensor:
        return torch.rand(cases, self.problem.n_groups)


POLICY = RandomBatch
