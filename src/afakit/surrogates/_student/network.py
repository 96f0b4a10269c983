"""The student's network: from a partial row to a prediction, and to each purchase's gain.

A group's gain is by how much it would lower the loss now. Its joint gain is the same beside a
random share of the other groups, and is higher where features only tell together. Its guidance is
by how much its result would raise the value of the best next purchase.
"""

import copy
import math
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor, nn

from afakit._core.budgeting import value_for_money
from afakit._core.environment import ROUNDING, Environment, View
from afakit._core.problem import Problem
from afakit._core.tasks import TINY, Classification, entropy
from afakit._training import randomness
from afakit._training.layers import Linear

STRAIGHT = 0.7  # the scale of a value itself, beside its ramps
LEAST_DOUBT = 0.02
FIRST_LOG_SHARE = -3.0
PARTNERS = 4
LOOKAHEAD = 0.8  # how much it counts that a group tells more beside others than alone


class Gains(NamedTuple):
    """(cases, groups) by how much buying each group is expected to lower the loss."""

    now: Tensor
    jointly: Tensor  # beside a random share of the other groups, which is its Shapley value

    @property
    def synergy(self) -> Tensor:
        return LOOKAHEAD * (self.jointly - self.now).clamp_min(0)

    def _partners(self, view: View) -> tuple[Tensor, Tensor]:
        """What a group needs beside it is taken to be the others with the highest joint gains.

        They are (cases, partners) numbers, with (cases, partners, groups) weights of at most 1.
        """
        groups, may_come = self.now.shape[1], view.obtainable | view.asked
        most, partners = (self.jointly * may_come).topk(min(PARTNERS, groups), dim=1)
        weights = most[..., None] * (partners[..., None] != torch.arange(groups))
        return partners, weights / weights.amax(1, keepdim=True).clamp_min(TINY)

    def worth(self, view: View) -> Tensor:
        """A synergy counts if the money covers a partner too, and less if that costs more."""
        partners, weights = self._partners(view)
        own, theirs = view.price[:, None], (view.price * ~view.asked).gather(1, partners)[..., None]
        is_covered = own + theirs <= view.remaining[:, None, None] + ROUNDING
        share = ((2 * own + TINY) / (own + theirs + TINY)).clamp_max(1).float()
        return self.now + self.synergy * (weights * share * is_covered).amax(1)

    def worth_in(self, plan: Tensor, view: View) -> Tensor:
        """In a plan a partner is certain, where a joint gain has it about half of the time."""
        partners, weights = self._partners(view)
        return self.now + 2 * self.synergy * (
            weights * (plan | view.asked).gather(1, partners)[..., None]
        ).amax(1)


def plans_in_batches(problem: Problem) -> bool:
    """Whether groups are chosen before the results of other chosen ones are in."""
    return problem.time_order or problem.max_rounds is not None


class Network(nn.Module):
    features: Tensor  # (features read,) their numbers in the problem
    # (features read, ramps). A ramp rises from -height to +height between two of a feature's
    # knots, as in Gorishniy et al. (2022). The first is constant, and says that there is a value.
    # The second has no ends, so it is the value itself.
    slope: Tensor
    offset: Tensor
    height: Tensor
    # (groups,) the best order for all cases alike, and what each group gains at its place in it.
    priority: Tensor
    told: Tensor  # (2, groups) as in `Gains`. What it owes to those before it counts as joint

    def __init__(self, problem: Problem, features: int, ramps: int, width: int, depth: int) -> None:
        super().__init__()
        self.problem = problem
        self.register_buffer("features", torch.arange(features))
        for name in ("slope", "offset", "height"):
            self.register_buffer(name, torch.zeros(features, ramps))
        self.register_buffer("priority", torch.zeros(problem.n_groups))
        self.register_buffer("told", torch.zeros(2, problem.n_groups))
        self.first = Linear(features * ramps, width)
        self.pending = Linear(features, width, bias=False) if plans_in_batches(problem) else None
        self.hidden = nn.ModuleList(Linear(width, width) for _ in range(depth - 1))
        self.judge = Linear(width, width)
        self.outputs = Linear(width, problem.task.n_outputs)
        self.logarithms = Linear(width, 2 * problem.n_groups + 1)
        # By what share knowing each group would raise the value of the best other purchase.
        self.guidance = Linear(width, problem.n_groups)
        with torch.no_grad():
            self.first.weight.uniform_(-0.15, 0.15, generator=randomness.generator())
            self.first.bias.uniform_(-0.3, 0.3, generator=randomness.generator())
            for part in nn.ModuleList([self.outputs, self.logarithms, self.guidance]).parameters():
                part.zero_()
            self.logarithms.bias[:-1] = FIRST_LOG_SHARE

    def place_ramps(self, features: Tensor, knots: Tensor, scales: Tensor) -> None:
        """``knots`` is (features read, ramps - 1), rising. A feature may repeat its last."""
        knots = torch.cat([knots[:, :1], knots], dim=1)
        starts = knots.roll(1, dims=1)
        rises = knots > starts
        self.features = features
        self.height = rises / rises.sum(1, keepdim=True).clamp_min(1).sqrt()
        self.slope = 2 * self.height / (knots - starts).clamp_min(1e-5)
        self.offset = -starts * self.slope - self.height
        self.offset[:, 0] = self.height[:, 0] = 0.5
        self.slope[:, 1], self.offset[:, 1], self.height[:, 1] = STRAIGHT, 0, math.inf
        for part in (self.slope, self.offset, self.height):
            part.mul_(scales[:, None])

    @cached_property
    def precise(self) -> "Network":
        """Once it is trained. In single precision, rounding would depend on the batch."""
        return copy.deepcopy(self).double()

    @property
    def matrices(self) -> list[Tensor]:
        """The weights of all layers that feed another."""
        layers = nn.ModuleList([self.first, self.hidden, self.judge])
        return [part for part in layers.parameters() if part.ndim == 2]

    @property
    def groups(self) -> Tensor:
        """(features read,) the group of each."""
        return self.problem.per_feature(torch.arange(self.problem.n_groups))[self.features]

    def code(self, values: Tensor, known: Tensor) -> Tensor:
        """(cases, features read, ramps), from the values and the mask of those features."""
        ramps = torch.addcmul(self.offset, values[..., None], self.slope)
        return ramps.clamp_(-self.height, self.height).mul_(known[..., None])

    def top(self, first: Tensor) -> Tensor:
        """The last hidden layer, from the first one's sums.

        Those grow with every purchase. Normalised, one value can say as much as it should.
        """
        hidden = nn.functional.silu(nn.functional.layer_norm(first, first.shape[-1:]))
        for layer in self.hidden:
            hidden = hidden + nn.functional.silu(layer(hidden))
        return hidden

    def estimates(self, top: Tensor) -> Tensor:
        """Logarithms: of both gains of each group as shares of the doubt, and of a variance."""
        return self.logarithms(top + nn.functional.silu(self.judge(top)))

    def with_pending(self, first: Tensor, pending: Tensor) -> Tensor:
        """The first layer's sums, with (cases, groups) that are chosen and have no result yet."""
        assert self.pending is not None
        return first + self.pending(pending[:, self.groups].float())

    def doubt(self, outputs: Tensor, estimates: Tensor) -> Tensor:
        """(cases, 1) the entropy of the class, or the variance of the target."""
        if isinstance(self.problem.task, Classification):
            return entropy(outputs.softmax(1))[:, None] + LEAST_DOUBT
        return estimates[:, -1:].exp()

    def gains(self, top: Tensor) -> Gains:
        estimates = self.estimates(top)
        is_read = torch.zeros(self.problem.n_groups).index_fill_(0, self.groups, 1)
        scale = self.doubt(self.outputs(top), estimates) * is_read
        return Gains(*(half.clamp_max(0).exp() * scale for half in estimates[:, :-1].chunk(2, 1)))

    @torch.no_grad()
    def fit_order(self, code: Tensor, weight: Tensor, purchases: int) -> None:
        """Forward selection, by the mean gain for the price over whole rows with this `code`."""
        problem = replace(self.problem, time_order=False)
        any_row, groups = torch.zeros(1, problem.n_features), self.groups
        placed, alone = problem.is_free.clone(), torch.zeros(())
        for place in range(purchases + 1):
            gains = self.gains(self.top(self.first((code * placed[groups, None]).flatten(1))))
            mean = Gains(*(weight[None] @ part / weight.sum() * ~placed for part in gains))
            view = Environment(problem, any_row, placed).view
            value = value_for_money(view, mean.worth(view))
            alone = alone if place else mean.now
            # What is never placed keeps its rank from the last step.
            rank = value[0].argsort(descending=True, stable=True).argsort() + 1
            best = view.best(value)[0]
            self.priority = self.priority.where(placed, -(place + rank * ~best).float())
            self.told = self.told.where(
                placed, torch.cat([alone.minimum(mean.now), mean.now.maximum(mean.jointly)])
            )
            placed |= best
