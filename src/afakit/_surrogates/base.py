"""The incremental surrogate interface: start beliefs, update them, and read them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from afakit._problem import Problem, Rows
from afakit._settings import Settings, look_up
from afakit._tasks import TASKS, Classification, Task
from afakit._training import random_subsets, seeded

State = tuple[Tensor, ...]  # the first axis of each is the case


@dataclass(frozen=True)
class Belief:
    """What a surrogate holds about a batch of cases. Each reading is computed once, on demand."""

    model: "Surrogate"
    values: Tensor  # (cases, features); zero unless known
    known: Tensor  # (cases, features)
    state: State

    def __len__(self) -> int:
        return len(self.values)

    def select(self, cases: Tensor) -> "Belief":
        if len(cases) == len(self) and torch.equal(cases, torch.arange(len(self))):
            return self
        state = tuple(part[cases] for part in self.state)
        return Belief(self.model, self.values[cases], self.known[cases], state)

    def updated(self, values: Tensor, known: Tensor) -> "Belief":
        """The belief once ``known``, a superset of what is known now, has these values."""
        if torch.equal(known, self.known):
            return self
        values = values.where(known, 0)
        return Belief(self.model, values, known, self.model.absorb(self, values, known))

    @cached_property
    def prediction(self) -> Tensor:
        """(cases, outputs); see `afakit._tasks`."""
        if self.model.problem.task.supervised:
            return self.model.predict(self)
        return self.imputation[0]

    @cached_property
    def target_variance(self) -> Tensor:
        """(cases,) for a numeric target; summed over the row for reconstruction."""
        if self.model.problem.task.supervised:
            return self.model.target_variance(self)
        return self.imputation[1].sum(1)

    @cached_property
    def imputation(self) -> tuple[Tensor, Tensor]:
        """(cases, features) means and variances. A known feature has its value and no variance."""
        mean, variance = self.model.impute(self)
        return self.values.where(self.known, mean), variance.clamp_min(0) * ~self.known

    @cached_property
    def utilities(self) -> Tensor:
        """(cases, groups) expected information gain in nats (eq. 4); zero for a known group."""
        hidden = self.model.problem.group_sums((~self.known).float()) > 0
        return self.model.utilities(self).clamp_min(0) * hidden

    @cached_property
    def scratch(self) -> dict[str, Any]:
        """Where a surrogate keeps work that several readings share."""
        return {}

    def log_density(self, x: Tensor) -> Tensor:
        """(cases,) log p(x_u | x_o), where u is what ``x`` holds and the belief does not know."""
        return self.model.log_density(self, x)


class Surrogate(nn.Module):
    """The base class models nothing. Policies without a surrogate use it to carry the values."""

    settings_type: ClassVar[type[Settings]] = Settings
    tasks: ClassVar[tuple[str, ...]] = tuple(TASKS)
    cases_per_batch = 512

    def __init__(self, problem: Problem, settings: Any = None) -> None:
        super().__init__()
        if problem.task.name not in self.tasks:
            raise ValueError(f"{type(self).__name__} does not handle {problem.task.name}.")
        self.problem = problem
        self.settings: Any = self.settings_type() if settings is None else settings

    def fit(self, train: Rows, valid: Rows) -> None:
        """Learn from ``train``. Choose among checkpoints and settings on ``valid``."""

    def start(self, cases: int) -> Belief:
        values = torch.zeros(cases, self.problem.n_features)
        state = tuple(part.expand(cases, *part.shape[1:]) for part in self.prior_state())
        return Belief(self, values, values.bool(), state)

    def given(self, x: Tensor) -> Belief:
        """The belief about rows in which NaN is unknown."""
        return self.start(len(x)).updated(x, ~x.isnan())

    def prior_state(self) -> State:
        """The state of one case of which nothing is known."""
        return ()

    def absorb(self, belief: Belief, values: Tensor, known: Tensor) -> State:
        return ()

    def predict(self, belief: Belief) -> Tensor:
        raise self._lacks("predictions")

    def target_variance(self, belief: Belief) -> Tensor:
        raise self._lacks("variance of the target")

    def impute(self, belief: Belief) -> tuple[Tensor, Tensor]:
        raise self._lacks("imputations")

    def utilities(self, belief: Belief) -> Tensor:
        raise self._lacks("utilities")

    def log_density(self, belief: Belief, x: Tensor) -> Tensor:
        raise self._lacks("density")

    def synthesise(self, count: int) -> Rows:
        """Complete rows drawn from p(y, x)."""
        raise self._lacks("synthetic rows")

    def _lacks(self, what: str) -> TypeError:
        return TypeError(f"{type(self).__name__} offers no {what}. Choose another surrogate.")

    @torch.no_grad()
    def masked_loss(self, rows: Rows) -> float:
        """The task's loss on random subsets of each row: the same subsets at every call."""
        problem, total = self.problem, 0.0
        with seeded(0):
            cases = torch.randperm(len(rows)).repeat(1 + 2000 // len(rows))[:2000]
            for batch in cases.split(self.cases_per_batch):
                shown = problem.per_feature(random_subsets(len(batch), problem.n_groups))
                belief = self.given(rows.x[batch].where(shown, torch.nan))
                total += float(problem.task.loss(belief.prediction, rows.y[batch]).sum())
        return total / len(cases)


def mixture_for(task: Task) -> str:
    """The name of the mixture that suits a task."""
    return "categorical_mixture" if isinstance(task, Classification) else "gaussian_mixture"


def surrogate_type(name: str) -> type[Surrogate]:
    found: type[Surrogate] = look_up("afakit._surrogates", "SURROGATE", name)
    return found
