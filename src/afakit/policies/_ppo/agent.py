"""Model-free PPO (Schulman et al. 2017) with action masks, a stop action and a joint predictor.

This is the only PPO. GSMRL and the other variants override the methods under "Hooks".
"""

import math
from typing import Any, NamedTuple

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from afakit._core import randomness
from afakit._core.environment import Environment, View, one_group
from afakit._core.evaluator import Decision
from afakit._core.problem import Goal, Problem, Rows
from afakit._core.surrogate import Belief, Surrogate
from afakit._core.training import BestCheckpoint, Optimizer
from afakit.policies._base import Policy, register
from afakit.policies._ppo.actor_critic import ActorCritic, ActorCriticSettings, Inputs, Outputs


class PPOSettings(ActorCriticSettings):
    transitions: NonNegativeInt = 200_000  # the training budget
    episodes: PositiveInt = 256  # played to their end between updates
    epochs: PositiveInt = 3  # passes over those episodes
    minibatch: PositiveInt = 512
    learning_rate: PositiveFloat = 2e-3
    discount: float = Field(0.99, gt=0, le=1)
    gae_lambda: float = Field(0.95, ge=0, le=1)
    clip: PositiveFloat = 0.2
    entropy_bonus: NonNegativeFloat = 0.0
    actor_weight: PositiveFloat = 0.5  # of the actor's loss, in the encoder that all heads share
    warm_up: float = Field(
        0.15, ge=0, le=1
    )  # share of the budget for the critic and predictor only
    jitter: NonNegativeFloat = (
        0.0  # noise on training rows, against learning a small table by heart
    )
    stop_action: bool = True  # without it, every case spends the whole budget
    checks: PositiveInt = 10  # checkpoints scored on validation rows
    validation_rows: PositiveInt = 3000


class Experience(NamedTuple):
    """One row per transition."""

    action: Tensor
    log_probability: Tensor
    advantage: Tensor
    value_target: Tensor
    y: Tensor
    values: Tensor
    known: Tensor


class Step(NamedTuple):
    """One time step of the cases that are still buying."""

    reward: Tensor
    value: Tensor
    going: Tensor  # the positions of those that go on


def advantages(steps: list[Step], discount: float, gae_lambda: float) -> list[Tensor]:
    """Generalised advantage estimates, for episodes that all end within ``steps``."""
    estimates: list[Tensor] = []
    ahead = torch.zeros(0)
    for reward, value, going in reversed(steps):
        estimates.append((reward - value).index_add(0, going, discount * ahead))
        ahead = value + gae_lambda * estimates[-1]
    return estimates[::-1]


@register
class PPO(Policy):
    name = "ppo"
    label = "Model-free PPO"
    honours = ("shared_costs", "requires")  # it buys one group in each round
    reproduction_only = True
    settings_type = PPOSettings
    settings: PPOSettings
    needs_surrogate = False
    trains_per_alpha = True

    def __init__(
        self, problem: Problem, goal: Goal, surrogate: Surrogate | None = None, settings: Any = None
    ) -> None:
        super().__init__(problem, goal, surrogate, settings)
        self.network = ActorCritic(
            problem, self.settings, self.input_sizes(), self.settings.stop_action
        )

    @property
    def stops_itself(self) -> bool:
        return self.settings.stop_action

    def describe(self) -> dict[str, str]:
        return {"encoder": self.settings.encoder, "predictor": "network"}

    def decide(self, belief: Belief, view: View) -> Decision:
        outputs = self.network(self.inputs(belief, view))
        request = one_group(outputs.likeliest_action(), self.problem.n_groups)
        return Decision(request, self.prediction(belief, outputs))

    # Hooks

    def input_sizes(self) -> tuple[int, int, int]:
        return self.problem.n_features, 2 + self.problem.time_order, 1

    def inputs(self, belief: Belief, view: View) -> Inputs:
        problem, cases = self.problem, len(belief)
        # The second channel is 1 for a value, and -1 where asking brought none.
        channels = [view.values, 2.0 * view.known - problem.per_feature(view.asked).float()]
        if problem.time_order:
            channels.append(problem.per_feature(view.available).float())
        typical_steps = max(problem.purchases(self.goal.max_budget), 1.0)
        # Untrained, it stops at random part of the way, and in time order takes short strides.
        stride = min(typical_steps / problem.n_groups, 0.5) if problem.time_order else 0.0
        return Inputs(
            tokens=torch.stack(channels, dim=2),
            summary=(view.spent / max(self.goal.max_budget, 1e-9)).float()[:, None],
            available=view.available,
            group_logits=(-stride * torch.arange(problem.n_groups)).expand(cases, -1),
            stop_logit=torch.full((cases,), -math.log(typical_steps)),
            outputs=torch.zeros(cases, problem.task.n_outputs),
        )

    def prediction(self, belief: Belief, outputs: Outputs) -> Tensor:
        return self.problem.task.from_outputs(outputs.outputs, belief.values, belief.known)

    def training_loss(self, belief: Belief, outputs: Outputs, y: Tensor) -> Tensor:
        """What stopping now is charged."""
        return self.problem.task.loss(PPO.prediction(self, belief, outputs), y)

    def potentials(self, belief: Belief, y: Tensor) -> tuple[Tensor, Tensor]:
        """The shaping potential of this state, and of the end that stopping here leads to."""
        return torch.zeros(len(belief)), torch.zeros(len(belief))

    def training_cases(self, train: Rows) -> Rows:
        return train.draw(self.settings.episodes, self.settings.jitter)

    # Training

    def fit(self, train: Rows, valid: Rows) -> None:
        settings, best = self.settings, BestCheckpoint(self)
        valid = valid.at_most(settings.validation_rows)
        optimizer = Optimizer(
            type(self).__name__, self.network.parameters(), settings.learning_rate
        )
        best.offer(-self.validation_return(valid))
        self.history.append({"transitions": 0, "validation_return": -best.loss})
        seen = checks = 0
        while seen < settings.transitions:
            inputs, experience, mean_return = self.play(self.training_cases(train))
            optimizer.anneal(seen / settings.transitions)
            self._update(
                optimizer, inputs, experience, seen >= settings.warm_up * settings.transitions
            )
            seen += len(experience.action)
            self.history.append({"transitions": seen, "training_return": mean_return})
            if (due := seen * settings.checks // settings.transitions) > checks:
                checks, score = due, self.validation_return(valid)
                self.history[-1]["validation_return"] = score
                best.offer(-score)
        best.restore()

    @torch.no_grad()
    def play(self, rows: Rows) -> tuple[Inputs, Experience, float]:
        """Sample one episode per row (Algorithm 2). Also returns the mean unshaped return."""
        problem, discount = self.problem, self.settings.discount
        env = Environment(problem, rows.x, rows.free, self.goal.max_budget)
        belief, y, total = self.surrogate.start(len(rows)), rows.y, 0.0
        steps: list[Step] = []
        inputs, taken = [], []
        while len(y):
            view = env.view
            belief = belief.updated(view.values, view.known)
            potential, final_potential = self.potentials(belief, y)
            if steps:  # completes the last purchase's intermediate reward (eq. 3, A.1)
                steps[-1].reward.index_add_(0, steps[-1].going, discount * potential)
            inputs.append(self.inputs(belief, view))
            outputs = self.network(inputs[-1])
            action = randomness.multinomial(outputs.log_policy.exp(), 1)
            request = one_group(action[:, 0], problem.n_groups)
            stops = ~request.any(1)
            price = view.cost_of(request).float()
            reward = -self.goal.alpha * price - stops * self.training_loss(
                belief, outputs, y
            )  # eq. 2
            total += float(reward.sum())
            going = env.step(request)
            steps.append(Step(reward - potential + stops * final_potential, outputs.value, going))
            taken.append((action, outputs.log_policy.gather(1, action), y, view.values, view.known))
            belief, y = belief.select(going), y[going]

        advantage = torch.cat(advantages(steps, discount, self.settings.gae_lambda))
        target = advantage + torch.cat([step.value for step in steps])
        action, log_probability, *rest = map(torch.cat, zip(*taken, strict=True))
        experience = Experience(action, log_probability, advantage, target, *rest)
        return Inputs(*map(torch.cat, zip(*inputs, strict=True))), experience, total / len(rows)

    def _update(
        self, optimizer: Optimizer, inputs: Inputs, experience: Experience, train_actor: bool
    ) -> None:
        settings, count = self.settings, len(experience.action)
        centred = experience.advantage - experience.advantage.mean()
        experience = experience._replace(advantage=centred / (centred.std(correction=0) + 1e-8))
        for _ in range(settings.epochs):
            for rows in randomness.randperm(count).tensor_split(
                math.ceil(count / settings.minibatch)
            ):
                batch = Experience(*(part[rows] for part in experience))
                log_policy, value, outputs = self.network(Inputs(*(part[rows] for part in inputs)))
                loss = self.problem.task.output_loss(outputs, batch.y, batch.values, batch.known)
                loss = loss + 0.5 * (value - batch.value_target).square()
                if train_actor:
                    ratio = (log_policy.gather(1, batch.action) - batch.log_probability)[:, 0].exp()
                    clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
                    gain = torch.minimum(ratio * batch.advantage, clipped * batch.advantage)
                    if settings.entropy_bonus:
                        gain = gain - settings.entropy_bonus * (log_policy.exp() * log_policy).sum(
                            1
                        )
                    loss = loss - settings.actor_weight * gain
                optimizer.step(loss.mean())
