"""From prepared rows to a model: the policy becomes a route, beside the baselines.

The estimators, the command line and the pipeline all get their default model here.
"""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch

from afakit._core.evaluator import Variant, evaluate
from afakit._core.problem import Rows
from afakit._core.stop import NO_STOP, Point
from afakit._core.tasks import Regression
from afakit._estimators.auto import Trained, fit_sized, fit_student, train_policy
from afakit._estimators.calibration import calibrate
from afakit._estimators.capabilities import ForecastsItsLoss, RefitsForMeanBudget
from afakit._estimators.conformal import decision_rule
from afakit._estimators.goal import default_cap
from afakit._estimators.imputation import completed
from afakit._estimators.options import Options
from afakit._estimators.spend_curve import SpendCurve
from afakit._model.guarantee import Guarantee, about_missed_classes
from afakit._model.model import PROTOCOL, Model
from afakit._model.routes import Route, Router
from afakit._preprocessing.prepare import Prepared
from afakit._sizes import is_tabular, is_wide
from afakit._stats.metrics import estimate, task_tallies
from afakit._tables.schema import Schema
from afakit._training.randomness import seeded
from afakit.policies._base import Policy, spending_rule
from afakit.policies._cascade import Cascade
from afakit.policies._random import RandomOrder
from afakit.policies._static import StaticOrder
from afakit.policies._stop_search import choose_stop
from afakit.policies._tree import DecisionTree
from afakit.surrogates._student.model import Student

MAX_CURVE_ROWS = 1000  # validation rows


class Routers(NamedTuple):
    """As in `Model`."""

    own_stop: Router
    under_budget: Router
    spending: Router


def fit_routers(data: Prepared, options: Options, seed: int) -> tuple[Routers, Trained]:
    """All of a model that buys and predicts. ``data`` is what `completed` returned."""
    trained = _train(data, options, seed)
    policy, stop, _ = trained
    route = Route(policy, stop, calibrate(policy, stop, data, seed))
    own_stop, spending = Router((route,)), Router((_spending(route),))
    has_stated_stop = options.alpha is not None or options.mean_budget is not None
    return Routers(own_stop, own_stop if has_stated_stop else spending, spending), trained


def fit_model(
    schema: Schema,
    data: Prepared,
    options: Options,
    guarantee: Guarantee | None,
    seed: int,
) -> Model:
    """The test rows of ``data`` calibrate the ``guarantee``, and shape nothing else."""

    def deciding(own: Router, under_budget: Router) -> Router:
        return replace(
            own, decision=decision_rule(schema, own, under_budget, guarantee, data, seed)
        )

    data = completed(data, seed)
    if guarantee is not None and schema.classes is not None:
        options = replace(options, recalls=guarantee.recall_by_number(schema.classes))
    routers, trained = fit_routers(data, options, seed)
    own_stop = deciding(routers.own_stop, routers.under_budget)
    with seeded(seed):
        sample = data.valid.at_most(MAX_CURVE_ROWS)
    baselines = {}
    for policy in _baselines(trained, data, options.mean_budget, seed):
        stop = spending_rule(policy)
        if isinstance(policy, ForecastsItsLoss):  # only a budget cuts the others short
            stop = choose_stop(policy, policy.surrogate.blind(), sample)
        alone = Router((Route(policy, stop, calibrate(policy, stop, data, seed)),))
        baselines[policy.name] = deciding(alone, alone)
    validated = {PROTOCOL: baselines[PROTOCOL]} if PROTOCOL in baselines else {}
    validated[trained.policy.name] = own_stop

    judged = sample if is_wide(data.problem) else data.valid
    validation = {
        name: _validation_figures(schema, router, judged) for name, router in validated.items()
    }
    curve: tuple[Point, ...] = ()
    if trained.policy.takes_stop_rule:
        own_spend = validation[trained.policy.name]["cost"]
        curve = SpendCurve(trained.policy, sample).points(own_spend)
    return Model(
        schema=schema,
        own_stop=own_stop,
        under_budget=replace(routers.under_budget, decision=own_stop.decision),
        spending=replace(routers.spending, decision=own_stop.decision),
        baselines=baselines,
        seed=seed,
        guarantee=guarantee,
        validation=validation,
        curve=curve,
    )


def warn_of_missed_classes(model: Model, data: Prepared) -> None:
    """By the recalls on validation rows, since a model finds far more of those that it learned."""
    schema = model.schema
    if schema.classes is None:
        return
    counts = torch.bincount(data.valid.y, minlength=len(schema.classes)).tolist()
    names = list(map(str, schema.spelled(schema.classes)))
    recalls = model.validation[model.policy.name]["recall"]
    for_agreement = model.guarantee is not None and model.guarantee.min_agreement is not None
    for sentence in about_missed_classes(names, counts, recalls, for_agreement=for_agreement):
        warnings.warn(f"On validation rows: {sentence}", stacklevel=4)


def _spending(route: Route) -> Route:
    return replace(route, stop=spending_rule(route.policy))


def _train(data: Prepared, options: Options, seed: int) -> Trained:
    """What `train_policy` gives, unless a mean budget needs another stop."""
    mean_budget = options.mean_budget
    if mean_budget is None:
        return train_policy(data, options, seed)
    if options.max_budget is None:  # hard cases need more than the mean
        options = replace(options, max_budget=max(default_cap(data.problem), 2 * mean_budget))
    trained = train_policy(data, options, seed)
    policy = trained.policy
    if not policy.takes_stop_rule:
        return trained._replace(policy=_within(mean_budget, policy, data, seed))
    return trained._replace(stop=SpendCurve(policy, data.valid).point_at(mean_budget).rule)


def _within(mean_budget: float | None, policy: Policy, data: Prepared, seed: int) -> Policy:
    if mean_budget is None or not isinstance(policy, RefitsForMeanBudget):
        return policy
    with seeded(seed):
        return policy.within(mean_budget, data.train, data.valid)


def _baselines(
    trained: Trained, data: Prepared, mean_budget: float | None, seed: int
) -> Iterator[Policy]:
    """A fixed order, a random one and, for a table, a tree. The model's own is not fitted again."""
    problem, rows, own = data.problem, len(data.train), trained.policy
    surrogate = trained.surrogate
    sized: dict[type[Policy], dict[str, Any]]
    if is_tabular(problem):
        if not isinstance(surrogate, Student):
            surrogate = fit_student(data, own.goal.max_budget, seed)
        tree = DecisionTree.default_settings(problem, rows)
        sized = {Cascade: {}, RandomOrder: {"network_steps": 0}, DecisionTree: tree}
    else:
        orders = (StaticOrder, RandomOrder)
        sized = {order: order.settings_without_stack(problem, rows) for order in orders}
    for method, values in sized.items():
        if method.name == own.name:
            yield own
            continue
        with seeded(seed):
            policy = fit_sized(method, values, own.goal, surrogate, data.train, data.valid)
        yield _within(mean_budget, policy, data, seed)


def _validation_figures(schema: Schema, router: Router, valid: Rows) -> dict[str, Any]:
    """The quality of the answers, by a mixture that never saw ``valid``, and the mean spend."""
    task, cap = schema.problem.task, router.policy.goal.max_budget
    surrogate = router.surrogate.blind()
    trace = evaluate(Variant(router, NO_STOP, surrogate), valid, cap)
    with seeded(0):
        spending = valid.at_most(MAX_CURVE_ROWS)
    own = trace if surrogate is router.surrogate else evaluate(router, spending, cap)
    figures: dict[str, Any] = {"cost": float(own.cost.mean()), "rows": len(valid)}
    prediction = trace.prediction
    if (classes := router.decision.answers(schema, prediction).classes) is not None:
        y = valid.y.cpu().numpy()
        by_class = ((classes == y)[y == number] for number in range(task.n_outputs))
        recall = [float(rows.mean()) if len(rows) else None for rows in by_class]
        accuracy = float(np.mean(classes == y))
        return {"metric": "accuracy", "value": accuracy, **figures, "recall": recall}
    if isinstance(task, Regression):
        prediction = torch.as_tensor(
            task.standardised(schema.targets(prediction.double().cpu().numpy()))
        ).float()
    tallies = task_tallies(task, prediction, valid.y, schema.problem.per_feature(trace.asked))
    return {"metric": "rmse", "value": estimate("rmse", tallies["rmse"])[0], **figures}
