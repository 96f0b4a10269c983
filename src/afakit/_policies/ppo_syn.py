"""PPO+Syn: model-free PPO on equal shares of real rows and rows that a surrogate makes up."""

import torch

from afakit._policies.ppo import PPO
from afakit._problem import Rows


class PPOWithSyntheticRows(PPO):
    needs_surrogate = True

    @torch.no_grad()
    def training_cases(self, train: Rows) -> Rows:
        real = super().training_cases(train)
        half = len(real) // 2
        if not half:
            return real
        made = self.surrogate.synthesise(half)
        return Rows(
            torch.cat([made.x, real.x[half:]]), torch.cat([made.y, real.y[half:]]), real.free
        )


POLICY = PPOWithSyntheticRows
