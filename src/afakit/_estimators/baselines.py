"""The simple policies that every model carries, so that reports can show them beside it."""

from typing import Any

from afakit._core.problem import Problem, Rows
from afakit._estimators.auto import Trained, fit_sized
from afakit._sizes import is_tabular
from afakit._training.randomness import seeded
from afakit.policies._base import Policy
from afakit.policies._random import RandomOrder
from afakit.policies._static import StaticOrder
from afakit.policies._tree import DecisionTree


def _baselines(problem: Problem, rows: int) -> dict[type[Policy], dict[str, Any]]:
    """Each with its settings."""
    baselines: dict[type[Policy], dict[str, Any]] = {
        order: order.settings_without_stack(problem, rows) for order in (StaticOrder, RandomOrder)
    }
    if is_tabular(problem):
        baselines[DecisionTree] = DecisionTree.default_settings(problem, rows)
    return baselines


def with_baselines(trained: Trained, train: Rows, valid: Rows, seed: int) -> dict[str, Policy]:
    """The chosen policies and the baselines, by name. A contender is not fitted again."""
    policy = trained.policy
    contenders = {contender.name: contender for contender in trained.contenders}
    policies = {policy.name: policy, trained.spender.name: trained.spender}
    if trained.backup is not None:
        policies[trained.backup.name] = trained.backup
    for baseline, values in _baselines(policy.problem, len(train)).items():
        if baseline.name in contenders:
            policies[baseline.name] = contenders[baseline.name]
            continue
        with seeded(seed):
            policies[baseline.name] = fit_sized(
                baseline,
                values,
                policy.goal,
                trained.surrogate,
                train,
                valid,
                trained.contenders[0],
            )
    return policies
