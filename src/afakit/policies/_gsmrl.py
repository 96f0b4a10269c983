"""Our variant of GSMRL: it starts as the greedy policy, and repays the potential on stopping."""

from dataclasses import replace
from typing import Any

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt
from torch import Tensor

from afakit._core.evaluator import evaluate
from afakit._core.problem import Goal, Problem, Rows
from afakit._core.stop import OFF
from afakit._core.surrogate import Surrogate
from afakit._sizes import is_tabular, is_wide, too_small_to_tune
from afakit.policies._base import register
from afakit.policies._greedy import Greedy
from afakit.policies._papers.gsmrl_paper import FLOOR, GSMRLSettings, PaperGSMRL
from afakit.policies._papers.ppo_networks import Inputs
from afakit.policies._stop_search import stop_for_alpha


class GreedyStartSettings(GSMRLSettings):
    """An agent that starts well is best changed slowly, once its critic is sound."""

    # Links each feature's logit to that feature's own inputs.
    per_feature_actor: bool = True
    # Repays the potential on stopping, so that shaping does not move the optimum.
    terminal_correction: bool = True
    # The untrained agent picks in proportion to (utility per price) to this power, and stops as
    # greedy does. 0 starts from scratch, as in the paper. Needs the side information.
    greedy_start: NonNegativeFloat = 8.0
    # How surely that untrained agent stops where greedy would.
    stop_sharpness: NonNegativeFloat = 3.0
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
class GSMRL(PaperGSMRL):
    name = "gsmrl"
    label = "GSMRL"
    reproduction_only = False
    settings_type = GreedyStartSettings
    settings: GreedyStartSettings
    start_rule: Tensor  # the risk and the gain of the greedy policy's `StopRule`

    def __init__(
        self, problem: Problem, goal: Goal, surrogate: Surrogate | None = None, settings: Any = None
    ) -> None:
        super().__init__(problem, goal, surrogate, settings)
        self.register_buffer("start_rule", torch.tensor([OFF, OFF]))

    @classmethod
    def default_settings(cls, problem: Problem, rows: int) -> dict[str, Any]:
        return super().default_settings(problem, rows) | {"encoder": "flat"}

    @classmethod
    def alternative_settings(cls, problem: Problem, rows: int) -> list[dict[str, Any]]:
        """An agent that starts as greedy seldom finds features that tell only together."""
        if too_small_to_tune(rows) or not is_tabular(problem) or is_wide(problem):
            return []
        return [{"greedy_start": 0, "entropy_bonus": 0.02, "transitions": 150_000}]

    @property
    def starts_greedy(self) -> bool:
        return self.settings.side_information and self.settings.greedy_start > 0

    def with_start(self, inputs: Inputs, risk_and_gain: Tensor) -> Inputs:
        """Sets the logits that the actor adds to, so that the untrained agent acts like greedy."""
        if not self.starts_greedy:
            return inputs
        # In time order the best step is often late, and taking it first forfeits the others.
        power = 1.0 if self.problem.time_order else self.settings.greedy_start
        group_logits = inputs.group_logits + power * inputs.log_utility
        # A margin is positive where greedy's rule would stop.
        thresholds = self.start_rule.clamp_min(0) + FLOOR / 2
        margins = thresholds.log() - risk_and_gain.log()
        stop_logit = (self.settings.stop_sharpness * margins.amax(1)).clamp(-6, 6)
        return inputs._replace(group_logits=group_logits, stop_logit=stop_logit)

    def fit(self, train: Rows, valid: Rows) -> None:
        valid = valid.at_most(self.settings.validation_rows)
        if self.starts_greedy and self.settings.stop_action:
            greedy = Greedy(replace(self.problem, time_order=False), self.goal, self.surrogate)
            trace = evaluate(greedy, valid, self.goal.max_budget)
            rule = stop_for_alpha(greedy, {self.goal.max_budget: trace}, valid.y, self.goal.alpha)
            self.start_rule = torch.tensor([rule.risk, rule.gain])
        super().fit(train, valid)
