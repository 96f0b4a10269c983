"""The agent's network: one encoder, shared by the actor, the critic and the prediction model."""

from typing import Literal, NamedTuple

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from afakit._core.problem import Problem
from afakit._core.settings import Settings
from afakit._training import layers, randomness
from afakit._training.layers import mlp

HEADS = 4
INDUCING_POINTS = 16


class FlatEncoder(nn.Module):
    """All tokens side by side, through a perceptron: cheap on wide inputs."""

    def __init__(
        self, tokens: int, token_size: int, summary_size: int, width: int, depth: int, size: int
    ) -> None:
        super().__init__()
        self.tokens = layers.Linear(tokens * token_size, width)
        self.summary = layers.Linear(summary_size, width, bias=False)
        self.rest = nn.Sequential(nn.ReLU(), mlp([width] * depth + [size]))

    def forward(self, tokens: Tensor, summary: Tensor) -> Tensor:
        return self.rest(self.tokens(tokens.flatten(1)) + self.summary(summary))


class _AttentionBlock(nn.Module):
    """The multihead attention block of Lee et al. (2019), without layer normalisation."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = layers.Linear(width, width)
        self.key_and_value = layers.Linear(width, 2 * width)
        self.feed_forward = layers.Linear(width, width)

    def forward(self, queries: Tensor, members: Tensor) -> Tensor:
        # Learned queries are the same for every case, and come as a batch of one.
        cases = max(len(queries), len(members))

        def heads(part: Tensor) -> Tensor:
            return part.unflatten(2, (HEADS, -1)).transpose(1, 2).expand(cases, -1, -1, -1)

        query = self.query(queries)
        key, value = self.key_and_value(members).chunk(2, dim=2)
        attended = scaled_dot_product_attention(heads(query), heads(key), heads(value))
        mixed = query + attended.transpose(1, 2).flatten(2)
        return mixed + torch.relu(self.feed_forward(mixed))


class _InducedBlock(nn.Module):
    """Members talk through a few inducing points, at a cost linear in their number."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.points = nn.Parameter(randomness.randn(1, INDUCING_POINTS, width))
        self.gather = _AttentionBlock(width)
        self.scatter = _AttentionBlock(width)

    def forward(self, members: Tensor) -> Tensor:
        return self.scatter(members, self.gather(self.points, members))


class SetTransformer(nn.Module):
    """Induced attention blocks, then attention pooling with one seed."""

    def __init__(
        self, tokens: int, token_size: int, summary_size: int, width: int, depth: int, size: int
    ) -> None:
        super().__init__()
        if width % HEADS:
            raise ValueError(f"The set transformer's width must be a multiple of {HEADS}.")
        # One linear layer on (token, one-hot index, summary), split into its three terms.
        self.token = layers.Linear(token_size, width)
        self.index = nn.Parameter(0.5 * randomness.randn(tokens, width))
        self.summary = layers.Linear(summary_size, width, bias=False)
        self.blocks = nn.Sequential(*(_InducedBlock(width) for _ in range(depth)))
        self.seed = nn.Parameter(randomness.randn(1, 1, width))
        self.pool = _AttentionBlock(width)
        self.out = layers.Linear(width, size)

    def forward(self, tokens: Tensor, summary: Tensor) -> Tensor:
        members = torch.relu(self.token(tokens) + self.index + self.summary(summary)[:, None])
        pooled = self.pool(self.seed, self.blocks(members))[:, 0]
        return self.out(pooled)


ENCODERS = {"flat": FlatEncoder, "set_transformer": SetTransformer}


FORBIDDEN = -1e9  # finite, so that 0 * log 0 stays 0


class ActorCriticSettings(Settings):
    # What reads the features: attention over them as a set, or one perceptron, which is cheaper.
    encoder: Literal["set_transformer", "flat"] = "set_transformer"
    # The encoder's hidden width.
    encoder_width: PositiveInt = 64
    # Its attention blocks, or its hidden layers.
    encoder_depth: PositiveInt = 1
    # The size of its output.
    embedding: PositiveInt = 64
    # The hidden widths of the head that chooses an action.
    actor: tuple[PositiveInt, ...] = (64, 64)
    # The hidden widths of the head that estimates the return.
    critic: tuple[PositiveInt, ...] = (64, 64)
    # The hidden widths of the head that predicts the target.
    predictor: tuple[PositiveInt, ...] = (128, 128)
    # Adds to each group's logit a learned weighting of that group's own inputs. The paper's actor
    # has no such link, and must learn for every feature apart that its utility speaks for it.
    per_feature_actor: bool = False


class InputSizes(NamedTuple):
    tokens: int
    token_size: int
    summary_size: int


class Inputs(NamedTuple):
    tokens: Tensor  # (cases, tokens, size)
    summary: Tensor  # (cases, size)
    available: Tensor  # (cases, groups)
    log_utility: Tensor  # (cases, groups) against the best on offer; zero without a surrogate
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
        stop_action = self.log_policy.shape[1] - 1
        stops = self.log_policy[:, -1].exp() > 0.5
        purchase = self.log_policy[:, :-1].argmax(1)
        return purchase.masked_fill(stops, stop_action)


def stop_entropy(log_policy: Tensor) -> Tensor:
    """(cases,) the entropy of the choice between stopping and any purchase."""
    log_choices = torch.stack([log_policy[:, -1], log_policy[:, :-1].logsumexp(1)], dim=1)
    return -(log_choices.exp() * log_choices).sum(1)


class ActorCritic(nn.Module):
    def __init__(
        self, problem: Problem, settings: ActorCriticSettings, sizes: InputSizes, may_stop: bool
    ) -> None:
        super().__init__()
        self.may_stop = may_stop
        self.encoder = ENCODERS[settings.encoder](
            *sizes, settings.encoder_width, settings.encoder_depth, settings.embedding
        )
        width = settings.embedding + sizes.summary_size
        self.actor = mlp([width, *settings.actor, problem.n_groups + 1], zero_output=True)
        self.critic = mlp([width, *settings.critic, 1], zero_output=True)
        self.predictor = mlp([width, *settings.predictor, problem.task.n_outputs], zero_output=True)
        self.problem = problem
        self.weighting: nn.Module | None = None
        if settings.per_feature_actor:
            if sizes.tokens != problem.n_features:
                raise ValueError("per_feature_actor needs an agent that reads each feature.")
            self.weighting = mlp([width, sizes.token_size + 1], zero_output=True)

    def forward(self, inputs: Inputs) -> Outputs:
        embedding = self.encoder(inputs.tokens, inputs.summary)
        shared = torch.cat([embedding, inputs.summary], dim=1)
        return Outputs(
            log_policy=self._log_policy(shared, inputs),
            value=self.critic(shared)[:, 0],
            outputs=self.predictor(shared) + inputs.outputs,
        )

    def _own_logits(self, weights: Tensor, inputs: Inputs) -> Tensor:
        """(cases, groups) each group's mean token and log utility, by its case's weights."""
        per_feature = (inputs.tokens @ weights[:, :-1, None])[..., 0]
        sizes = self.problem.group_sums(torch.ones(1, self.problem.n_features))
        return self.problem.group_sums(per_feature) / sizes + weights[:, -1:] * inputs.log_utility

    def _log_policy(self, shared: Tensor, inputs: Inputs) -> Tensor:
        """Two choices in turn: whether to stop and, if not, which group to buy."""
        logits = self.actor(shared)
        group_logits = logits[:, :-1] + inputs.group_logits
        if self.weighting is not None:
            group_logits = group_logits + self._own_logits(self.weighting(shared), inputs)
        group_logits = group_logits.masked_fill(~inputs.available, FORBIDDEN)
        stop_logit = logits[:, -1] + inputs.stop_logit
        if not self.may_stop:
            stop_logit = torch.full_like(stop_logit, FORBIDDEN)
        must_stop = ~inputs.available.any(1)
        stop_logit = stop_logit.masked_fill(must_stop, -FORBIDDEN)[:, None]
        log_buy = group_logits.log_softmax(1) + nn.functional.logsigmoid(-stop_logit)
        log_stop = nn.functional.logsigmoid(stop_logit)
        return torch.cat([log_buy, log_stop], dim=1)
