"""Greedy dynamic feature selection (Covert et al. 2023): a selector and a predictor network."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from afakit._core.environment import Environment, View
from afakit._core.evaluator import Decision, evaluate
from afakit._core.problem import Goal, Problem, Rows
from afakit._core.settings import Settings
from afakit._core.surrogate import Belief, Surrogate
from afakit._core.tasks import Classification
from afakit._predictors.base import Predictor
from afakit._predictors.sampler import PartialRows, Sampler
from afakit._training import layers, randomness
from afakit._training.optimiser import BestCheckpoint, Optimizer
from afakit._training.randomness import seeded
from afakit._training.subsets import random_subsets
from afakit.policies._base import Policy, budget_changes_purchases, register

FORBIDDEN = -1e6


class GDFSSettings(Settings):
    # The width of both hidden layers of both networks. The paper's is 512 on MNIST.
    width: PositiveInt = 128
    # The dropout after each hidden layer.
    dropout: float = Field(0.3, ge=0, lt=1)
    # Stages of the temperature, which falls geometrically from 1 to 0.1.
    stages: PositiveInt = 5
    # The most epochs of the pretraining, and of each stage.
    most_epochs: PositiveInt = 250
    # So many epochs without a better validation loss end a stage.
    patience: PositiveInt = 6
    # Rows per step of gradient descent.
    batch: PositiveInt = 128
    # At the start of each stage.
    learning_rate: PositiveFloat = 1e-3
    # Scales the selector's outputs against the Gumbel noise.
    logit_scale: PositiveFloat = 5.0


def _network(features: int, outputs: int, settings: GDFSSettings) -> nn.Sequential:
    return nn.Sequential(
        layers.Linear(2 * features, settings.width),
        nn.ReLU(),
        layers.Dropout(settings.dropout),
        layers.Linear(settings.width, settings.width),
        nn.ReLU(),
        layers.Dropout(settings.dropout),
        layers.Linear(settings.width, outputs),
    )


def _masked(values: Tensor, mask: Tensor) -> Tensor:
    return torch.cat([values * mask, mask], dim=1)


class _GDFSPredictor(Predictor):
    """Its mask may be soft, so that the selector gets a gradient."""

    def __init__(self, problem: Problem, settings: GDFSSettings) -> None:
        super().__init__(problem, settings)
        self.layers = _network(problem.n_features, problem.task.n_outputs, settings)

    def forward(self, values: Tensor, known: Tensor) -> Tensor:
        return self.layers(_masked(values, known.float()))

    def fit(self, train: Sampler, valid: PartialRows) -> None:
        def loss(batch: PartialRows) -> Tensor:
            return self.loss(batch.values, batch.known, batch.rows.y)

        _converge(self, lambda rows: loss(train.hide(rows)), train.rows, lambda: loss(valid))


def _converge(
    module: "GDFS | _GDFSPredictor",
    loss: Callable[[Rows], Tensor],
    train: Rows,
    validation_loss: Callable[[], Tensor],
) -> None:
    """Epochs until validation stalls. The rate drops to a fifth halfway through a stall."""
    settings = module.settings
    best = BestCheckpoint(module)
    stalled = 0
    optimizer = Optimizer("GDFS", module.parameters(), settings.learning_rate)
    for _ in range(settings.most_epochs):
        module.train()
        for cases in randomness.randperm(len(train)).split(settings.batch):
            optimizer.step(loss(train[cases]))
        module.eval()
        with torch.no_grad(), seeded(0):
            improved = best.offer(float(validation_loss()))
        stalled = 0 if improved else stalled + 1
        if stalled == settings.patience:
            break
        if stalled == math.ceil(settings.patience / 2):
            optimizer.learning_rate /= 5
    best.restore()


@register
class GDFS(Policy):
    """The selector knows nothing of prices. A budget only masks what it cannot afford."""

    name = "gdfs"
    label = "GDFS"
    honours = ("shared_costs", "requires")  # it buys one group in each round
    settings_type = GDFSSettings
    settings: GDFSSettings
    tasks = ("classification", "regression")
    needs_surrogate = False
    takes_stop_rule = True

    def __init__(
        self, problem: Problem, goal: Goal, surrogate: Surrogate | None = None, settings: Any = None
    ) -> None:
        super().__init__(problem, goal, surrogate, settings)
        self.selector = _network(problem.n_features, problem.n_groups, self.settings)
        self.predictor = _GDFSPredictor(problem, self.settings)

    @classmethod
    def default_settings(cls, problem: Problem, rows: int) -> dict[str, Any]:
        """On a large table, an epoch takes larger batches and there are fewer of them."""
        if rows <= 10_000:
            return {}
        return {"batch": 512, "most_epochs": max(2_500_000 // rows, 5), "patience": 3}

    def describe(self) -> dict[str, str]:
        return {"predictor": "network"}

    @property
    def plans_for_budget(self) -> bool:
        return budget_changes_purchases(self.problem)

    def decide(self, belief: Belief, view: View) -> Decision:
        task = self.problem.task
        inputs = _masked(belief.values, belief.known.float())
        prediction = self.predictor.predict(belief.values, belief.known)
        risk = task.risk(prediction, belief) if isinstance(task, Classification) else None
        return Decision(view.best(self.selector(inputs)), prediction, risk)

    # Training

    def fit(self, train: Rows, valid: Rows) -> None:
        groups = self.problem.n_groups
        sampler = Sampler(
            self.problem, train, random=lambda rows: random_subsets(len(rows), groups)
        )
        with seeded(0):
            checks = sampler.hide(valid)
        self.predictor.fit(sampler, checks)
        best = BestCheckpoint(self)
        for temperature in torch.logspace(0, -1, self.settings.stages).tolist():
            loss = partial(self._greedy_loss, temperature=temperature)
            _converge(self, loss, train, partial(loss, valid))
            best.offer(self._hard_loss(valid))
        best.restore()

    def _loss(self, rows: Rows, groups: Tensor) -> Tensor:
        """Per case, given (cases, groups) masks that may be soft."""
        values = rows.x.nan_to_num()
        mask = self.problem.per_feature(groups) * ~rows.x.isnan()
        outputs = self.predictor(values, mask)
        return self.problem.task.output_loss(outputs, rows.y, values, mask)

    def _greedy_loss(self, rows: Rows, temperature: float) -> Tensor:
        """The mean loss after each relaxed pick. The next step starts from the hard pick."""
        env = Environment(self.problem, rows.x, rows.free, self.goal.max_budget)
        losses: list[Tensor] = []
        while len(rows):
            view = env.view
            if losses and not view.available.any():
                break
            inputs = _masked(view.values, view.known.float())
            scores = self.settings.logit_scale * self.selector(inputs)
            scores = scores.masked_fill(~view.available, FORBIDDEN)
            gumbel = -randomness.exponential_like(scores).clamp_min(1e-20).log()
            # Validation leaves the noise out, so that it measures the networks alone.
            noisy_scores = scores + gumbel if self.training else scores
            soft_pick = (noisy_scores / temperature).softmax(1) * view.available
            losses.append(self._loss(rows, view.asked + soft_pick))
            going = env.step(view.best(scores.detach()))
            rows = rows[going]
        return torch.cat(losses).mean()

    def _hard_loss(self, valid: Rows) -> float:
        """The mean loss over the steps of the policy as it is deployed."""
        trace = evaluate(self, valid, self.goal.max_budget)
        reached = torch.arange(trace.spent.shape[1]) <= trace.rounds[:, None]
        cases, steps = reached.nonzero().T
        return float(self.problem.task.loss(trace.predictions[cases, steps], valid.y[cases]).mean())
