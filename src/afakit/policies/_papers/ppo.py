"""Model-free PPO (Schulman et al. 2017) with action masks, a stop action and a joint predictor.

This is the only PPO. GSMRL and the other variants override the methods under "Hooks".
"""

from typing import Any, NamedTuple

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from afakit._core.environment import Environment, View, one_group, without_failed_orders
from afakit._core.evaluator import Decision
from afakit._core.problem import Goal, Problem, Rows
from afakit._core.surrogate import Belief, Surrogate
from afakit._training import randomness
from afakit._training.optimiser import Optimizer
from afakit.policies._base import register
from afakit.policies._papers.agent import (
    Agent,
    AgentSettings,
    Iteration,
    concatenated,
    minibatches,
    rows_of,
    untrained_logits,
)
from afakit.policies._papers.ppo_networks import (
    ActorCritic,
    ActorCriticSettings,
    Inputs,
    InputSizes,
    Outputs,
    stop_entropy,
)


class PPOSettings(ActorCriticSettings, AgentSettings):
    # Episodes that are played to their end between updates. From scratch, many small updates
    # learn far more than a few large ones.
    episodes: PositiveInt = 48
    # Passes over those episodes.
    epochs: PositiveInt = 2
    # Transitions per step of gradient descent.
    minibatch: PositiveInt = 256
    # At the first step. It then falls along a cosine.
    learning_rate: PositiveFloat = 2e-3
    # The discount per step, gamma.
    discount: float = Field(0.99, gt=0, le=1)
    # The lambda of generalised advantage estimation. 1 takes whole returns.
    gae_lambda: float = Field(0.95, ge=0, le=1)
    # How far from 1 an update gains by moving an action's probability ratio.
    clip: PositiveFloat = 0.2
    # The weight of the policy's entropy, which keeps it exploring.
    entropy_bonus: NonNegativeFloat = 0.0
    # The weight of the actor's loss, in the encoder that all heads share.
    actor_weight: PositiveFloat = 0.5
    # The share of the budget that trains only the critic and the predictor.
    warm_up: float = Field(0.01, ge=0, le=1)
    # The weight of the entropy of the choice whether to stop, which falls to zero over training.
    # An agent that early on learns never to stop, or to stop at once, seldom tries the other again.
    stop_entropy_bonus: NonNegativeFloat = 0.2


class _Taken(NamedTuple):
    """The part of `Experience` that is known as soon as an action is taken."""

    action: Tensor
    log_probability: Tensor
    y: Tensor
    values: Tensor
    known: Tensor
    asked: Tensor


class Experience(NamedTuple):
    """One row per transition."""

    action: Tensor
    log_probability: Tensor
    y: Tensor
    values: Tensor
    known: Tensor
    asked: Tensor
    advantage: Tensor
    value_target: Tensor


class Step(NamedTuple):
    """One time step of the cases that are still buying."""

    reward: Tensor
    value: Tensor
    going: Tensor  # the positions of those that go on


def advantages(steps: list[Step], discount: float, gae_lambda: float) -> list[Tensor]:
    """Generalised advantage estimates, for episodes that all end within ``steps``."""
    estimates = []
    next_return = torch.zeros(0)  # the lambda-return of each case that goes on
    for reward, value, going in reversed(steps):
        advantage = (reward - value).index_add(0, going, discount * next_return)
        estimates.append(advantage)
        next_return = value + gae_lambda * advantage
    return estimates[::-1]


@register
class PPO(Agent):
    name = "ppo"
    label = "Model-free PPO"
    reproduction_only = True
    settings_type = PPOSettings
    settings: PPOSettings

    def __init__(
        self, problem: Problem, goal: Goal, surrogate: Surrogate | None = None, settings: Any = None
    ) -> None:
        super().__init__(problem, goal, surrogate, settings)
        sizes = self.input_sizes()
        self.network = ActorCritic(problem, self.settings, sizes, self.settings.stop_action)

    def describe(self) -> dict[str, str]:
        return super().describe() | {"encoder": self.settings.encoder}

    def decide(self, belief: Belief, view: View) -> Decision:
        outputs = self.network(self.inputs(belief, view))
        request = one_group(outputs.likeliest_action(), self.problem.n_groups)
        # The prediction head shares the actor's inputs, which show what was spent and is on offer.
        plain = view if self.settings.marks_gaps else without_failed_orders(view)
        if plain is not view:
            outputs = self.network(self.inputs(belief, plain))
        return Decision(request, self.prediction(belief, outputs))

    # Hooks

    def input_sizes(self) -> InputSizes:
        token_size = 3 if self.problem.time_order else 2
        return InputSizes(self.problem.n_features, token_size, summary_size=1 + self.advice_size)

    def inputs(self, belief: Belief, view: View) -> Inputs:
        problem = self.problem
        cases = len(belief)
        seen = self.seen(belief, view)
        mask = seen.known.float()
        if self.settings.marks_gaps:  # -1 where asking brought no value
            mask = 2 * mask - problem.per_feature(view.asked).float()
        channels = [seen.values, mask]
        if problem.time_order:
            channels.append(problem.per_feature(view.available).float())
        share_spent = view.spent / max(self.goal.max_budget, 1e-9)
        group_logits, stop_logit = untrained_logits(problem, self.goal.max_budget)
        advice = self.advice(seen.values, seen.known)
        return Inputs(
            tokens=torch.stack(channels, dim=2),
            summary=torch.cat([share_spent.float()[:, None], advice.summary], dim=1),
            available=view.available,
            log_utility=torch.zeros(view.available.shape),
            group_logits=group_logits.expand(cases, -1),
            stop_logit=torch.full((cases,), stop_logit),
            outputs=advice.outputs,
        )

    def prediction(self, belief: Belief, outputs: Outputs) -> Tensor:
        return self.predicted(outputs.outputs, belief.values, belief.known)

    def training_loss(self, belief: Belief, own_loss: Tensor, y: Tensor) -> Tensor:
        """What stopping now is charged, given the loss of the agent's own prediction."""
        return own_loss

    def potentials(self, belief: Belief, y: Tensor) -> tuple[Tensor, Tensor]:
        """The shaping potential of this state, and of the end that stopping here leads to."""
        return torch.zeros(len(belief)), torch.zeros(len(belief))

    def training_cases(self, train: Rows) -> Rows:
        return train.draw(self.settings.episodes, self.settings.jitter)

    # Training

    def fit(self, train: Rows, valid: Rows) -> None:
        settings = self.settings
        valid = valid.at_most(settings.validation_rows)
        follower = self.pretrain_predictor(train, valid)
        name = type(self).__name__
        optimizer = Optimizer(name, self.network.parameters(), settings.learning_rate)

        def iterate(played: int) -> Iteration:
            progress = played / settings.transitions
            inputs, experience, mean_return = self.play(self.training_cases(train))
            optimizer.anneal(progress)
            self._update(optimizer, inputs, experience, progress)
            return Iteration(experience.asked, mean_return)

        self.train_by_playing(iterate, follower, valid)

    @torch.no_grad()
    def play(self, rows: Rows) -> tuple[Inputs, Experience, float]:
        """Sample one episode per row (Algorithm 2). Also returns the agent's own mean return."""
        discount = self.settings.discount
        env = Environment(self.problem, rows.x, rows.free, self.goal.max_budget)
        belief = self.surrogate.start(len(rows))
        y = rows.y
        total_reward = 0.0
        steps: list[Step] = []
        inputs: list[Inputs] = []
        taken: list[_Taken] = []
        critic_values: list[Tensor] = []
        while len(y):
            view = env.view
            belief = belief.seeing(view)
            potential, final_potential = self.potentials(belief, y)
            if steps:
                # This completes the last purchase's intermediate reward (eq. 3, A.1).
                steps[-1].reward.index_add_(0, steps[-1].going, discount * potential)

            inputs.append(self.inputs(belief, view))
            outputs = self.network(inputs[-1])
            action = randomness.multinomial(outputs.log_policy.exp(), 1)
            log_probability = outputs.log_policy.gather(1, action)
            taken.append(_Taken(action, log_probability, y, view.values, view.known, view.asked))

            request = one_group(action[:, 0], self.problem.n_groups)
            stops = ~request.any(1)
            charge = self.goal.alpha * view.cost_of(request).float()
            own_loss = self.problem.task.loss(PPO.prediction(self, belief, outputs), y)
            loss = self.training_loss(belief, own_loss, y)
            reward = -charge - stops * loss  # eq. 2
            total_reward -= float((charge + stops * own_loss).sum())
            shaped_reward = reward - potential + stops * final_potential

            going = env.step(request)
            critic_values.append(outputs.value)
            value = outputs.value - loss if self.settings.loss_baseline else outputs.value
            steps.append(Step(shaped_reward, value, going))
            belief = belief.select(going)
            y = y[going]

        advantage = torch.cat(advantages(steps, discount, self.settings.gae_lambda))
        value_target = advantage + torch.cat(critic_values)
        experience = Experience(*concatenated(taken), advantage, value_target)
        return concatenated(inputs), experience, total_reward / len(rows)

    def _update(
        self, optimizer: Optimizer, inputs: Inputs, experience: Experience, progress: float
    ) -> None:
        settings = self.settings
        centred = experience.advantage - experience.advantage.mean()
        experience = experience._replace(advantage=centred / (centred.std(correction=0) + 1e-8))
        for _ in range(settings.epochs):
            for rows in minibatches(len(experience.action), settings.minibatch):
                batch = rows_of(experience, rows)
                log_policy, value, outputs = self.network(rows_of(inputs, rows))
                loss = self.problem.task.output_loss(outputs, batch.y, batch.values, batch.known)
                loss = loss + 0.5 * (value - batch.value_target).square()
                if progress >= settings.warm_up:
                    objective = self._actor_objective(log_policy, batch, progress)
                    loss = loss - settings.actor_weight * objective
                optimizer.step(loss.mean())

    def _actor_objective(self, log_policy: Tensor, batch: Experience, progress: float) -> Tensor:
        """PPO's clipped objective per transition, with any entropy bonus."""
        settings = self.settings
        log_ratio = log_policy.gather(1, batch.action) - batch.log_probability
        ratio = log_ratio[:, 0].exp()
        clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
        objective = torch.minimum(ratio * batch.advantage, clipped * batch.advantage)
        if settings.entropy_bonus:
            entropy = -(log_policy.exp() * log_policy).sum(1)
            objective = objective + settings.entropy_bonus * entropy
        if settings.stop_entropy_bonus:
            weight = settings.stop_entropy_bonus * (1 - progress)
            objective = objective + weight * stop_entropy(log_policy)
        return objective
