"""GSMRL (Li and Oliva 2021): PPO with a surrogate's intermediate rewards and side information."""

from dataclasses import replace
from typing import Any

import torch
from pydantic import NonNegativeFloat
from torch import Tensor

from afakit._core.environment import View
from afakit._core.evaluator import evaluate
from afakit._core.problem import Goal, Problem, Rows
from afakit._core.shopping import value_for_money
from afakit._core.sizes import jitter_for, transitions_for
from afakit._core.surrogate import Belief, Surrogate
from afakit.policies._base import register
from afakit.policies._greedy import Greedy
from afakit.policies._ppo.actor_critic import Inputs, Outputs
from afakit.policies._ppo.agent import PPO, PPOSettings
from afakit.policies._stopping import OFF

FLOOR = 1e-6  # under logarithms of risks and utilities


class GSMRLSettings(PPOSettings):
    intermediate_reward: bool = True  # eq. 3 and 10
    # Repays the potential on stopping. Without it, as in the paper, shaping moves the optimum.
    terminal_correction: bool = True
    side_information: bool = True
    # The untrained agent picks in proportion to (utility per price) to this power, and stops as
    # greedy does. 0 starts from scratch, as in the paper. Needs the side information.
    greedy_start: NonNegativeFloat = 8.0
    # How surely that untrained agent stops where greedy would.
    stop_sharpness: NonNegativeFloat = 3.0


@register
class GSMRL(PPO):
    name = "gsmrl"
    label = "GSMRL"
    reproduction_only = False
    settings_type = GSMRLSettings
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

    @property
    def starts_greedy(self) -> bool:
        return self.settings.side_information and self.settings.greedy_start > 0

    def describe(self) -> dict[str, str]:
        return super().describe() | {
            "predictor": "surrogate" if self.surrogate_predicts else "network",
            "start": "greedy" if self.starts_greedy else "scratch",
        }

    def input_sizes(self) -> tuple[int, int, int]:
        tokens, token_size, summary_size = super().input_sizes()
        if not self.settings.side_information:
            return tokens, token_size, summary_size
        task = self.problem.task
        return tokens, token_size + 3, summary_size + 4 + task.supervised * task.n_outputs

    def inputs(self, belief: Belief, view: View) -> Inputs:
        """Adds the side information: imputations with deviations, utilities, the prediction."""
        plain, problem, task = super().inputs(belief, view), self.problem, self.problem.task
        if not self.settings.side_information:
            return plain
        mean, variance = belief.imputation
        value = value_for_money(view, belief.utilities) * view.available + FLOOR
        gain, risk = value.amax(1), task.risk(belief.prediction, belief).clamp_min(0) + FLOOR
        relative = value / gain[:, None]
        side = torch.stack([mean, variance.sqrt(), problem.per_feature(relative)], dim=2)
        levels = torch.stack([risk, gain], dim=1)
        summary = [plain.summary, levels.log1p(), levels.log() / 4]
        informed = plain._replace(
            tokens=torch.cat([plain.tokens, side], dim=2),
            summary=torch.cat(summary + [belief.prediction] * task.supervised, dim=1),
            outputs=task.to_outputs(belief.prediction),
        )
        if not self.starts_greedy:
            return informed
        margin = (self.start_rule.clamp_min(0) + FLOOR / 2).log() - levels.log()
        # In time order the best step is often late, and taking it first forfeits the others.
        power = 1.0 if problem.time_order else self.settings.greedy_start
        return informed._replace(
            group_logits=plain.group_logits + power * relative.clamp_min(1e-3).log(),
            stop_logit=(self.settings.stop_sharpness * margin.amax(1)).clamp(-6, 6),
        )

    def prediction(self, belief: Belief, outputs: Outputs) -> Tensor:
        return belief.prediction if self.surrogate_predicts else super().prediction(belief, outputs)

    def training_loss(self, belief: Belief, outputs: Outputs, y: Tensor) -> Tensor:
        """The better of the two predictors. This looks at the label, so it is never a score."""
        own = super().training_loss(belief, outputs, y)
        return torch.minimum(own, self.problem.task.loss(belief.prediction, y))

    def potentials(self, belief: Belief, y: Tensor) -> tuple[Tensor, Tensor]:
        if not self.settings.intermediate_reward:
            return super().potentials(belief, y)
        potential = self.problem.task.potential(belief, y)
        return potential, potential * (not self.settings.terminal_correction)

    def validation_return(self, valid: Rows) -> float:
        """Also chooses the predictor, which changes no purchase."""
        self.surrogate_predicts = torch.tensor(False)
        trace = evaluate(self, valid, self.goal.max_budget)
        held = valid.x.where(self.problem.per_feature(trace.asked), torch.nan)
        with torch.no_grad():
            batches = held.split(self.surrogate.cases_per_batch)
            rival = torch.cat([self.surrogate.given(batch).prediction for batch in batches])
        losses = [
            float(self.problem.task.loss(p, valid.y).mean()) for p in (trace.prediction, rival)
        ]
        self.surrogate_predicts = torch.tensor(losses[1] <= losses[0])
        return -min(losses) - self.goal.alpha * float(trace.cost.mean())

    def fit(self, train: Rows, valid: Rows) -> None:
        valid = valid.at_most(self.settings.validation_rows)
        if self.starts_greedy and self.settings.stop_action:
            greedy = Greedy(replace(self.problem, time_order=False), self.goal, self.surrogate)
            trace = evaluate(greedy, valid, self.goal.max_budget)
            rule = greedy.best_stop({self.goal.max_budget: trace}, valid.y, self.goal.alpha)
            self.start_rule = torch.tensor([rule.risk, rule.gain])
        super().fit(train, valid)
