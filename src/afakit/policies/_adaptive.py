"""The default policy of a table: the cascade, from which a case departs where that clearly pays."""

from typing import cast

from torch import Tensor

from afakit._core.environment import View
from afakit._core.surrogate import Belief
from afakit.policies._base import register
from afakit.policies._cascade import Cascade
from afakit.surrogates._student.model import Student

CLEAR_LEAD = 0.15  # by which a group must promise more than the next one in the fixed order


@register
class Adaptive(Cascade):
    name = "adaptive"
    label = "Adaptive"

    def ranking(
        self, student: Student, view: View, worth: Tensor, value: Tensor
    ) -> tuple[Tensor, Tensor]:
        in_order = view.best(student.network.priority.expand_as(worth))
        return value * (1 + CLEAR_LEAD * in_order), worth

    def doubt(self, belief: Belief) -> Tensor:
        return cast(Student, belief.model).doubt(belief)

    @property
    def plans_for_budget(self) -> bool:
        return True  # it looks ahead only as far as the money reaches
