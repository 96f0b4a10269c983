"""What the reinforcement learners share: a budget of transitions, and help for their predictor.

An agent's episodes show it few rows: 400,000 transitions on MNIST are about 20,000 images. A
predictor that learns from them alone stays too unsure for the agent to learn when to stop. So a
network of its own can be pretrained on random subsets. It then follows the agent's subsets, laid
over fresh rows. The agent's prediction head corrects that network, and the agent
sees how sure it is.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import torch
from pydantic import Field, NonNegativeInt, PositiveInt
from torch import Tensor

from afakit._core.environment import View
from afakit._core.problem import Goal, Problem, Rows
from afakit._core.surrogate import Belief, Surrogate
from afakit._core.tasks import Classification, entropy
from afakit._predictors.network import (
    WEIGHT_DECAY,
    MaskedNetwork,
    NetworkSettings,
)
from afakit._predictors.sampler import VALIDATION_COPIES, Sampler, laid_over, uniform_sizes
from afakit._training import randomness
from afakit._training.optimiser import BestCheckpoint, Optimizer
from afakit.policies._base import Policy

Columns = TypeVar("Columns", bound=tuple[Any, ...])  # a named tuple of tensors of one length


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


class Follower:
    """Pretrains an agent's predictor, and then keeps it in step with the agent."""

    def __init__(self, predictor: MaskedNetwork, goal: Goal, train: Rows) -> None:
        problem = predictor.problem
        # Subsets are about as large as the budget buys, which may be many cheap groups.
        has_one_price = not problem.rules and len(set(problem.prices)) == 1
        most = problem.purchases(goal.max_budget) if has_one_price else math.inf
        self._sampler = Sampler(problem, train, random=uniform_sizes(problem, most))
        self._predictor = predictor
        self._steps_done = 0
        learning_rate = predictor.settings.network_learning_rate / 2
        self._optimizer = Optimizer(
            "the agent's predictor", predictor.parameters(), learning_rate, WEIGHT_DECAY
        )

    def pretrain(self, valid: Rows) -> None:
        checks = replace(self._sampler, rows=valid).draw(VALIDATION_COPIES)
        self._predictor.fit(self._sampler, checks)

    def follow(self, asked: Tensor, progress: float, settings: AgentPredictorSettings) -> None:
        """Take the steps that are due at this ``progress``, on the (states, groups) subsets."""
        predictor = self._predictor
        steps = int(min(progress, 1) * settings.following_steps) - self._steps_done
        self._steps_done += steps
        own = laid_over(self._sampler.rows, asked)
        sampler = replace(self._sampler, own=own, random_share=settings.random_share)
        self._optimizer.anneal(progress)
        predictor.train()
        for _ in range(steps):
            batch = predictor.noisy_inputs(sampler.draw(settings.network_batch))
            self._optimizer.step(predictor.loss(*batch))
        predictor.eval()


class AgentSettings(AgentPredictorSettings):
    # The training budget, in purchases and stops.
    transitions: NonNegativeInt = 200_000
    # Whether the agent may stop early. If not, every case spends the whole budget.
    stop_action: bool = True
    # Measures each outcome against the loss that the same case had before the action. The best
    # policy is the same, but the noise of the label mostly cancels. Neither paper does this.
    loss_baseline: bool = False
    # Checkpoints that are scored on validation rows. The best is kept.
    checks: PositiveInt = 10
    # The most validation rows that a checkpoint is scored on.
    validation_rows: PositiveInt = 3000
    # The agent reads every order that brought no value as a signal. It then learns whatever made
    # somebody leave that test out, so this is only sound where gaps arise in use as in training.
    marks_gaps: bool = False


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
        self.predictor: MaskedNetwork | None = None
        if self.settings.network_steps:
            self.predictor = MaskedNetwork(problem, self.settings).eval()

    def describe(self) -> dict[str, str]:
        return {"predictor": "network" if self.predictor is None else "pretrained network"}

    @property
    def stops_itself(self) -> bool:
        return self.settings.stop_action

    @property
    def starts_greedy(self) -> bool:
        return False

    @property
    def advice_size(self) -> int:
        return 0 if self.predictor is None else summary_size(self.problem)

    def seen(self, belief: Belief, view: View) -> View:
        """The view that its networks read. In the belief, an informative gap is a value."""
        if self.settings.marks_gaps or not self.problem.informative_gaps:
            return view
        return replace(view, values=belief.values, known=belief.known)

    @torch.no_grad()
    def advice(self, values: Tensor, known: Tensor) -> Advice:
        task = self.problem.task
        if self.predictor is None:
            return Advice(torch.zeros(len(values), task.n_outputs), torch.zeros(len(values), 0))
        outputs = self.predictor(values, known)
        if isinstance(task, Classification):
            probabilities = outputs.softmax(1)
            return Advice(outputs, torch.cat([probabilities, entropy(probabilities)[:, None]], 1))
        return Advice(outputs, outputs[:, : self.advice_size])

    def predicted(self, corrected: Tensor, values: Tensor, known: Tensor) -> Tensor:
        """The agent's prediction, from the outputs of its own head or of the network alone."""
        outputs = corrected
        if self.predictor is not None and not self.settings.head_corrects:
            outputs = self.predictor(values, known)
        return self.problem.task.from_outputs(outputs, values, known)

    def pretrain_predictor(self, train: Rows, valid: Rows) -> Follower | None:
        if self.predictor is None:
            return None
        follower = Follower(self.predictor, self.goal, train)
        follower.pretrain(valid)
        return follower

    def check(self, valid: Rows) -> Check:
        validation_return = self.validation_return(valid)
        return Check(validation_return, objective=validation_return)

    def train_by_playing(
        self, iterate: Callable[[int], Iteration], follower: Follower | None, valid: Rows
    ) -> None:
        """Iterate until the budget of transitions is played, and keep the best checkpoint.

        ``iterate`` is given the number played so far. Evenly spaced checkpoints are scored on
        ``valid``.
        """
        settings = self.settings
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
                follower.follow(iteration.asked, played / settings.transitions, settings)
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
