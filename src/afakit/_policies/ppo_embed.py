"""PPO+Embed: model-free PPO that sees a pretrained partial VAE's encoding of what is known."""

import torch

from afakit._env import View
from afakit._policies.actor_critic import Inputs
from afakit._policies.ppo import PPO
from afakit._surrogates.base import Belief
from afakit._surrogates.partial_vae import PartialVAE


class PPOWithEmbedding(PPO):
    needs_surrogate = True
    fixed_surrogate = "partial_vae"

    def input_sizes(self) -> tuple[int, int, int]:
        return 1, 2 * self.surrogate.settings.latent, 1

    def inputs(self, belief: Belief, view: View) -> Inputs:
        assert isinstance(self.surrogate, PartialVAE)
        embedding = torch.cat(self.surrogate.posterior(belief), dim=1)
        return super().inputs(belief, view)._replace(tokens=embedding[:, None])


POLICY = PPOWithEmbedding
