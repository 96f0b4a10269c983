"""PPO+Embed: model-free PPO that sees a pretrained partial VAE's encoding of what is known."""

import torch

from afakit._core.environment import View
from afakit._core.surrogate import Belief
from afakit.policies._base import register
from afakit.policies._papers.ppo import PPO
from afakit.policies._papers.ppo_networks import Inputs, InputSizes
from afakit.surrogates._partial_vae import PartialVAE


@register
class PPOWithEmbedding(PPO):
    name = "ppo_embed"
    label = "PPO+Embed"
    needs_surrogate = True
    fixed_surrogate = PartialVAE

    def input_sizes(self) -> InputSizes:
        """One token: the mean and the log-scale of q(z | x_o)."""
        token_size = 2 * self.surrogate.settings.latent
        return super().input_sizes()._replace(tokens=1, token_size=token_size)

    def inputs(self, belief: Belief, view: View) -> Inputs:
        assert isinstance(self.surrogate, PartialVAE)
        embedding = torch.cat(self.surrogate.posterior(belief), dim=1)
        return super().inputs(belief, view)._replace(tokens=embedding[:, None])
