"""Our variant of GSMRL: it starts as the greedy policy, and repays the potential on stopping."""

from typing import Any

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt
from torch import Tensor

from afakit._core.environment import View, limited, with_lowest
from afakit._core.problem import Goal, Problem, Rows
from afakit._core.stop import NO_STOP
from afakit._core.surrogate import Belief, Surrogate
from afakit._sizes import is_tabular, is_wide, too_small_to_tune
from afakit.policies._base import register
from afakit.policies._greedy import Greedy, GreedySettings
from afakit.policies._papers.gsmrl_paper import FLOOR, GSMRLSettings, PaperGSMRL
from afakit.policies._papers.ppo_networks import Inputs
from afakit.policies._stop_search import choose_stop

TIE_BREAK = 1e-5  # of logits
MAX_LOGIT = 6.0  # of the untrained agent's stop, so that it still explores


class GreedyStartSettings(GSMRLSettings):
    """An agent that starts well is best changed slowly, once its critic is sound."""

    # Links each feature's logit to that feature's own inputs.
    per_feature_actor: bool = True
    # Repays the potential on stopping, so that shaping does not move the optimum.
    terminal_correction: bool = True
    # The settings of the greedy policy that it starts as, and whose predictor it keeps.
    start: GreedySettings = GreedySettings.model_validate({})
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
    # The discount per step. Below 1 it pays for putting off the loss, which can outweigh alpha.
    discount: float = Field(1.0, gt=0, le=1)
    # The share of the budget that trains only the critic and the prediction head.
    warm_up: float = Field(0.15, ge=0, le=1)
    # The weight of the entropy of the choice whether to stop.
    stop_entropy_bonus: NonNegativeFloat = 0.0
    # Steps that pretrain a predictor network. With 0, the prediction head corrects greedy's.
    network_steps: NonNegativeInt = 0


@register
class GSMRL(PaperGSMRL):
    name = "gsmrl"
    label = "GSMRL"
    reproduction_only = False
    settings_type = GreedyStartSettings
    settings: GreedyStartSettings
    start_rule: Tensor  # the fields of the greedy policy's `StopRule`

    def __init__(
        self, problem: Problem, goal: Goal, surrogate: Surrogate | None = None, settings: Any = None
    ) -> None:
        super().__init__(problem, goal, surrogate, settings)
        start = self.settings.start if self.starts_greedy else None
        self.start = Greedy(problem, goal, surrogate, start)
        self.register_buffer("start_rule", torch.tensor(NO_STOP, dtype=torch.float64))

    @classmethod
    def parts(cls, settings: GreedyStartSettings) -> tuple[type, ...]:
        return Greedy.parts(settings.start)

    @classmethod
    def default_settings(cls, problem: Problem, rows: int) -> dict[str, Any]:
        start = Greedy.default_settings(problem, rows)
        return super().default_settings(problem, rows) | {"encoder": "flat", "start": start}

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
        choices = super().describe()
        return choices | self.start.describe() if self.surrogate_predicts else choices

    def base_prediction(self, belief: Belief) -> Tensor:
        if "greedy_prediction" not in belief.scratch:
            belief.scratch["greedy_prediction"] = self.start.stack(belief)
        prediction: Tensor = belief.scratch["greedy_prediction"]
        return prediction

    def training_loss(self, belief: Belief, own_loss: Tensor, y: Tensor) -> Tensor:
        """Its own. The better of two losses would pay it wherever the two predictors disagree."""
        return own_loss

    def inputs(self, belief: Belief, view: View) -> Inputs:
        """Sets the logits that the actor adds to, so that the untrained agent acts like greedy."""
        inputs = super().inputs(belief, view)
        if not self.starts_greedy:
            return inputs
        request, gain = self.start.choose(belief, limited(view, float(self.start_rule[2])))
        if self.problem.time_order:
            # Greedy draws its step at random. The agent leans to useful steps that come soon.
            group_logits = inputs.group_logits + inputs.log_utility
        else:
            group_logits = self.settings.greedy_start * inputs.log_utility
            # Greedy passes over the best value for money if it saves up, or expects a gap.
            highest = with_lowest(group_logits, ~view.available).amax(1, keepdim=True)
            group_logits = torch.where(request, highest + TIE_BREAK, group_logits)

        risk = self.problem.task.risk(self.base_prediction(belief), belief).clamp_min(0)
        signals = torch.stack([risk, torch.zeros_like(risk) if gain is None else gain], dim=1)
        # A margin is positive where greedy's rule would stop.
        thresholds = self.start_rule[:2].float().clamp_min(0) + FLOOR / 2
        margins = (thresholds.log() - (signals + FLOOR).log()).amax(1)
        stop_logit = (self.settings.stop_sharpness * margins).clamp(-MAX_LOGIT, MAX_LOGIT)
        stop_logit = stop_logit.masked_fill(~request.any(1), MAX_LOGIT)
        return inputs._replace(group_logits=group_logits, stop_logit=stop_logit)

    def fit(self, train: Rows, valid: Rows) -> None:
        valid = valid.at_most(self.settings.validation_rows)
        if self.starts_greedy:
            self.start.fit(train, valid)
            self.start.eval().requires_grad_(False)
            if self.settings.stop_action:
                rule = choose_stop(self.start, self.surrogate, valid)
                self.start_rule = torch.tensor(rule, dtype=torch.float64)
        super().fit(train, valid)
