"""`auto`: which policies are tried for a table, and how validation rows choose among them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from afakit._core.evaluator import Variant, evaluate
from afakit._core.problem import Goal, Problem, Rows
from afakit._core.settings import Settings
from afakit._core.stop import StopRule
from afakit._core.surrogate import Surrogate
from afakit._estimators.goal import default_goal
from afakit._estimators.held_out import allows_refit, clearly_leads, surrogate_to_judge, winner
from afakit._estimators.options import Options
from afakit._estimators.surrogate_choice import best_surrogate, choose_surrogate
from afakit._preprocessing.prepare import Prepared, PreparedWithUnits
from afakit._sizes import (
    MIN_ROWS_TO_STACK,
    MIN_ROWS_TO_TUNE,
    has_many_labelled_images,
    is_tabular,
    is_wide,
)
from afakit._training.randomness import seeded
from afakit.policies._base import Policy
from afakit.policies._fitting import fit_policy
from afakit.policies._greedy import Greedy
from afakit.policies._gsmrl import GSMRL
from afakit.policies._planner import Planner
from afakit.policies._ranking import RankingPolicy, RankingSettings
from afakit.policies._static import StaticOrder
from afakit.policies._stop_search import choose_stop
from afakit.policies._tree import DecisionTree

MAX_PLANNED_GROUPS = 64
MAX_WIDE_VALIDATION_ROWS = 2000
MAX_STOP_ROWS = 2000  # of the validation rows, on which the contenders' stops are tuned
MAX_WARM_STEPS = 1200
WARM_START_SHARE = 2 / 5  # of its usual steps, for a network that starts from another's weights
TRIAL_FOLDS = 4
MAX_ROWS_PER_SUBJECT = 1.25  # on average, for a tree to compete on a small table
NETWORK = "stack.members.network."  # in a ranking policy's state dict


class Trained(NamedTuple):
    policy: Policy  # the best at deciding when to stop
    budget_policy: Policy  # the best under a hard budget, which is often the same
    contenders: list[Policy]  # those two among them
    stops: dict[Policy, StopRule]  # of the contenders for which one was chosen
    surrogate: Surrogate  # chosen for the table, even if the policy has no use for it

    def backup_of(self, policy: Policy) -> list[Policy]:
        """The best of its rivals, if it needs one and has any."""
        rivals = (self.budget_policy, *self.contenders)
        return [rival for rival in rivals if policy.needs_backup and rival is not policy][:1]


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
    if start_from:
        trained = values.keys() & {"network_steps", "judge_steps"}
        shorter = {
            name: min(math.floor(values[name] * WARM_START_SHARE), MAX_WARM_STEPS)
            for name in trained
        }
        settings = method.make_settings({**values, **shorter})
    return fit_policy(method, settings, problem, goal, train, valid, surrogate, start_from)


def _usable_network(earlier: Policy | None, settings: Settings) -> dict[str, Tensor]:
    if not (isinstance(earlier, RankingPolicy) and isinstance(settings, RankingSettings)):
        return {}
    same_shape = all(
        getattr(earlier.settings, size) == getattr(settings, size)
        for size in ("network_width", "network_layers", "network_bins")
    )
    if not (same_shape and settings.network_steps):
        return {}
    return {name: part for name, part in earlier.state_dict().items() if name.startswith(NETWORK)}


def _scores_by_budget(
    policy: Policy, rows: Rows, budgets: Sequence[float], surrogate: Surrogate | None = None
) -> Tensor:
    """(budgets, cases) minus the loss under each hard budget."""
    predictions = policy.predictions_by_budget(rows, budgets, surrogate)
    return -torch.stack([policy.problem.task.loss(each, rows.y) for each in predictions])


def best_under_budgets(contenders: list[Policy], valid: Rows) -> Policy:
    """By the mean loss over the goal's budgets."""
    if len(contenders) == 1:
        return contenders[0]
    return winner({p: _scores_by_budget(p, valid, p.goal.budgets).mean(0) for p in contenders})


def with_own_stops(
    contenders: list[Policy], train: Rows, valid: Rows
) -> tuple[dict[Policy, StopRule], dict[Policy, Tensor]]:
    """Each one's stop, and its (cases,) returns of eq. 1 under that."""
    stops, returns = {}, {}
    for policy in contenders:
        stops[policy], trace = choose_stop(policy, surrogate_to_judge(policy, train, valid), valid)
        returns[policy] = trace.returns(valid.y, policy.goal.alpha)
    return stops, returns


# On a small table the validation rows pick by chance, so a tree that leads gets a second look.


class _Match(NamedTuple):
    tree: Policy
    rival: Policy
    surrogate: Surrogate  # the rival's
    rows: Rows  # new to the tree and to a refitted mixture. Any other overlap favours the rival


def has_repeat_visits(data: Prepared) -> bool:
    """Equal rows share a unit too, but they are independent cases that happen to look alike."""
    if not isinstance(data, PreparedWithUnits):
        return False
    units = len(np.unique(data.train_units))
    if not 0 < units < len(data.train):
        return False
    distinct_rows = data.train.x.nan_to_num(math.inf).unique(dim=0)
    return len(distinct_rows) > MAX_ROWS_PER_SUBJECT * units


def _matches(tree: Policy, rival: Policy, train: Rows, valid: Rows) -> Iterator[_Match]:
    """Folds of the training rows, unless the rival has a network that takes long to fit again."""
    if not allows_refit(type(rival), len(train)) or len(train) < TRIAL_FOLDS:
        yield _Match(tree, rival, rival.surrogate, valid)
        return
    for rest, fold in train.folds(torch.arange(len(train)) % TRIAL_FOLDS, TRIAL_FOLDS):
        regrown = fit_policy(type(tree), tree.settings, tree.problem, tree.goal, rest, valid)
        yield _Match(regrown, rival, surrogate_to_judge(rival, rest, valid), fold)


def _lead_in_return(match: _Match, stop: StopRule) -> Tensor:
    """(cases,) with each policy's own stop. ``stop`` is the rival's."""
    goal, rows = match.tree.goal, match.rows
    own = evaluate(match.tree, rows, goal.max_budget)
    other = evaluate(Variant(match.rival, stop, match.surrogate), rows, goal.max_budget)
    return own.returns(rows.y, goal.alpha) - other.returns(rows.y, goal.alpha)


def _leads_by_budget(match: _Match) -> Tensor:
    """(budgets, cases). The goal's smallest budget may be far above the lowest prices."""
    tree, rows = match.tree, match.rows
    prices = tree.problem.first_price.unique().tolist()
    budgets = [price for price in prices if 0 < price < tree.goal.budgets[0]]
    budgets += tree.goal.budgets
    own = _scores_by_budget(tree, rows, budgets)
    return own - _scores_by_budget(match.rival, rows, budgets, match.surrogate)


def tree_or_rival(
    tree: Policy, rival: Policy, stop: StopRule, train: Rows, valid: Rows
) -> tuple[Policy, Policy]:
    """The winner with its own stop, and the one under hard budgets. ``stop`` is the rival's."""
    matches = list(_matches(tree, rival, train, valid))
    if not clearly_leads(torch.cat([_lead_in_return(match, stop) for match in matches])):
        return rival, rival
    leads = torch.cat([_leads_by_budget(match) for match in matches], dim=1)
    # A tree has no second choice for a case that cannot afford its next test.
    trails_somewhere = any(clearly_leads(-lead) for lead in leads)
    return tree, tree if clearly_leads(leads.mean(0)) and not trails_somewhere else rival


def _fit_named(
    method: type[Policy],
    options: Options,
    goal: Goal,
    surrogate: Surrogate,
    train: Rows,
    valid: Rows,
    seed: int,
) -> list[Policy]:
    """With each of its alternatives. One that would undo a user's own setting is not tried."""
    problem = surrogate.problem
    values = method.default_settings(problem, len(train)) | dict(options.method_params)
    alternatives = method.alternative_settings(problem, len(train))
    fits = []
    for changes in [{}, *alternatives]:
        if changes.keys().isdisjoint(options.method_params):
            with seeded(seed):
                fits.append(fit_sized(method, values | changes, goal, surrogate, train, valid))
    return fits


def train_policy(data: Prepared, options: Options, seed: int) -> Trained:
    """Fit the method that ``options`` name, or the best of those that `auto` proposes."""
    problem, train, valid = data.problem, data.train, data.valid
    alpha_given = options.alpha is not None
    if options.method is None:
        methods = proposed_methods(
            problem, train, valid, alpha_given=alpha_given, repeat_visits=has_repeat_visits(data)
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
        fits = _fit_named(options.method, options, goal, surrogate, train, valid, seed)
        stops, returns = with_own_stops(fits, train, valid)
        policy = winner(returns)
        return Trained(policy, policy, [policy], stops, surrogate)

    contenders: list[Policy] = []
    for method in methods:
        values = method.default_settings(problem, len(train))
        first = contenders[0] if contenders else None
        with seeded(seed):
            contenders.append(fit_sized(method, values, goal, surrogate, train, valid, first))

    if DecisionTree in methods and len(valid) < MIN_ROWS_TO_TUNE:
        rival, tree = contenders
        stops, returns = with_own_stops(contenders, train, valid)
        policy = budget_policy = rival
        if returns[tree].mean() > returns[rival].mean():  # or the trial is not worth its time
            with seeded(seed):
                policy, budget_policy = tree_or_rival(tree, rival, stops[rival], train, valid)
        return Trained(policy, budget_policy, contenders, stops, surrogate)

    flexible = [rival for rival in contenders if not rival.needs_backup]
    budget_policy = best_under_budgets(flexible, valid)
    # Tuning a stop takes time. Without a stated alpha, not every loser gets a second chance.
    finalists = [
        rival
        for rival in contenders
        if alpha_given or rival.trains_per_alpha or rival in (contenders[0], budget_policy)
    ]
    with seeded(seed):
        judged = valid.at_most(MAX_STOP_ROWS)
    stops, returns = with_own_stops(finalists, train, judged)
    return Trained(winner(returns), budget_policy, contenders, stops, surrogate)
