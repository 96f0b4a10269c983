"""Training with no tuning: sizes follow the table, and validation rows make the choices."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from afakit._core.evaluator import Trace, evaluate
from afakit._core.problem import Goal, Problem, Rows
from afakit._core.settings import Settings
from afakit._core.surrogate import Surrogate
from afakit._estimators.contest import merits_by_budget, winner
from afakit._estimators.goal import default_goal
from afakit._estimators.options import Options
from afakit._estimators.refitting import allows_refit, before_refit
from afakit._estimators.surrogate_choice import best_surrogate, choose_surrogate, recipe_of
from afakit._estimators.tree_trial import tree_wins
from afakit._predictors.network import MaskedNetwork
from afakit._sizes import (
    MIN_ROWS_TO_STACK,
    MIN_ROWS_TO_TUNE,
    has_many_labelled_images,
    is_tabular,
    is_wide,
)
from afakit._training.randomness import seeded
from afakit.policies._base import Policy
from afakit.policies._fitting import Recipe, fit_recipe
from afakit.policies._greedy import Greedy
from afakit.policies._gsmrl import GSMRL
from afakit.policies._planner import Planner
from afakit.policies._ranking import RankingPolicy, RankingSettings
from afakit.policies._static import StaticOrder
from afakit.policies._stop_search import PolicyWithStopRule, without_stop
from afakit.policies._tree import DecisionTree

MAX_PLANNED_GROUPS = 64
MAX_WIDE_VALIDATION_ROWS = 2000
MAX_STOP_ROWS = 2000  # of the validation rows, on which the contenders' stops are tuned
MAX_WARM_STEPS = 1200
WARM_START_SHARE = 2 / 5  # of its usual steps, for a network that starts from another's weights


class Trained(NamedTuple):
    policy: Policy  # the best at deciding when to stop
    spender: Policy  # the best under a hard budget, which is often the same
    contenders: list[Policy]  # those two among them
    surrogate: Surrogate  # chosen for the table, even if the policy has no use for it

    @property
    def backup(self) -> Policy | None:
        """Where a tree has won, the best of its rivals."""
        if not isinstance(self.policy, DecisionTree):
            return None
        rivals = (self.spender, *self.contenders)
        return next((rival for rival in rivals if rival is not self.policy), None)


def proposed_methods(
    problem: Problem, train: Rows, valid: Rows, *, alpha_given: bool, repeat_visits: bool = False
) -> list[type[Policy]]:
    """What `auto` tries, simplest first."""
    # Greedy cannot plan for time.
    methods: list[type[Policy]] = [StaticOrder] if problem.time_order else [Greedy, StaticOrder]
    # The agent always stops itself, so it needs a price for that.
    if (alpha_given or problem.time_order) and set(problem.rules) <= set(GSMRL.honours):
        methods.append(GSMRL)
    if has_many_labelled_images(problem, len(train)):
        # A single round leaves greedy little to adapt to.
        return methods[:2] if problem.max_rounds == 1 else methods[:1]
    if len(valid) < MIN_ROWS_TO_TUNE:
        # A mixture of few rows smooths jumps and sharp rules away, and a tree does not. For
        # classes, the stack's boosted trees mend that as soon as there are rows for them.
        is_smoothed = problem.task.name == "regression" or len(train) < MIN_ROWS_TO_STACK
        # Its trial counts each row as evidence, so the visits of a few subjects let it win by luck.
        tree_competes = is_tabular(problem) and is_smoothed and not repeat_visits
        return [methods[0], DecisionTree] if tree_competes else methods[:1]
    if is_tabular(problem):
        if problem.n_groups <= MAX_PLANNED_GROUPS and set(problem.rules) <= set(Planner.honours):
            methods.append(Planner)
        methods.append(DecisionTree)
    return methods


def fit_sized(
    method: type[Policy],
    values: Mapping[str, Any],
    goal: Goal,
    surrogate: Surrogate,
    train: Rows,
    valid: Rows,
    earlier: Policy | None = None,
) -> Policy:
    """Fit a method with these settings, on the table's surrogate unless it has one of its own.

    Its network starts from that of an ``earlier`` policy if it can, which saves steps.
    """
    problem = surrogate.problem
    own = method.fixed_surrogate
    if own is not None and type(surrogate) is not own:
        surrogate = best_surrogate([own], problem, train, valid)
    settings = method.make_settings(values)
    start_from = _usable_network(earlier, settings)
    if start_from is not None:
        trained = values.keys() & {"network_steps", "judge_steps"}
        shorter = {
            name: min(math.floor(values[name] * WARM_START_SHARE), MAX_WARM_STEPS)
            for name in trained
        }
        settings = method.make_settings({**values, **shorter})
    recipe = Recipe(method, settings, recipe_of(surrogate))
    return fit_recipe(recipe, problem, goal, train, valid, surrogate, start_from)


def _usable_network(earlier: Policy | None, settings: Settings) -> MaskedNetwork | None:
    if not (isinstance(earlier, RankingPolicy) and isinstance(settings, RankingSettings)):
        return None
    same_shape = all(
        getattr(earlier.settings, size) == getattr(settings, size)
        for size in ("network_width", "network_layers", "network_bins")
    )
    return earlier.network if same_shape and settings.network_steps else None


def tune_own_stop(policy: Policy, valid: Rows, train: Rows | None = None) -> Trace:
    """Give the policy its best stopping rule, if it needs one. Returns what it then does.

    Pass the ``train`` rows if its surrogate may have been refitted on ``valid`` too.
    """
    goal = policy.goal
    judged = policy if train is None else before_refit(policy, train, valid)
    if not isinstance(policy, PolicyWithStopRule):
        return evaluate(judged, valid, goal.max_budget)
    # The last of the budgets is the largest, but for rounding.
    traces = judged.per_budget(valid, [*goal.budgets[:-1], goal.max_budget])
    rule = policy.best_stop(traces, valid.y, goal.alpha)
    policy.stop_by(rule)
    return rule.applied(traces)


def best_under_budgets(contenders: list[Policy], valid: Rows) -> Policy:
    """By the mean loss over the goal's budgets."""
    if len(contenders) == 1:
        return contenders[0]
    return winner({p: merits_by_budget(p, valid, p.goal.budgets).mean(0) for p in contenders})


def best_with_own_stop(contenders: list[Policy], valid: Rows, train: Rows | None = None) -> Policy:
    """By the return of eq. 1. Each contender gets its stopping rule."""
    traces = {policy: tune_own_stop(policy, valid, train) for policy in contenders}
    return winner({p: trace.returns(valid.y, p.goal.alpha) for p, trace in traces.items()})


def _tree_or(
    rival: Policy, tree: Policy, train: Rows, valid: Rows, seed: int
) -> tuple[Policy, Policy]:
    """On a small table: the winner with its own stop, and the one under hard budgets."""
    traces = (tune_own_stop(policy, valid, train) for policy in (tree, rival))
    own, other = (trace.returns(valid.y, tree.goal.alpha).mean() for trace in traces)
    if own <= other:  # then the trial is not worth its time
        return rival, rival
    with seeded(seed):
        wins = tree_wins(tree, rival, train, valid)
    return tree if wins.with_own_stop else rival, tree if wins.under_budgets else rival


def _fit_named(
    method: type[Policy],
    options: Options,
    goal: Goal,
    surrogate: Surrogate,
    train: Rows,
    valid: Rows,
    seed: int,
) -> Policy:
    """With its stopping rule. An alternative that would undo a user's own setting is not tried."""
    problem = surrogate.problem
    values = method.default_settings(problem, len(train)) | dict(options.method_params)
    alternatives = method.alternative_settings(problem, len(train))
    fits = []
    for changes in [{}, *alternatives]:
        if changes.keys().isdisjoint(options.method_params):
            with seeded(seed):
                fits.append(fit_sized(method, values | changes, goal, surrogate, train, valid))
    return best_with_own_stop(fits, valid, train)


def train_policy(
    problem: Problem,
    train: Rows,
    valid: Rows,
    options: Options,
    seed: int,
    *,
    repeat_visits: bool = False,
) -> Trained:
    """Fit the method that ``options`` name, or the best of those that `auto` proposes."""
    alpha_given = options.alpha is not None
    if options.method is None:
        methods = proposed_methods(
            problem, train, valid, alpha_given=alpha_given, repeat_visits=repeat_visits
        )
    else:
        methods = [options.method]
    for method in methods:
        method.check_can_handle(problem)

    if is_wide(problem):
        with seeded(seed):
            valid = valid.at_most(MAX_WIDE_VALIDATION_ROWS)
    may_refit = allows_refit(methods[0], len(train))
    with seeded(seed):
        surrogate = choose_surrogate(options.surrogate, problem, train, valid, may_refit=may_refit)
    goal = default_goal(surrogate, train, options.alpha, options.max_budget)

    if options.method is not None:
        policy = _fit_named(options.method, options, goal, surrogate, train, valid, seed)
        return Trained(policy, policy, [policy], surrogate)

    contenders: list[Policy] = []
    for method in methods:
        values = method.default_settings(problem, len(train))
        first = contenders[0] if contenders else None
        with seeded(seed):
            contenders.append(fit_sized(method, values, goal, surrogate, train, valid, first))

    if DecisionTree in methods and len(valid) < MIN_ROWS_TO_TUNE:
        rival, tree = contenders
        policy, spender = _tree_or(rival, tree, train, valid, seed)
        return Trained(policy, spender, contenders, surrogate)

    # A tree has no second choice for a case that cannot afford its next test.
    flexible = [rival for rival in contenders if not isinstance(rival, DecisionTree)]
    spender = best_under_budgets(flexible, valid)
    # Tuning a stop takes time. Without a stated alpha, not every loser gets a second chance.
    finalists = [
        rival
        for rival in contenders
        if alpha_given or rival.trains_per_alpha or rival in (contenders[0], spender)
    ]
    with seeded(seed):
        judged = valid.at_most(MAX_STOP_ROWS)
    return Trained(best_with_own_stop(finalists, judged, train), spender, contenders, surrogate)


def fit_auto(
    problem: Problem, train: Rows, valid: Rows, max_budget: float, seed: int, own_stop: bool = False
) -> Policy:
    """The estimators' default policy, as it acts under a hard budget or with its ``own_stop``."""
    trained = train_policy(problem, train, valid, Options(max_budget=max_budget), seed)
    return trained.policy if own_stop else without_stop(trained.spender)
