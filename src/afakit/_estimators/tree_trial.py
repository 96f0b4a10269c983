"""A second look at a tree that leads on a small table, whose validation rows pick by chance."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from afakit._core.evaluator import evaluate
from afakit._core.problem import Rows
from afakit._estimators.contest import clearly_leads, merits_by_budget
from afakit._estimators.prepare import Prepared, PreparedWithUnits
from afakit._estimators.refitting import allows_refit, before_refit
from afakit.policies._base import Policy
from afakit.policies._fitting import Recipe, fit_recipe
from afakit.policies._stop_search import without_stop

FOLDS = 4
MAX_ROWS_PER_SUBJECT = 1.25  # on average


class Wins(NamedTuple):
    with_own_stop: bool
    under_budgets: bool


class _Match(NamedTuple):
    tree: Policy
    rival: Policy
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


def tree_wins(tree: Policy, rival: Policy, train: Rows, valid: Rows) -> Wins:
    matches = list(_matches(tree, rival, train, valid))
    if not clearly_leads(torch.cat([_lead_in_return(match) for match in matches])):
        return Wins(with_own_stop=False, under_budgets=False)
    leads = torch.cat([_leads_by_budget(match) for match in matches], dim=1)
    # A tree has no second choice for a case that cannot afford its next test.
    trails_somewhere = any(clearly_leads(-lead) for lead in leads)
    serves_budgets = clearly_leads(leads.mean(0)) and not trails_somewhere
    return Wins(with_own_stop=True, under_budgets=serves_budgets)


def _matches(tree: Policy, rival: Policy, train: Rows, valid: Rows) -> Iterator[_Match]:
    """Folds of the training rows, unless the rival has a network that takes long to fit again."""
    if not allows_refit(type(rival), len(train)) or len(train) < FOLDS:
        yield _Match(tree, rival, valid)
        return
    recipe = Recipe(type(tree), tree.settings)
    folds = torch.arange(len(train)) % FOLDS
    for fold in range(FOLDS):
        rest = train[folds != fold]
        regrown = fit_recipe(recipe, tree.problem, tree.goal, rest, valid)
        yield _Match(regrown, before_refit(rival, rest, valid), train[folds == fold])


def _lead_in_return(match: _Match) -> Tensor:
    """(cases,) with each policy's own stop."""
    goal, rows = match.tree.goal, match.rows
    own, other = (evaluate(policy, rows, goal.max_budget) for policy in (match.tree, match.rival))
    return own.returns(rows.y, goal.alpha) - other.returns(rows.y, goal.alpha)


def _leads_by_budget(match: _Match) -> Tensor:
    """(budgets, cases). The goal's smallest budget may be far above the lowest prices."""
    tree, rows = match.tree, match.rows
    prices = tree.problem.first_price.unique().tolist()
    budgets = [price for price in prices if 0 < price < tree.goal.budgets[0]]
    budgets += tree.goal.budgets
    own = merits_by_budget(tree, rows, budgets)
    return own - merits_by_budget(without_stop(match.rival), rows, budgets)
