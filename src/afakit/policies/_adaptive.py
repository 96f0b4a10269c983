"""The default policy of a table: the cascade, from which a case departs where that clearly pays."""

import math
from typing import cast

from torch import Tensor

from afakit._core.environment import View, affordable
from afakit._core.surrogate import Belief
from afakit.policies._base import register
from afakit.policies._cascade import Cascade, Ranking
from afakit.surrogates._student.model import Student
from afakit.surrogates._student.network import Gains

CLEAR_LEAD = 0.1  # by which a group must promise more than the next one in the fixed order
# A result that leads to a better next purchase counts this much, beyond a rise that noise explains.
ONWARD, LEAST_GUIDANCE = 2.0, 0.5


@register
class Adaptive(Cascade):
    name = "adaptive"
    label = "Adaptive"

    def _ranking(self, belief: Belief, view: View, gains: Gains, value: Tensor) -> Ranking:
        student = cast(Student, belief.model)
        in_order = view.best(student.network.priority.expand_as(value))
        lowest = view.price.masked_fill(~view.obtainable, math.inf).amin(1, keepdim=True)
        can_go_on = affordable(view.price + lowest, view.remaining)
        guidance = (student.guidance(belief) - LEAST_GUIDANCE).clamp_min(0)
        onward = (value * view.available).amax(1, keepdim=True) * guidance
        lead = CLEAR_LEAD * (1 - student.exact_share)  # it guards against the network's noise
        priority = value * (1 + lead * in_order) + ONWARD * onward * can_go_on
        return Ranking(priority, gains, student.doubt(belief))

    @property
    def plans_for_budget(self) -> bool:
        return True  # it looks ahead only as far as the money reaches
