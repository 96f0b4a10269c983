"""Fit and replay policies on tensors, below the estimators. See docs/extending.md."""

from collections.abc import Mapping
from typing import Any

from afakit._core.environment import View
from afakit._core.evaluator import Decision, Trace, evaluate
from afakit._core.problem import Goal, Problem, Rows
from afakit._estimators import prepare as preparing
from afakit._estimators.auto import train_policy
from afakit._estimators.imputation import completed
from afakit._estimators.options import Options
from afakit._preprocessing.dataset import Dataset
from afakit._preprocessing.prepare import Prepared
from afakit._training.runtime import running_on
from afakit.policies._base import Policy, spending_rule

__all__ = [
    "Decision",
    "Goal",
    "Prepared",
    "Problem",
    "Rows",
    "Trace",
    "View",
    "evaluate",
    "fit_policy",
    "prepare",
]


def prepare(
    dataset: Dataset,
    task: str = "classification",
    *,
    shares: tuple[float, float] = (0.2, 0.2),
    class_weight: Any = None,
    seed: int = 0,
) -> Prepared:
    """Split a data set and scale it on its training rows, as the estimators and the pipeline do.

    Parameters
    ----------
    dataset : afakit.datasets.Dataset
    task : "classification", "regression" or "reconstruction"
    shares : (float, float), default=(0.2, 0.2)
        Of the validation and the test rows. An official test set takes the place of the second.
    class_weight : "balanced" or dict, optional
    seed : int, default=0

    Returns
    -------
    Prepared

    Examples
    --------
    >>> from afakit import datasets, evaluation
    >>> evaluation.prepare(datasets.load("diabetes"), "regression").train.x.shape[1]
    10
    """
    if min(shares) < 0 or sum(shares) >= 1:
        raise ValueError(f"shares must not be negative, and must leave training rows: {shares}.")
    with running_on("cpu"):
        return preparing.prepare(dataset, task, shares, seed, class_weight)[1]


def fit_policy(
    method: str | type[Policy],
    data: Prepared,
    *,
    method_params: Mapping[str, Any] | None = None,
    alpha: float | None = None,
    max_budget: float | None = None,
    seed: int = 0,
) -> Policy:
    """Fit a policy and its surrogate on the training and validation rows, as the estimators do.

    Parameters
    ----------
    method : str or subclass of Policy
        As for `afakit.AcquisitionClassifier`, "auto" included.
    data : Prepared
    method_params : dict, optional
    alpha : float, optional
        With it, the policy stops when more is not worth its price. Without it, the policy spends
        the budget that `evaluate` gives it, unless it is an agent, which learns its own stop.
    max_budget : float, optional
        The largest budget to train for.
    seed : int, default=0

    Returns
    -------
    Policy

    Examples
    --------
    See `evaluate`.
    """
    params = {
        "method": method,
        "method_params": method_params,
        "alpha": alpha,
        "max_budget": max_budget,
    }
    options = Options.from_params(params)
    with running_on(data.train.x.device, seed, *options.classes):
        trained = train_policy(completed(data, seed), options, seed)
    policy = trained.policy
    policy.stop_rule = spending_rule(policy) if alpha is None else trained.stop
    return policy
