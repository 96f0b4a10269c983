"""PPO+Syn: model-free PPO on equal shares of real rows and rows that a surrogate makes up."""

import torch

from afakit._core.problem import Rows
from afakit.policies._base import register
from afakit.policies._papers.ppo import PPO


@register
class PPOWithSyntheticRows(PPO):
    name = "ppo_syn"
    label = "PPO+Syn"
    needs_surrogate = True

    @torch.no_grad()
    def training_cases(self, train: Rows) -> Rows:
        real = super().training_cases(train)
        half = len(real) // 2
        if not half:
            return real
        synthetic = self.surrogate.synthesise(half)
        x = torch.cat([synthetic.x, real.x[half:]])
        y = torch.cat([synthetic.y, real.y[half:]])
        return Rows(x, y, real.free)
