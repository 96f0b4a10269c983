"""GSMRL (Li and Oliva 2021): PPO with a surrogate's intermediate rewards and side information."""

from dataclasses import replace
from typing import Any, ClassVar

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt
from torch import Tensor

from afakit._core.budgeting import value_for_money
from afakit._core.environment import View
from afakit._core.evaluator import evaluate
from afakit._core.problem import Goal, Problem, Rows
from afakit._core.surrogate import Belief, Surrogate
from afakit._sizes import is_tabular, is_wide, jitter_for, too_small_to_tune, transitions_for
from afakit.policies._base import register
from afakit.policies._greedy import Greedy
from afakit.policies._papers.agent import Check
from afakit.policies._papers.ppo import PPO, PPOSettings
from afakit.policies._papers.ppo_networks import Inputs, InputSizes, Outputs
from afakit.policies._stop_search import OFF

FLOOR = 1e-6  # under logarithms of risks and utilities


class GSMRLSettings(PPOSettings):
    # Rewards each purchase with the information that it brings (eq. 3 and 10).
    intermediate_reward: bool = True
    # Repays the potential on stopping. Without it, as in the paper, shaping moves the optimum.
    terminal_correction: bool = True
    # Shows the agent the surrogate's imputations, utilities and prediction.
    side_information: bool = True
    # The untrained agent picks in proportion to (utility per price) to this power, and stops as
    # greedy does. 0 starts from scratch, as in the paper. Needs the side information.
    greedy_start: NonNegativeFloat = 8.0
    # How surely that untrained agent stops where greedy would.
    stop_sharpness: NonNegativeFloat = 3.0
    # Whether the surrogate's prediction is used where validation rows prefer it to the agent's.
    surrogate_may_predict: bool = True


class GreedyStartSettings(GSMRLSettings):
    """An agent that starts well is best changed slowly, once its critic is sound."""

    # Episodes that are played to their end between updates.
    episodes: PositiveInt = 256
    # Passes over those episodes.
    epochs: PositiveInt = 3
    # Transitions per step of gradient descent.
    minibatch: PositiveInt = 512
    # The share of the budget that trains only the critic and the prediction head.
    warm_up: float = Field(0.15, ge=0, le=1)
    # The weight of the entropy of the choice whether to stop.
    stop_entropy_bonus: NonNegativeFloat = 0.0
    # Steps that pretrain a predictor network. With 0, the prediction head corrects the surrogate.
    network_steps: NonNegativeInt = 0


@register
class GSMRL(PPO):
    """Our variant: it starts as the greedy policy, and repays the potential on stopping."""

    name = "gsmrl"
    label = "GSMRL"
    reproduction_only = False
    settings_type: ClassVar[type[GSMRLSettings]] = GreedyStartSettings
    settings: GSMRLSettings
    needs_surrogate = True
    surrogate_predicts: Tensor  # the choice between the two predictors
    start_rule: Tensor  # the risk and the gain of the greedy policy's `StopRule`

    def __init__(
        self, problem: Problem, goal: Goal, surrogate: Surrogate | None = None, settings: Any = None
    ) -> None:
        super().__init__(problem, goal, surrogate, settings)
        self.register_buffer("surrogate_predicts", torch.tensor(False))
        self.register_buffer("start_rule", torch.tensor([OFF, OFF]))

    @classmethod
    def default_settings(cls, problem: Problem, rows: int) -> dict[str, Any]:
        return {
            "transitions": transitions_for(rows),
            "encoder": "flat",
            "jitter": jitter_for(problem, rows),
        }

    @classmethod
    def alternative_settings(cls, problem: Problem, rows: int) -> list[dict[str, Any]]:
        """An agent that starts as greedy seldom finds features that tell only together."""
        if too_small_to_tune(rows) or not is_tabular(problem) or is_wide(problem):
            return []
        return [{"greedy_start": 0, "entropy_bonus": 0.02, "transitions": 150_000}]

    @property
    def starts_greedy(self) -> bool:
        return self.settings.side_information and self.settings.greedy_start > 0

    def describe(self) -> dict[str, str]:
        choices = super().describe() | {"start": "greedy" if self.starts_greedy else "scratch"}
        if self.surrogate_predicts:
            choices["predictor"] = "surrogate"
        return choices

    def input_sizes(self) -> InputSizes:
        sizes = super().input_sizes()
        if not self.settings.side_information:
            return sizes
        task = self.problem.task
        prediction_size = task.n_outputs if task.supervised else 0
        return sizes._replace(
            token_size=sizes.token_size + 3,  # mean, deviation and utility
            summary_size=sizes.summary_size + 4 + prediction_size,  # risk and gain, on two scales
        )

    def inputs(self, belief: Belief, view: View) -> Inputs:
        """Adds the side information: imputations with deviations, utilities, the prediction."""
        inputs = super().inputs(belief, view)
        if not self.settings.side_information:
            return inputs
        task = self.problem.task
        mean, variance = belief.imputation
        value = value_for_money(view, belief.utilities) * view.available + FLOOR
        gain = value.amax(1)
        relative_value = value / gain[:, None]
        per_feature = [mean, variance.sqrt(), self.problem.per_feature(relative_value)]

        risk = task.risk(belief.prediction, belief).clamp_min(0) + FLOOR
        risk_and_gain = torch.stack([risk, gain], dim=1)
        summary = [inputs.summary, risk_and_gain.log1p(), risk_and_gain.log() / 4]
        if task.supervised:
            summary.append(belief.prediction)

        inputs = inputs._replace(
            tokens=torch.cat([inputs.tokens, torch.stack(per_feature, dim=2)], dim=2),
            summary=torch.cat(summary, dim=1),
        )
        if self.predictor is None:
            inputs = inputs._replace(outputs=task.to_outputs(belief.prediction))
        if self.starts_greedy:
            return self._with_greedy_start(inputs, relative_value, risk_and_gain)
        return inputs

    def _with_greedy_start(
        self, inputs: Inputs, relative_value: Tensor, risk_and_gain: Tensor
    ) -> Inputs:
        """Sets the logits that the actor adds to, so that the untrained agent acts like greedy."""
        # In time order the best step is often late, and taking it first forfeits the others.
        power = 1.0 if self.problem.time_order else self.settings.greedy_start
        group_logits = inputs.group_logits + power * relative_value.clamp_min(1e-3).log()
        # A margin is positive where greedy's rule would stop.
        thresholds = self.start_rule.clamp_min(0) + FLOOR / 2
        margins = thresholds.log() - risk_and_gain.log()
        stop_logit = (self.settings.stop_sharpness * margins.amax(1)).clamp(-6, 6)
        return inputs._replace(group_logits=group_logits, stop_logit=stop_logit)

    def prediction(self, belief: Belief, outputs: Outputs) -> Tensor:
        return belief.prediction if self.surrogate_predicts else super().prediction(belief, outputs)

    def training_loss(self, belief: Belief, own_loss: Tensor, y: Tensor) -> Tensor:
        """The better of the two predictors. This looks at the label, so it is never a score."""
        surrogate_loss = self.problem.task.loss(belief.prediction, y)
        return torch.minimum(own_loss, surrogate_loss)

    def potentials(self, belief: Belief, y: Tensor) -> tuple[Tensor, Tensor]:
        if not self.settings.intermediate_reward:
            return super().potentials(belief, y)
        potential = self.problem.task.potential(belief, y)
        if self.settings.terminal_correction:
            return potential, torch.zeros_like(potential)
        return potential, potential

    @torch.no_grad()
    def check(self, valid: Rows) -> Check:
        """Also chooses the predictor, which changes no purchase."""
        task = self.problem.task
        self.surrogate_predicts = torch.tensor(False)
        trace = evaluate(self, valid, self.goal.max_budget)
        held = valid.x.where(self.problem.per_feature(trace.asked), torch.nan)
        surrogate_losses, final_potentials = [], []
        for cases in torch.arange(len(valid)).split(self.surrogate.cases_per_batch):
            belief = self.surrogate.given(held[cases])
            surrogate_losses.append(task.loss(belief.prediction, valid.y[cases]))
            final_potentials.append(self.potentials(belief, valid.y[cases])[1])

        loss = float(task.loss(trace.prediction, valid.y).mean())
        surrogate_loss = float(torch.cat(surrogate_losses).mean())
        if self.settings.surrogate_may_predict and surrogate_loss <= loss:
            self.surrogate_predicts = torch.tensor(True)
            loss = surrogate_loss
        validation_return = -loss - self.goal.alpha * float(trace.cost.mean())
        # Without the terminal correction, the agent is also paid the potential where it stops.
        objective = validation_return + float(torch.cat(final_potentials).mean())
        return Check(validation_return, objective)

    def fit(self, train: Rows, valid: Rows) -> None:
        valid = valid.at_most(self.settings.validation_rows)
        if self.starts_greedy and self.settings.stop_action:
            greedy = Greedy(replace(self.problem, time_order=False), self.goal, self.surrogate)
            trace = evaluate(greedy, valid, self.goal.max_budget)
            rule = greedy.best_stop({self.goal.max_budget: trace}, valid.y, self.goal.alpha)
            self.start_rule = torch.tensor([rule.risk, rule.gain])
        super().fit(train, valid)
