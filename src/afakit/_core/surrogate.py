"""The incremental surrogate interface: start beliefs, update them, and read them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, TypeVar

import torch
from torch import Tensor

from afakit._core.environment import View
from afakit._core.gaps import GAP, answered_by_a_gap
from afakit._core.problem import Problem, Rows
from afakit._core.registry import Method, Registry
from afakit._training import randomness
from afakit._training.randomness import seeded
from afakit._training.subsets import random_subsets

State = tuple[Tensor, ...]  # the first axis of each is the case
MASKED_COPIES = 2000  # partial copies of the rows on which a surrogate is judged


@dataclass(frozen=True)
class Belief:
    """What a surrogate holds about a batch of cases, given what they have bought.

    Each reading is computed once, on demand.

    Attributes
    ----------
    values : Tensor of shape (cases, features)
        Zero unless known.
    known : Tensor of shape (cases, features)
    state : tuple of Tensor
        What `Surrogate.absorb` returned.
    prediction : Tensor of shape (cases, outputs)
        Class probabilities, the standardised target, or the completed row.
    target_variance : Tensor of shape (cases,)
        For regression and reconstruction.
    imputation : pair of Tensors of shape (cases, features)
        Means and variances.
    utilities : Tensor of shape (cases, groups)
        The expected information gain of each group, in nats.

    Examples
    --------
    What is believed of a case of which only the first feature is known:

    >>> import torch
    >>> from afakit import datasets, evaluation
    >>> data = evaluation.prepare(datasets.load("breast_cancer"))
    >>> surrogate = evaluation.fit_policy("greedy", data, max_budget=2).surrogate
    >>> belief = surrogate.given(data.test.x[:1].where(torch.arange(30) == 0, torch.nan))
    >>> belief.prediction.shape, float(belief.utilities[0, 0]), bool(belief.utilities.max() > 0)
    (torch.Size([1, 2]), 0.0, True)
    """

    model: "Surrogate"
    values: Tensor
    known: Tensor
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

    def seeing(self, view: View) -> "Belief":
        """The belief about all that the view shows, with its informative gaps."""
        problem = self.model.problem
        if not problem.informative_gaps:
            return self.updated(view.values, view.known)
        is_gap = answered_by_a_gap(problem, view)
        return self.updated(view.values.masked_fill(is_gap, GAP), view.known | is_gap)

    @cached_property
    def prediction(self) -> Tensor:
        """(cases, outputs); see `afakit._core.tasks`."""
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
        hidden = self.model.problem.any_in_group(~self.known)
        return self.model.utilities(self).clamp_min(0) * hidden

    @cached_property
    def scratch(self) -> dict[str, Any]:
        """Where a surrogate keeps work that several readings share."""
        return {}

    def log_density(self, x: Tensor) -> Tensor:
        """(cases,) log p(x_u | x_o), where u is what ``x`` holds and the belief does not know."""
        return self.model.log_density(self, x)


class Surrogate(Method):
    """A model of the target and the unbought features, given any set of bought ones.

    A subclass implements `fit`, `predict`, `impute`, `utilities` and, for regression,
    `target_variance`. GSMRL's reconstruction reward also reads `log_density`. All that it learns
    must be in its ``state_dict``. One that can take in a purchase incrementally also implements
    `prior_state` and `absorb`. This base class models nothing: policies without a surrogate use it
    to carry the values.

    Parameters
    ----------
    problem : Problem
    settings : Settings, optional
        An instance of ``settings_type``.

    Attributes
    ----------
    name : str
        Its name in settings and saved models. By default the class's name in snake case.
    label : str
        Its name in figures.
    settings_type : subclass of Settings
    tasks : tuple of str
        Those of "classification", "regression" and "reconstruction" that it handles.
    cases_per_batch : int
        How many cases it is asked about at once.

    Examples
    --------
    >>> import torch
    >>> from afakit import datasets, evaluation
    >>> from afakit.surrogates import Surrogate
    >>> class ClassShares(Surrogate):
    ...     tasks = ("classification",)
    ...
    ...     def __init__(self, problem, settings=None):
    ...         super().__init__(problem, settings)
    ...         self.register_buffer("shares", torch.empty(0))
    ...
    ...     def fit(self, train, valid):
    ...         self.shares = torch.bincount(train.y) / len(train)
    ...
    ...     def predict(self, belief):
    ...         return self.shares.expand(len(belief), -1)
    >>> data = evaluation.prepare(datasets.load("breast_cancer"))
    >>> surrogate = ClassShares(data.problem)
    >>> surrogate.fit(data.train, data.valid)
    >>> surrogate.name, round(float(surrogate.start(1).prediction.max()), 1)
    ('class_shares', 0.6)
    """

    name = "none"
    cases_per_batch = 512
    imputes: ClassVar[bool] = (
        True  # whether it has a model of the features, and not only the target
    )
    most_training_rows: ClassVar[int | None] = None  # the estimators fit it on a sample this large
    is_quick_to_fit: ClassVar[bool] = False  # so quick that a small table can afford one per fold
    # If it learned the validation rows, a fit that did not. A tuple keeps it out of the state dict.
    blind_twin: tuple["Surrogate", ...] = ()

    def __init__(self, problem: Problem, settings: Any = None) -> None:
        super().__init__()
        self.check_can_handle(problem)
        self.problem = problem
        self.settings: Any = self.settings_type() if settings is None else settings
        self.history: list[dict[str, float]] = []  # its learning curve, for reports

    @classmethod
    def candidate_settings(cls, problem: Problem, rows: int) -> list[dict[str, Any]]:
        """The settings that the estimators try for so many training rows. Validation chooses."""
        return [{}]

    def fit(self, train: Rows, valid: Rows) -> None:
        """Learn from ``train``. Choose among checkpoints and settings on ``valid``."""

    def blind(self) -> "Surrogate":
        # One that learns from the validation rows too gives a copy that has not, to judge them.
        return self.blind_twin[0] if self.blind_twin else self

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

    def imagine(self, belief: Belief, features: Tensor) -> Tensor:
        """(cases, draws, features) what the masked (cases, features) might turn out to be.

        Other entries mean nothing. Without a way to sample, the imputed mean is the one draw.
        """
        return belief.imputation[0][:, None]

    def log_density(self, belief: Belief, x: Tensor) -> Tensor:
        raise self._lacks("density")

    def synthesise(self, count: int) -> Rows:
        """Complete rows drawn from p(y, x)."""
        raise self._lacks("synthetic rows")

    def _lacks(self, what: str) -> TypeError:
        return TypeError(f"{type(self).__name__} offers no {what}. Choose another surrogate.")

    def masked_loss(self, rows: Rows) -> float:
        """The task's loss on random subsets of each row: the same subsets at every call."""
        return float(masked_losses(self, rows).mean())


@torch.no_grad()
def masked_losses(surrogate: Surrogate, rows: Rows) -> Tensor:
    """(rows,) each one's mean loss on its random subsets. Of many rows, only a sample is read."""
    problem = surrogate.problem
    losses = []
    with seeded(0):
        sample = randomness.randperm(len(rows))[:MASKED_COPIES].sort().values
        copies = round(MASKED_COPIES / len(sample))
        for batch in sample.repeat(copies).split(surrogate.cases_per_batch):
            shown = problem.per_feature(random_subsets(len(batch), problem.n_groups))
            belief = surrogate.given(rows.x[batch].where(shown, torch.nan))
            losses.append(problem.task.loss(belief.prediction, rows.y[batch]))
    return torch.cat(losses).view(copies, -1).mean(0)


SURROGATES = Registry[Surrogate]("surrogate", Surrogate, ("afakit.surrogates._",))
SurrogateT = TypeVar("SurrogateT", bound=Surrogate)


def register_surrogate(surrogate: type[SurrogateT]) -> type[SurrogateT]:
    """Make a surrogate known by its ``name``, so that models with it can be saved and loaded.

    It is the twin of `afakit.policies.register`.

    Examples
    --------
    >>> from afakit.surrogates import Surrogate, register
    >>> @register
    ... class MyDensity(Surrogate):
    ...     name = "my_density"
    >>> @register  # doctest: +ELLIPSIS
    ... class Another(Surrogate):
    ...     name = "my_density"
    Traceback (most recent call last):
    ValueError: The name 'my_density' belongs to another surrogate, ...
    """
    SURROGATES.add(surrogate)
    return surrogate
