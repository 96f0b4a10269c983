"""A fitted model: the chosen policy, and the baselines that reports show beside it."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from afakit._core.environment import ROUNDING, Environment, View
from afakit._core.evaluator import evaluate
from afakit._core.problem import Rows
from afakit._core.surrogate import Belief, Surrogate
from afakit._estimators.auto import Trained, train_policy, tune_own_stop
from afakit._estimators.backed_tree import BackedTree
from afakit._estimators.baselines import with_baselines
from afakit._estimators.calibration import calibrated
from afakit._estimators.mean_budget import tree_within, with_room_for_mean
from afakit._estimators.options import Options, checked_amount
from afakit._estimators.prepare import Prepared, PreparedWithUnits
from afakit._estimators.recalibrated import Recalibrated
from afakit._estimators.refitting import before_refit
from afakit._estimators.spend_curve import Point, StopRules
from afakit._estimators.tree_trial import has_repeat_visits
from afakit._model.decision import Calibration
from afakit._model.guarantee import Guarantee
from afakit._sizes import is_wide
from afakit._stats.metrics import estimate, task_tallies
from afakit._tables.schema import Schema
from afakit._training.randomness import seeded
from afakit._training.runtime import running_on
from afakit.policies._base import Policy
from afakit.policies._random import RandomOrder
from afakit.policies._static import StaticOrder
from afakit.policies._stop_search import PolicyWithStopRule, without_stop
from afakit.policies._tree import DecisionTree

MAX_CURVE_ROWS = 1000  # validation rows


@dataclass(frozen=True)
class Model:
    schema: Schema
    # By name: the chosen methods first, and then the baselines.
    policies: dict[str, Policy]
    method: str  # the one that decides for itself when to stop
    alpha: float
    alpha_given: bool  # or mean_budget: then the stopping rule applies within a budget too
    seed: int
    budget_method: str | None = None  # the one that spends a hard budget, if it is another
    backup_method: str | None = None  # for the cases that a tree, chosen by auto, cannot serve
    # The `_validation_figures` of the chosen method and of the tree, by name.
    validation: dict[str, dict[str, Any]] = field(default_factory=dict)
    calibrations: dict[str, Calibration] = field(default_factory=dict)  # also of a tree's backup
    # Of `budget_policy`, by rising spend. It is empty if that has no stopping rule.
    curve: tuple[Point, ...] = ()

    def schema_of(self, method: str) -> Schema:
        """With that policy's own thresholds. A baseline without any has the chosen method's."""
        calibration = self.calibrations.get(method, self.schema.calibration)
        return replace(self.schema, calibration=calibration)

    @property
    def policy(self) -> Policy:
        return self.policies[self.method]

    def running_on(self, device: str) -> AbstractContextManager[torch.Generator]:
        """Every use of the model happens inside this."""
        policies = (self.policy, self.budget_policy)
        surrogates = (self._surrogate, *(policy.surrogate for policy in policies))
        return running_on(device, self.seed, *policies, *surrogates)

    @property
    def budget_policy(self) -> Policy:
        return self.policies[self.budget_method or self.method]

    @property
    def _surrogate(self) -> Surrogate:
        """The one that was chosen for the table. The policy may have another, or none."""
        return self.policies[StaticOrder.name].surrogate

    @cached_property
    def _stopper(self) -> Policy:
        return self._for_use(self.policy, with_stop=True)

    @cached_property
    def _spender(self) -> Policy:
        if not self.alpha_given:
            return self.spender_without_stop
        if isinstance(self.policy, DecisionTree):
            return self._for_use(self.budget_policy, with_stop=True)
        return self.policy

    @cached_property
    def spender_without_stop(self) -> Policy:
        return self._for_use(self.budget_policy, with_stop=False)

    def _for_use(self, policy: Policy, *, with_stop: bool) -> Policy:
        if self.backup_method is not None and isinstance(policy, DecisionTree):
            backup = self.policies[self.backup_method]
            return BackedTree(policy, self._for_use(backup, with_stop=with_stop))
        return self._recalibrated(policy if with_stop else without_stop(policy))

    def _recalibrated(self, policy: Policy) -> Policy:
        own, chosen = self.schema_of(policy.name), self.schema.calibration
        if (own.calibration.sharpness, own.calibration.shifts) == (chosen.sharpness, chosen.shifts):
            return policy
        return Recalibrated(policy, own, chosen)

    def acting(self, budget: float | None) -> tuple[Policy, float]:
        """The policy to follow, and its cap."""
        cap = checked_amount("The budget", budget, may_be_infinite=True)
        if cap is None:
            return self._stopper, self.policy.goal.max_budget
        return self._spender, cap

    @torch.no_grad()
    def expected_gain(self, belief: Belief, request: Tensor) -> Tensor:
        """(cases,) the summed utilities of the requested groups, in nats."""
        if belief.model is not self._surrogate:
            belief = self._surrogate.given(belief.values.where(belief.known, math.nan))
        return (belief.utilities * request).sum(1)

    @torch.no_grad()
    def predict(self, x: Tensor) -> Tensor:
        """What the policy would predict, had it bought all that is not NaN."""
        problem = self.schema.problem
        # Rounding depends on a row's place in its batch. Sorted, the order given cannot matter.
        distinct, place = x.nan_to_num(math.inf, math.inf).unique(dim=0, return_inverse=True)
        x = distinct.where(distinct.isfinite(), math.nan)
        paid = problem.any_in_group(~x.isnan()) & ~problem.is_free
        predictions = torch.zeros(len(x), problem.task.n_outputs)
        view = Environment(problem, x, paid=paid).view
        for policy, rows in self._rows_by_predictor(view):
            for cases in rows.nonzero()[:, 0].split(policy.surrogate.cases_per_batch):
                env = Environment(
                    problem, x[cases], budget=policy.goal.max_budget, paid=paid[cases]
                )
                belief = policy.surrogate.start(len(cases)).seeing(env.view)
                predictions[cases] = policy.predict(belief, env.view).float()
        return predictions[place]

    def _rows_by_predictor(self, view: View) -> Iterator[tuple[Policy, Tensor]]:
        """Each row goes to the first policy whose predictor is sound on it."""
        left = torch.ones(len(view.spent), dtype=torch.bool)
        for name in (self.method, self.budget_method, self.backup_method, RandomOrder.name):
            if name is None:
                continue
            policy = self.policies[name]
            rows = left & _can_predict(policy, view)
            if self.backup_method is not None and isinstance(policy, DecisionTree):
                rows &= ~policy.progress(view).met_rare_gap
            if rows.any():
                yield self._recalibrated(policy), rows
            left &= ~rows


def _can_predict(policy: Policy, view: View) -> Tensor:
    """(cases,). An agent never saw more than its budget buys, and a tree reads only its path."""
    if isinstance(policy, DecisionTree):
        return policy.progress(view).at_leaf
    return (view.spent <= policy.goal.max_budget + ROUNDING) | policy.predicts_from_any_subset


def fit_model(
    schema: Schema,
    data: PreparedWithUnits,
    options: Options,
    guarantee: Guarantee | None,
    seed: int,
) -> Model:
    """The test rows of ``data`` calibrate the ``guarantee``, and shape nothing else."""
    trained, policies = _trained_policies(data, options, guarantee, seed)
    policy, spender = trained.policy, trained.spender
    # The tree can be used on its own, as a protocol, so it is calibrated and validated too.
    in_use = sorted(policies.keys() & {policy.name, DecisionTree.name})
    schemas = {name: calibrated(schema, policies[name], data, guarantee, seed) for name in in_use}
    if trained.backup is not None:  # its errors are not a tree's, and need their own correction
        schemas[trained.backup.name] = calibrated(schema, trained.backup, data, None, seed)
    judged = data.valid
    if is_wide(data.problem):
        with seeded(seed):
            judged = judged.at_most(MAX_CURVE_ROWS)
    return Model(
        schema=schemas[policy.name],
        policies=policies,
        method=policy.name,
        alpha=policy.goal.alpha,
        alpha_given=options.alpha is not None or options.mean_budget is not None,
        seed=seed,
        budget_method=None if spender is policy else spender.name,
        # A promise is calibrated on the tree alone.
        backup_method=trained.backup.name if trained.backup and guarantee is None else None,
        validation={
            name: _held_out_figures(schemas[name], policies[name], data.train, judged)
            for name in in_use
        },
        calibrations={name: own.calibration for name, own in schemas.items()},
        curve=_curve(spender, data.valid, seed),
    )


def _trained_policies(
    data: Prepared, options: Options, guarantee: Guarantee | None, seed: int
) -> tuple[Trained, dict[str, Policy]]:
    """What was chosen, and all the model's policies by name."""
    train, valid, mean_budget = data.train, data.valid, options.mean_budget
    options = with_room_for_mean(options, data.problem)
    trained = train_policy(
        data.problem, train, valid, options, seed, repeat_visits=has_repeat_visits(data)
    )
    # A tree's probabilities come in a few steps. To raise its recall a little, it may have to
    # give the promised class to most cases.
    is_too_coarse = guarantee and guarantee.min_recall and isinstance(trained.policy, DecisionTree)
    with_rule = _best_with_stop_rule(trained)
    if with_rule is not None and mean_budget is not None:
        with_rule.stop_by(StopRules(with_rule, valid).point_at(mean_budget).rule)
        trained = trained._replace(policy=with_rule, spender=with_rule)
    elif with_rule is not None and is_too_coarse:
        tune_own_stop(with_rule, valid, train)
        trained = trained._replace(policy=with_rule, spender=with_rule)

    policies = with_baselines(trained, train, valid, seed)
    if mean_budget is not None and DecisionTree.name in policies:
        tree = policies[DecisionTree.name]
        policies[tree.name] = tree_within(mean_budget, tree, train, valid, seed)
    return trained, policies


def _best_with_stop_rule(trained: Trained) -> PolicyWithStopRule | None:
    candidates = (trained.spender, *trained.contenders)
    return next((policy for policy in candidates if isinstance(policy, PolicyWithStopRule)), None)


def _held_out_figures(schema: Schema, policy: Policy, train: Rows, valid: Rows) -> dict[str, Any]:
    """Its quality is that of a mixture that never saw ``valid``. Its spend is its own."""
    judged = before_refit(policy, train, valid)
    figures = _validation_figures(schema, judged, valid)
    if judged is not policy:
        figures["cost"] = float(evaluate(policy, valid, policy.goal.max_budget).cost.mean())
    return figures


def _validation_figures(schema: Schema, policy: Policy, valid: Rows) -> dict[str, Any]:
    """The quality of a policy's answers, and its mean spend, with its own stop."""
    task = schema.problem.task
    metric = "rmse" if schema.classes is None else "accuracy"
    trace = evaluate(policy, valid, policy.goal.max_budget)
    known = schema.problem.per_feature(trace.asked)
    tallies = task_tallies(task, schema.decided(trace.prediction), valid.y, known)
    value, _ = estimate(metric, tallies[metric])
    cost = float(trace.cost.mean())
    figures = {"metric": metric, "value": value, "cost": cost, "rows": len(valid)}
    if schema.classes is None:
        return figures
    y = valid.y.cpu().numpy()
    is_right = schema.class_numbers(trace.prediction) == y
    by_class = (is_right[y == number] for number in range(task.n_outputs))
    return figures | {"recall": [float(rows.mean()) if len(rows) else None for rows in by_class]}


def _curve(policy: Policy, valid: Rows, seed: int) -> tuple[Point, ...]:
    if not isinstance(policy, PolicyWithStopRule):
        return ()
    with seeded(seed):
        sample = valid.at_most(MAX_CURVE_ROWS)
    return StopRules(policy, sample).curve()
