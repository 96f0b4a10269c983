"""What every acquisition method provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from afakit._env import View
from afakit._evaluation import Decision, Trace, evaluate
from afakit._problem import Goal, Problem, Rows
from afakit._settings import Settings, look_up
from afakit._surrogates.base import Belief, Surrogate
from afakit._tasks import TASKS


class Policy(nn.Module, ABC):
    """The constructor builds an untrained policy. All that `fit` learns is in the state dict."""

    settings_type: ClassVar[type[Settings]] = Settings
    tasks: ClassVar[tuple[str, ...]] = tuple(TASKS)
    needs_surrogate: ClassVar[bool] = True
    fixed_surrogate: ClassVar[str | None] = None  # the only surrogate that the method is defined on
    trains_per_alpha: ClassVar[bool] = False  # otherwise one fit serves every alpha and budget
    buys_everything: ClassVar[bool] = False  # a reference point, scored with no budget

    def __init__(
        self, problem: Problem, goal: Goal, surrogate: Surrogate | None = None, settings: Any = None
    ) -> None:
        super().__init__()
        if problem.task.name not in self.tasks:
            raise ValueError(f"{type(self).__name__} does not handle {problem.task.name}.")
        if self.needs_surrogate and surrogate is None:
            raise ValueError(f"{type(self).__name__} needs a fitted surrogate.")
        self.problem, self.goal = problem, goal
        self.settings = self.settings_type() if settings is None else settings
        # Held in a tuple, so that the shared, frozen surrogate stays out of the state dict.
        self._surrogate = (Surrogate(problem) if surrogate is None else surrogate,)
        self.history: list[dict[str, float]] = []  # training progress, for reports

    @property
    def surrogate(self) -> Surrogate:
        return self._surrogate[0]

    @property
    def stops_itself(self) -> bool:
        """Whether the policy stops before its budget runs out, by a rule that it learned."""
        return False

    @property
    def plans_for_budget(self) -> bool:
        """Whether a smaller budget can change the purchases, and not only end them sooner."""
        return len(set(self.problem.prices) - {0}) > 1

    def per_budget(self, rows: Rows, budgets: Sequence[float], seed: int = 0) -> list[Trace]:
        """One trace per hard budget, from as few replays as the policy allows."""
        if self.plans_for_budget:
            return [evaluate(self, rows, budget, seed) for budget in budgets]
        longest = evaluate(self, rows, max(budgets), seed)
        return [longest.capped(budget) for budget in budgets]

    def validation_return(self, valid: Rows) -> float:
        trace = evaluate(self, valid, self.goal.max_budget)
        return float(trace.returns(valid.y, self.goal.alpha).mean())

    def soft_variants(self) -> Iterator[float]:
        """Switch in turn to each variant that limits its own mean cost, and yield its budget."""
        yield from ()

    @abstractmethod
    def fit(self, train: Rows, valid: Rows) -> None: ...

    @abstractmethod
    def decide(self, belief: Belief, view: View) -> Decision:
        """What to buy next, and what to predict if nothing more is bought."""

    def describe(self) -> dict[str, str]:
        """The choices that a result must name, such as the predictor."""
        return {}

    @torch.no_grad()
    def imputed(self, x: Tensor) -> Tensor:
        """Rows with gaps filled as in appendix B.3: by the method's own model, or by zeros."""
        if not self.needs_surrogate:
            return x.nan_to_num()
        batches = x.split(self.surrogate.cases_per_batch)
        return torch.cat([self.surrogate.given(batch).imputation[0] for batch in batches])


def policy_type(name: str) -> type[Policy]:
    found: type[Policy] = look_up("afakit._policies", "POLICY", name)
    return found
