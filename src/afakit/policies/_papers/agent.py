"""What the reinforcement learners share: a budget of transitions, with checkpoints on the way."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import torch
from pydantic import Field, NonNegativeInt, PositiveInt
from torch import Tensor

from afakit._core.environment import View
from afakit._core.problem import Goal, Problem, Rows
from afakit._core.surrogate import Surrogate
from afakit._core.tasks import Classification, entropy
from afakit._predictors.network import (
    VALIDATION_COPIES,
    WEIGHT_DECAY,
    MaskedNetwork,
    NetworkSettings,
)
from afakit._training import randomness
from afakit._training.optimiser import BestCheckpoint, Optimizer
from afakit._training.randomness import random_subsets
from afakit.policies._base import Policy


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


Columns = TypeVar("Columns", bound=tuple[Any, ...])  # a named tuple of tensors of one length


class AgentSettings(AgentPredictorSettings):
    # The training budget, in purchases and stops.
    transitions: NonNegativeInt = 200_000
    # Measures each outcome against the loss that the same case had before the action. The best
    # policy is the same, but the noise of the label mostly cancels. Neither paper does this.
    loss_baseline: bool = False
    # Checkpoints that are scored on validation rows. The best is kept.
    checks: PositiveInt = 10
    # The most validation rows that a checkpoint is scored on.
    validation_rows: PositiveInt = 3000


class Iteration(NamedTuple):
    """One batch of episodes that was played and learned from."""

    asked: Tensor  # (transitions, groups) what was in hand before each action
    mean_return: float


class Check(NamedTuple):
    """How a checkpoint does on validation rows."""

    validation_return: float  # eq. 1, which is comparable between methods
    objective: float  # what this agent's training maximises, which chooses among its checkpoints


class Agent(Policy):
    """A policy that is trained for one alpha, by playing episodes."""

    honours = ("shared_costs", "requires")  # it buys one group in each round
    needs_surrogate = False
    trains_per_alpha = True
    settings: AgentSettings

    def __init__(
        self, problem: Problem, goal: Goal, surrogate: Surrogate | None = None, settings: Any = None
    ) -> None:
        super().__init__(problem, goal, surrogate, settings)
        self.predictor: AgentPredictor | None = None
        if self.settings.network_steps:
            self.predictor = AgentPredictor(problem, goal, self.settings).eval()

    def describe(self) -> dict[str, str]:
        return {"predictor": "network" if self.predictor is None else "pretrained network"}

    @property
    def starts_greedy(self) -> bool:
        return False

    @property
    def advice_size(self) -> int:
        return 0 if self.predictor is None else summary_size(self.problem)

    def advice(self, view: View) -> Advice:
        if self.predictor is not None:
            return self.predictor.advise(view)
        cases = len(view.values)
        return Advice(torch.zeros(cases, self.problem.task.n_outputs), torch.zeros(cases, 0))

    def predicted(self, corrected: Tensor, values: Tensor, known: Tensor) -> Tensor:
        """The agent's prediction, from the outputs of its own head or of the network alone."""
        outputs = corrected
        if self.predictor is not None and not self.settings.head_corrects:
            outputs = self.predictor(values, known)
        return self.problem.task.from_outputs(outputs, values, known)

    def pretrain_predictor(self, train: Rows, valid: Rows) -> None:
        if self.predictor is not None:
            self.predictor.pretrain(train, valid)

    def check(self, valid: Rows) -> Check:
        validation_return = self.validation_return(valid)
        return Check(validation_return, objective=validation_return)

    def train_by_playing(
        self, iterate: Callable[[int], Iteration], train: Rows, valid: Rows
    ) -> None:
        """Iterate until the budget of transitions is played, and keep the best checkpoint.

        ``iterate`` is given the number played so far. Evenly spaced checkpoints are scored on
        ``valid``.
        """
        settings = self.settings
        follower = None if self.predictor is None else Follower(self.predictor, train)
        best = BestCheckpoint(self)
        check = self.check(valid)
        self.history.append({"transitions": 0, "validation_return": check.validation_return})
        # From scratch, the untrained agent buys in column order, which is not its method.
        if self.starts_greedy or not settings.transitions:
            best.offer(-check.objective)

        played = 0
        checks_done = 0
        while played < settings.transitions:
            iteration = iterate(played)
            played += len(iteration.asked)
            if follower is not None:
                follower.follow(iteration.asked, played / settings.transitions)
            self.history.append({"transitions": played, "training_return": iteration.mean_return})
            checks_due = played * settings.checks // settings.transitions
            if checks_due > checks_done:
                checks_done = checks_due
                check = self.check(valid)
                self.history[-1]["validation_return"] = check.validation_return
                best.offer(-check.objective)
        best.restore()


def minibatches(count: int, size: int) -> Sequence[Tensor]:
    """The numbers below ``count``, shuffled, in nearly equal batches of at most ``size``."""
    return randomness.randperm(count).tensor_split(math.ceil(count / size))


def concatenated(parts: Sequence[Columns]) -> Columns:
    """The rows of all the parts, one after another."""
    return type(parts[0])(*map(torch.cat, zip(*parts, strict=True)))


def rows_of(columns: Columns, rows: Tensor) -> Columns:
    return type(columns)(*(column[rows] for column in columns))


def untrained_logits(problem: Problem, max_budget: float) -> tuple[Tensor, float]:
    """The (groups,) logits of the purchases, and the logit of stopping, for a random agent.

    It stops part of the way, and in time order takes short strides.
    """
    typical_steps = max(problem.purchases(max_budget), 1.0)
    stride = min(typical_steps / problem.n_groups, 0.5) if problem.time_order else 0.0
    return -stride * torch.arange(problem.n_groups), -math.log(typical_steps)
