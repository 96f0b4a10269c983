"""The default policy of a table: the cascade, from which a case departs where that clearly pays."""

from typing import cast

from torch import Tensor

from afakit._core.environment import View
from afakit._core.surrogate import Belief
from afakit.policies._base import register
from afakit.policies._cascade import Cascade, Ranking
from afakit.surrogates._student.model import Student
from afakit.surrogates._student.network import Gains

CLEAR_LEAD = 0.15  # by which a group must promise more than the next one in the fixed order


@register
class Adaptive(Cascade):
    name = "adaptive"
    label = "Adaptive"

    def _ranking(self, belief: Belief, view: View, gains: Gains, value: Tensor) -> Ranking:
        student = cast(Student, belief.model)
        in_order = view.best(student.network.priority.expand_as(value))
        return Ranking(value * (1 + CLEAR_LEAD * in_order), gains, student.doubt(belief))

    @property
    def plans_for_budget(self) -> bool:
        return True  # it looks ahead only as far as the money reaches
