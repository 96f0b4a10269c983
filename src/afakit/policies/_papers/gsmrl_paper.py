"""GSMRL (Li and Oliva 2021): PPO with a surrogate's intermediate rewards and side information."""

from typing import Any, ClassVar

import torch
from torch import Tensor

from afakit._core.budgeting import value_for_money
from afakit._core.environment import View
from afakit._core.evaluator import evaluate
from afakit._core.problem import Goal, Problem, Rows
from afakit._core.surrogate import Belief, Surrogate
from afakit._sizes import jitter_for, transitions_for
from afakit.policies._base import register
from afakit.policies._papers.agent import Check
from afakit.policies._papers.ppo import PPO, PPOSettings
from afakit.policies._papers.ppo_networks import Inputs, InputSizes, Outputs

FLOOR = 1e-6  # under logarithms of risks and utilities


class GSMRLSettings(PPOSettings):
    # Rewards each purchase with the information that it brings (eq. 3 and 10).
    intermediate_reward: bool = True
    # Repays the potential on stopping. Without it, as in the paper, shaping moves the optimum.
    terminal_correction: bool = False
    # Shows the agent the surrogate's imputations, utilities and prediction.
    side_information: bool = True
    # Whether the surrogate's prediction is used where validation rows prefer it to the agent's.
    surrogate_may_predict: bool = True


@register
class PaperGSMRL(PPO):
    """As the paper describes it: from scratch, with uncorrected rewards."""

    name = "gsmrl_paper"
    label = "GSMRL (paper)"
    settings_type: ClassVar[type[GSMRLSettings]] = GSMRLSettings
    settings: GSMRLSettings
    needs_surrogate = True
    surrogate_predicts: Tensor  # the choice between the two predictors

    def __init__(
        self, problem: Problem, goal: Goal, surrogate: Surrogate | None = None, settings: Any = None
    ) -> None:
        super().__init__(problem, goal, surrogate, settings)
        self.register_buffer("surrogate_predicts", torch.tensor(False))

    @classmethod
    def default_settings(cls, problem: Problem, rows: int) -> dict[str, Any]:
        return {
            "transitions": transitions_for(rows),
            "encoder": "set_transformer",
            "jitter": jitter_for(problem, rows),
        }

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

        prediction = self.base_prediction(belief)
        risk = task.risk(prediction, belief).clamp_min(0) + FLOOR
        risk_and_gain = torch.stack([risk, gain], dim=1)
        summary = [inputs.summary, risk_and_gain.log1p(), risk_and_gain.log() / 4]
        if task.supervised:
            summary.append(prediction)

        inputs = inputs._replace(
            tokens=torch.cat([inputs.tokens, torch.stack(per_feature, dim=2)], dim=2),
            summary=torch.cat(summary, dim=1),
            log_utility=relative_value.clamp_min(1e-3).log(),
        )
        if self.predictor is None:
            inputs = inputs._replace(outputs=task.to_outputs(prediction))
        return inputs

    def base_prediction(self, belief: Belief) -> Tensor:
        """The prediction that the agent is shown, and that its own competes with."""
        return belief.prediction

    def prediction(self, belief: Belief, outputs: Outputs) -> Tensor:
        if self.surrogate_predicts:
            return self.base_prediction(belief)
        return super().prediction(belief, outputs)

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
            surrogate_losses.append(task.loss(self.base_prediction(belief), valid.y[cases]))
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
