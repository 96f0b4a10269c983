"""The help that every reinforcement learner can get for its predictor.

An agent's episodes show it few rows: 400,000 transitions on MNIST are about 20,000 images. A
predictor that learns from them alone stays too unsure for the agent to learn when to stop. So a
network of its own is pretrained on random subsets, and then follows the agent's subsets, laid over
fresh rows. The agent's prediction head corrects that network, and the agent sees how sure it is.
"""

import math
from typing import NamedTuple

import torch
from pydantic import Field, NonNegativeInt
from torch import Tensor

from afakit._core import randomness
from afakit._core.environment import View
from afakit._core.problem import Goal, Problem, Rows
from afakit._core.randomness import random_subsets
from afakit._core.tasks import Classification, entropy
from afakit._core.training import Optimizer
from afakit._predictors.masked_network import (
    VALIDATION_COPIES,
    WEIGHT_DECAY,
    MaskedNetwork,
    NetworkSettings,
)


class AgentPredictorSettings(NetworkSettings):
    # Steps that pretrain a predictor network on random subsets. With 0 there is no such network,
    # and the agent's prediction head works alone, as in the papers.
    network_steps: NonNegativeInt = 1000
    # Further steps on the agent's own subsets, spread evenly over its training.
    following_steps: NonNegativeInt = 1000
    # The share of those steps' rows that still show a random subset.
    random_share: float = Field(0.15, ge=0, le=1)
    # Whether the agent's prediction head corrects the network. It learns a small table by heart.
    head_corrects: bool = True
    # The dropout before the network's last layer.
    network_dropout: float = Field(0.0, ge=0, lt=1)


class Advice(NamedTuple):
    """What the network tells the agent about a batch of cases."""

    outputs: Tensor  # (cases, outputs), which the agent's prediction head corrects
    summary: Tensor  # (cases, size), which the agent reads


def summary_size(problem: Problem) -> int:
    """Class probabilities and their entropy, a numeric prediction, or nothing."""
    task = problem.task
    if isinstance(task, Classification):
        return task.n_outputs + 1
    return 1 if task.supervised else 0


class AgentPredictor(MaskedNetwork):
    settings: AgentPredictorSettings

    def __init__(self, problem: Problem, goal: Goal, settings: AgentPredictorSettings) -> None:
        super().__init__(problem, settings)
        self._largest_subset = math.ceil(min(problem.purchases(goal.max_budget), problem.n_groups))
        if problem.rules or len(set(problem.prices)) > 1:  # a budget may buy many cheap groups
            self._largest_subset = problem.n_groups

    @torch.no_grad()
    def advise(self, view: View) -> Advice:
        task = self.problem.task
        outputs = self(view.values, view.known)
        if isinstance(task, Classification):
            probabilities = outputs.softmax(1)
            return Advice(outputs, torch.cat([probabilities, entropy(probabilities)[:, None]], 1))
        return Advice(outputs, outputs[:, : summary_size(self.problem)])

    def any_subsets(self, rows: Rows) -> Tensor:
        """(cases, groups) about as large as the budget buys, on top of what is free."""
        groups = random_subsets(len(rows), self.problem.n_groups, self._largest_subset)
        groups |= self.problem.is_free
        return groups if rows.free is None else groups | rows.free

    def pretrain(self, train: Rows, valid: Rows) -> None:
        def partial_copies(rows: Rows, count: int) -> tuple[Rows, Tensor]:
            copies = rows.draw(count)
            return copies, self.any_subsets(copies)

        checks = partial_copies(valid, VALIDATION_COPIES)
        self.fit(lambda count: partial_copies(train, count), checks)


class Follower:
    """Keeps a pretrained predictor in step with the agent that is being trained."""

    def __init__(self, predictor: AgentPredictor, train: Rows) -> None:
        self._predictor = predictor
        self._train = train
        self._steps_done = 0
        learning_rate = predictor.settings.network_learning_rate / 2
        self._optimizer = Optimizer(
            "the agent's predictor", predictor.parameters(), learning_rate, WEIGHT_DECAY
        )

    def follow(self, asked: Tensor, progress: float) -> None:
        """Take the steps that are due at this ``progress``, on the (states, groups) subsets."""
        predictor = self._predictor
        settings = predictor.settings
        steps = int(min(progress, 1) * settings.following_steps) - self._steps_done
        self._steps_done += steps

        def partial_copies(count: int) -> tuple[Rows, Tensor]:
            rows = self._train.draw(count)
            groups = asked[randomness.randint(len(asked), (count,))]
            others = (randomness.rand(count) < settings.random_share).nonzero()[:, 0]
            groups[others] = predictor.any_subsets(rows[others])
            return rows, groups

        self._optimizer.anneal(progress)
        predictor.train()
        for _ in range(steps):
            batch = predictor.noisy_inputs(*partial_copies(settings.network_batch))
            self._optimizer.step(predictor.loss(*batch))
        predictor.eval()
