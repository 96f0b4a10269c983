"""What every acquisition method provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, TypeVar

import torch
from torch import Tensor

from afakit._core.environment import ROUNDING, View
from afakit._core.evaluator import Decision, Trace, evaluate, final_view, traces_by_budget
from afakit._core.problem import PRICE_RULES, Goal, Problem, Rows
from afakit._core.registry import Method, Registry
from afakit._core.stop import NO_STOP, StopRule, negligible_gain
from afakit._core.surrogate import Belief, Surrogate
from afakit._training.runtime import running_on


class Policy(Method, ABC):
    """Decides, for a batch of cases, what to buy next, when to stop and what to predict.

    A subclass implements `fit` and `decide`. Its constructor builds an untrained policy, and all
    that `fit` learns must be in its ``state_dict``, as parameters or buffers: that is what a saved
    model holds. To get a predictor and a stopping rule for free, subclass `RankingPolicy`.

    Parameters
    ----------
    problem : Problem
    goal : Goal
    surrogate : Surrogate, optional
        Fitted already. It is given if ``needs_surrogate`` is true.
    settings : Settings, optional
        An instance of ``settings_type``.

    Attributes
    ----------
    name : str
        Its name in settings, results and saved models. By default the class's name in snake case.
    label : str
        Its name in figures and reports.
    settings_type : subclass of Settings
    tasks : tuple of str
        Those of "classification", "regression" and "reconstruction" that it handles.
    honours : tuple of str
        Those of "shared_costs", "requires" and "max_rounds" under which it can work. It is refused
        a problem that uses another.
    needs_surrogate : bool
    fixed_surrogate : subclass of Surrogate or None
        The only surrogate that the method is defined on.
    trains_per_alpha : bool
        Whether it learns when to stop from ``goal.alpha``. Otherwise one fit serves every alpha.

    Examples
    --------
    >>> from afakit import datasets
    >>> from afakit.evaluation import Decision, evaluate, fit_policy, prepare
    >>> from afakit.policies import Policy
    >>> class UntilSure(Policy):
    ...     tasks = ("classification",)
    ...
    ...     def fit(self, train, valid):
    ...         pass
    ...
    ...     def decide(self, belief, view):
    ...         unsure = belief.prediction.amax(1, keepdim=True) < 0.95
    ...         return Decision(view.best(belief.utilities) & unsure, belief.prediction)
    >>> UntilSure.name, UntilSure.label
    ('until_sure', 'Until sure')
    >>> data = prepare(datasets.load("breast_cancer"))
    >>> trace = evaluate(fit_policy(UntilSure, data), data.test)
    >>> float(trace.cost.min()), bool(trace.cost.max() > 1)
    (1.0, True)
    """

    honours: ClassVar[tuple[str, ...]] = PRICE_RULES
    needs_surrogate: ClassVar[bool] = True
    fixed_surrogate: ClassVar[type[Surrogate] | None] = None
    trains_per_alpha: ClassVar[bool] = False
    buys_everything: ClassVar[bool] = False  # a reference point, scored with no budget
    reproduction_only: ClassVar[bool] = False  # a baseline that the estimators do not offer
    # Whether its predictor is sound on any subset, and not only on those that a budget buys.
    predicts_from_any_subset: ClassVar[bool] = False
    # Whether it would buy until the money ran out, so that a stop rule is chosen for it.
    takes_stop_rule: ClassVar[bool] = False
    # Whether it learns from rows in which an informative gap stands as a value.
    reads_gaps_as_values: ClassVar[bool] = True

    def __init__(
        self, problem: Problem, goal: Goal, surrogate: Surrogate | None = None, settings: Any = None
    ) -> None:
        super().__init__()
        self.check_can_handle(problem)
        if self.needs_surrogate and surrogate is None:
            raise ValueError(f"{type(self).__name__} needs a fitted surrogate.")
        self.problem = problem
        self.goal = goal
        self.settings = self.settings_type() if settings is None else settings
        # Held in a tuple, so that the shared, frozen surrogate stays out of the state dict.
        self._surrogate = (Surrogate(problem) if surrogate is None else surrogate,)
        self.history: list[dict[str, float]] = []  # training progress, for reports
        # What `evaluate` applies. It is not saved: a model's routes hold their own rules.
        self.stop_rule = NO_STOP

    @classmethod
    def check_can_handle(cls, problem: Problem) -> None:
        super().check_can_handle(problem)
        if refused := [rule for rule in problem.rules if rule not in cls.honours]:
            raise ValueError(
                f"The method {cls.name} cannot honour {' or '.join(refused)}. "
                "Choose another method, such as auto."
            )

    @classmethod
    def default_settings(cls, problem: Problem, rows: int) -> dict[str, Any]:
        """The sizes that the estimators use for so many training rows, over the class's own."""
        return {}

    @classmethod
    def alternative_settings(cls, problem: Problem, rows: int) -> list[dict[str, Any]]:
        """Changes to `default_settings` that the estimators also try. Validation rows choose."""
        return []

    @classmethod
    def parts(cls, settings: Any) -> tuple[type, ...]:
        # The classes that it looks up by name under these settings. Its imports do not show them.
        return ()

    @property
    def surrogate(self) -> Surrogate:
        return self._surrogate[0]

    @abstractmethod
    def fit(self, train: Rows, valid: Rows) -> None:
        """Learn from ``train``. Choose among checkpoints and settings on ``valid``."""

    @abstractmethod
    def decide(self, belief: Belief, view: View) -> Decision:
        """What to buy next, and what to predict if nothing more is bought."""

    def predict(self, belief: Belief, view: View) -> Tensor:
        """The prediction of `decide` alone."""
        return self.decide(belief, view)[1]

    def can_predict(self, view: View) -> Tensor:
        """(cases,) whether its predictor was trained on subsets like the one in hand."""
        return (view.spent <= self.goal.max_budget + ROUNDING) | self.predicts_from_any_subset

    def can_serve(self, view: View) -> Tensor:
        """(cases,) whether it should keep the case, where a backup could take over."""
        return torch.ones_like(view.spent, dtype=torch.bool)

    @property
    def min_rows_to_tune_stop(self) -> float:
        # With fewer validation rows, its ``gain`` is trusted to be the expected fall in the loss.
        return 0

    def loss_of_stopping(self, trace: Trace, y: Tensor) -> Tensor:
        # (cases,) by which its stop is tuned on validation rows.
        return self.problem.task.loss(trace.prediction, y)

    @property
    def stops_itself(self) -> bool:
        """Whether the policy stops before its budget runs out, by a rule that it learned."""
        return False

    @property
    def plans_for_budget(self) -> bool:
        """Whether a smaller budget can change the purchases, and not only end them sooner."""
        return True

    def per_budget(self, rows: Rows, budgets: Sequence[float], seed: int = 0) -> dict[float, Trace]:
        """A trace for each hard budget, from as few replays as the policy allows."""
        return traces_by_budget(self, rows, budgets, seed, replans=self.plans_for_budget)

    def validation_return(self, valid: Rows) -> float:
        trace = evaluate(self, valid, self.goal.max_budget)
        return float(trace.returns(valid.y, self.goal.alpha).mean())

    def soft_variants(self) -> Iterator[float]:
        """Switch in turn to each variant that limits its own mean cost, and yield its budget."""
        yield from ()

    def describe(self) -> dict[str, str]:
        """The choices that a result must name, such as the predictor."""
        return {}


def budget_changes_purchases(problem: Problem) -> bool:
    """Of a policy that buys one group at a time. Under one price and no rule, it does not."""
    return bool(problem.rules) or len(set(problem.prices) - {0}) > 1


def spending_rule(policy: Policy) -> StopRule:
    """Spend any budget, short of buying what can tell nothing. A stop that was learned stays."""
    return StopRule(gain=negligible_gain(policy.problem)) if policy.takes_stop_rule else NO_STOP


@torch.no_grad()
def final_predictions(
    predict: Callable[[Belief, View], Tensor],
    surrogate: Surrogate,
    trace: Trace,
    rows: Rows,
    cap: float,
    seed: int = 0,
) -> Tensor:
    """(cases, outputs) a policy's ``predict`` on the trace's purchases, whoever made them."""
    predictions = []
    with running_on(rows.x.device, seed, surrogate):
        for cases in torch.arange(len(rows)).split(surrogate.cases_per_batch):
            view = final_view(trace, rows, cap, cases)
            belief = surrogate.start(len(cases)).seeing(view)
            predictions.append(predict(belief, view).float())
    return torch.cat(predictions)


POLICIES = Registry[Policy]("policy", Policy, ("afakit.policies._", "afakit.policies._papers."))
PolicyT = TypeVar("PolicyT", bound=Policy)


def register(policy: type[PolicyT]) -> type[PolicyT]:
    """Make a policy known by its ``name``, so that models with it can be saved and loaded.

    A saved model holds that name, and never code or an import path. So the module that registers
    the policy must be imported before `afakit.load` is called.

    Parameters
    ----------
    policy : subclass of Policy

    Returns
    -------
    The same class, so that this can be a decorator.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from afakit import AcquisitionClassifier
    >>> from afakit.policies import Choice, RankingPolicy, register
    >>> @register
    ... class Dearest(RankingPolicy):
    ...     def choose(self, belief, view):
    ...         return Choice(view.best(view.price))
    >>> model = AcquisitionClassifier("dearest", costs=[1, 4, 2, 3])
    >>> model.fit(*load_iris(return_X_y=True)).start(budget=4).next().features
    ('1',)
    """
    POLICIES.add(policy)
    return policy
