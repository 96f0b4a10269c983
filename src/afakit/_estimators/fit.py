"""From prepared rows to a model: the chosen policies become routes, beside the baselines.

The estimators, the command line and the pipeline all get their default model here.
"""

import warnings
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch

from afakit._core.environment import ROUNDING
from afakit._core.evaluator import Variant, evaluate
from afakit._core.problem import Rows
from afakit._core.stop import NO_STOP, Point
from afakit._core.tasks import Regression
from afakit._estimators.auto import Trained, fit_sized, train_policy, with_own_stops
from afakit._estimators.calibration import calibrate
from afakit._estimators.conformal import decision_rule
from afakit._estimators.goal import default_cap
from afakit._estimators.held_out import surrogate_to_judge
from afakit._estimators.imputation import completed
from afakit._estimators.options import Options
from afakit._model.guarantee import Guarantee, about_missed_classes
from afakit._model.model import Model
from afakit._model.routes import Route, Router
from afakit._preprocessing.prepare import PreparedWithUnits
from afakit._sizes import is_tabular, is_wide
from afakit._stats.metrics import estimate, task_tallies
from afakit._tables.schema import Schema
from afakit._training.randomness import seeded
from afakit.policies._base import Policy, spending_rule
from afakit.policies._fitting import fit_policy
from afakit.policies._random import RandomOrder
from afakit.policies._static import StaticOrder
from afakit.policies._stop_search import SpendCurve
from afakit.policies._tree import DecisionTree

MAX_CURVE_ROWS = 1000  # validation rows
ALPHA_RANGE = 100  # for a mean budget, a tree's alpha is sought within this factor of the default
BISECTIONS = 6


class Routers(NamedTuple):
    """As in `Model`."""

    own_stop: Router
    under_budget: Router
    spending: Router


def fit_routers(
    data: PreparedWithUnits, options: Options, seed: int, *, for_recall: bool = False
) -> tuple[Routers, Trained]:
    """All of a model that buys and predicts, and the contenders that it was chosen from.

    ``data`` is what `completed` returned.
    """
    trained = _train(data, options, seed, for_recall)
    policy, budget_policy = trained.policy, trained.budget_policy
    stops = {each: trained.stops.get(each, NO_STOP) for each in trained.contenders}
    in_use = dict.fromkeys([policy, budget_policy, *trained.backup_of(policy)])
    routes = {
        each: Route(each, stops[each], calibrate(each, stops[each], data, seed)) for each in in_use
    }

    def router(first: Policy) -> Router:
        return Router(tuple(routes[each] for each in (first, *trained.backup_of(first))))

    spending = Router(tuple(map(_spending, router(budget_policy).routes)))
    under_budget = spending
    if options.alpha is not None or options.mean_budget is not None:  # then the stop applies too
        under_budget = router(budget_policy if policy.needs_backup else policy)
    return Routers(router(policy), under_budget, spending), trained


def fit_model(
    schema: Schema,
    data: PreparedWithUnits,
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
    for_recall = guarantee is not None and bool(guarantee.min_recall)
    routers, trained = fit_routers(data, options, seed, for_recall=for_recall)
    own_stop = deciding(routers.own_stop, routers.under_budget)
    chosen = own_stop.routes[0]
    baselines = {}
    for order in (StaticOrder, RandomOrder):
        values = order.settings_without_stack(data.problem, len(data.train))
        route = _spending(replace(chosen, policy=_baseline(order, values, trained, data, seed)))
        baselines[order.name] = replace(own_stop, routes=(route,))
    validated = {chosen.policy.name: replace(own_stop, routes=(chosen,))}
    if is_tabular(data.problem) or DecisionTree is options.method:
        # The tree can be used on its own, as a protocol, so it is calibrated and validated too.
        tree = _tree(trained, data, options.mean_budget, seed)
        route = chosen
        if tree is not chosen.policy:
            route = Route(tree, NO_STOP, calibrate(tree, NO_STOP, data, seed))
        alone = Router((route,))
        validated[tree.name] = baselines[tree.name] = deciding(alone, alone)

    with seeded(seed):
        sample = data.valid.at_most(MAX_CURVE_ROWS)
    judged = sample if is_wide(data.problem) else data.valid
    curve: tuple[Point, ...] = ()
    if trained.budget_policy.takes_stop_rule:
        curve = SpendCurve(trained.budget_policy, sample).points()
    return Model(
        schema=schema,
        own_stop=own_stop,
        under_budget=replace(routers.under_budget, decision=own_stop.decision),
        spending=replace(routers.spending, decision=own_stop.decision),
        baselines=baselines,
        seed=seed,
        guarantee=guarantee,
        validation={
            name: _validation_figures(schema, router, data.train, judged)
            for name, router in validated.items()
        },
        curve=curve,
    )


def warn_of_missed_classes(model: Model, data: PreparedWithUnits) -> None:
    """By the recalls on validation rows, since a model finds far more of those that it learned."""
    schema = model.schema
    if schema.classes is None:
        return
    counts = torch.bincount(data.valid.y, minlength=len(schema.classes)).tolist()
    names = list(map(str, schema.spelled(schema.classes)))
    recalls = model.validation[model.policy.name]["recall"]
    for sentence in about_missed_classes(names, counts, recalls):
        warnings.warn(f"On validation rows: {sentence}", stacklevel=4)


def _spending(route: Route) -> Route:
    return replace(route, stop=spending_rule(route.policy))


def _train(data: PreparedWithUnits, options: Options, seed: int, for_recall: bool) -> Trained:
    """What `train_policy` chooses, unless a mean budget or a recall needs another stop."""
    mean_budget = options.mean_budget
    if mean_budget is not None and options.max_budget is None:  # hard cases need more than the mean
        options = replace(options, max_budget=max(default_cap(data.problem), 2 * mean_budget))
    trained = train_policy(data, options, seed)
    # A tree's probabilities come in a few steps. To raise its recall a little, it may have to
    # give that class to most cases.
    if mean_budget is None and not (for_recall and trained.policy.needs_backup):
        return trained
    for policy in (trained.budget_policy, *trained.contenders):
        if not policy.takes_stop_rule:
            continue
        if mean_budget is None:
            stops, _ = with_own_stops([policy], data.train, data.valid)
        else:
            stops = {policy: SpendCurve(policy, data.valid).point_at(mean_budget).rule}
        return trained._replace(policy=policy, budget_policy=policy, stops=trained.stops | stops)
    if mean_budget is None:
        return trained
    tree = _tree_within(mean_budget, trained.policy, data.train, data.valid, seed)
    return Trained(tree, tree, [tree], {}, trained.surrogate)


def _baseline(
    method: type[Policy],
    values: dict[str, Any],
    trained: Trained,
    data: PreparedWithUnits,
    seed: int,
) -> Policy:
    """A contender is not fitted again."""
    for contender in trained.contenders:
        if contender.name == method.name:
            return contender
    first = trained.contenders[0]
    with seeded(seed):
        return fit_sized(
            method, values, first.goal, trained.surrogate, data.train, data.valid, first
        )


def _tree(
    trained: Trained, data: PreparedWithUnits, mean_budget: float | None, seed: int
) -> Policy:
    values = DecisionTree.default_settings(data.problem, len(data.train))
    tree = _baseline(DecisionTree, values, trained, data, seed)
    if mean_budget is None or tree is trained.policy:
        return tree
    return _tree_within(mean_budget, tree, data.train, data.valid, seed)


def _tree_within(mean_budget: float, tree: Policy, train: Rows, valid: Rows, seed: int) -> Policy:
    """A tree has no stop rule, so it is grown again for other alphas, by bisection.

    Of those that keep to the mean, the one with the lowest validation loss is returned.
    """
    goal = tree.goal

    def grown(alpha: float, cap: float) -> Policy:
        with seeded(seed):
            own_goal = replace(goal, alpha=alpha, max_budget=cap)
            other = fit_policy(type(tree), tree.settings, tree.problem, own_goal, train, valid)
        other.goal = goal  # a model's policies share one
        return other

    losses: dict[Policy, float] = {}
    low, high = goal.alpha / ALPHA_RANGE, goal.alpha * ALPHA_RANGE
    for attempt in range(BISECTIONS):
        alpha = (low * high) ** 0.5
        candidate = grown(alpha, goal.max_budget) if attempt else tree
        trace = evaluate(candidate, valid, goal.max_budget)
        if trace.cost.mean() <= mean_budget + ROUNDING:
            losses[candidate] = -float(trace.returns(valid.y, 0).mean())
            high = alpha
        else:
            low = alpha
    # A tree that never spends more than the mean keeps to it too, and may make better use of it.
    capped = grown(goal.alpha / ALPHA_RANGE, min(mean_budget, goal.max_budget))
    losses[capped] = -float(evaluate(capped, valid, goal.max_budget).returns(valid.y, 0).mean())
    return min(losses, key=losses.__getitem__)


def _validation_figures(schema: Schema, router: Router, train: Rows, valid: Rows) -> dict[str, Any]:
    """The quality of the answers, by a mixture that never saw ``valid``, and the mean spend."""
    task, cap = schema.problem.task, router.policy.goal.max_budget
    surrogate = surrogate_to_judge(router.policy, train, valid)
    trace = evaluate(Variant(router, NO_STOP, surrogate), valid, cap)
    own = trace if surrogate is router.surrogate else evaluate(router, valid, cap)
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
