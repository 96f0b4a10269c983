"""The agent's network: one encoder, shared by the actor, the critic and the prediction model."""

from typing import Literal, NamedTuple

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from afakit._core.networks import mlp
from afakit._core.problem import Problem
from afakit._core.settings import Settings
from afakit.policies._ppo.encoders import ENCODERS

FORBIDDEN = -1e9  # finite, so that 0 * log 0 stays 0


class ActorCriticSettings(Settings):
    encoder: Literal["set_transformer", "flat"] = "set_transformer"
    encoder_width: PositiveInt = 64
    encoder_depth: PositiveInt = 1
    embedding: PositiveInt = 64
    actor: tuple[PositiveInt, ...] = (64, 64)  # hidden widths
    critic: tuple[PositiveInt, ...] = (64, 64)
    predictor: tuple[PositiveInt, ...] = (128, 128)


class Inputs(NamedTuple):
    tokens: Tensor  # (cases, tokens, size)
    summary: Tensor  # (cases, size)
    available: Tensor  # (cases, groups)
    # The heads start at zero and are added to these, which so define the untrained agent.
    group_logits: Tensor  # (cases, groups)
    stop_logit: Tensor  # (cases,)
    outputs: Tensor  # (cases, outputs)


class Outputs(NamedTuple):
    log_policy: Tensor  # (cases, groups + 1); the last action stops
    value: Tensor  # (cases,)
    outputs: Tensor  # (cases, outputs) of the prediction model

    def likeliest_action(self) -> Tensor:
        """Stop if that is likelier than all purchases together; else the likeliest purchase."""
        best = self.log_policy[:, :-1].argmax(1)
        return best.masked_fill(self.log_policy[:, -1].exp() > 0.5, self.log_policy.shape[1] - 1)


class ActorCritic(nn.Module):
    def __init__(
        self,
        problem: Problem,
        settings: ActorCriticSettings,
        sizes: tuple[int, int, int],
        may_stop: bool,
    ) -> None:
        """``sizes`` are the number of tokens, the size of one, and the size of the summary."""
        super().__init__()
        self.may_stop = may_stop
        self.encoder = ENCODERS[settings.encoder](
            *sizes, settings.encoder_width, settings.encoder_depth, settings.embedding
        )
        width = settings.embedding + sizes[2]
        self.actor = mlp([width, *settings.actor, problem.n_groups + 1], zero_output=True)
        self.critic = mlp([width, *settings.critic, 1], zero_output=True)
        self.predictor = mlp([width, *settings.predictor, problem.task.n_outputs], zero_output=True)

    def forward(self, inputs: Inputs) -> Outputs:
        shared = torch.cat([self.encoder(inputs.tokens, inputs.summary), inputs.summary], dim=1)
        logits = self.actor(shared)
        groups = (logits[:, :-1] + inputs.group_logits).masked_fill(~inputs.available, FORBIDDEN)
        stop = logits[:, -1] + inputs.stop_logit
        if not self.may_stop:
            stop = torch.full_like(stop, FORBIDDEN)
        stop = stop.masked_fill(~inputs.available.any(1), -FORBIDDEN)[:, None]
        log_sigmoid = nn.functional.logsigmoid
        log_policy = torch.cat(
            [groups.log_softmax(1) + log_sigmoid(-stop), log_sigmoid(stop)], dim=1
        )
        return Outputs(
            log_policy, self.critic(shared)[:, 0], self.predictor(shared) + inputs.outputs
        )
