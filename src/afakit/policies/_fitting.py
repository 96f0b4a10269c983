"""The one way in which a policy or a surrogate is fitted, by the estimators and the pipeline."""

import torch

from afakit._core.gaps import with_gaps_marked
from afakit._core.problem import Goal, Problem, Rows
from afakit._core.registry import MethodT
from afakit._core.settings import Settings
from afakit._core.surrogate import Surrogate
from afakit._training.optimiser import report_progress
from afakit.policies._base import Policy


def fit_surrogate(
    method: type[Surrogate], settings: Settings, problem: Problem, train: Rows, valid: Rows
) -> Surrogate:
    report_progress(method.label, 0)
    surrogate = method(problem, settings)
    with torch.enable_grad():
        surrogate.fit(with_gaps_marked(problem, train), with_gaps_marked(problem, valid))
    return _frozen(surrogate)


def fit_policy(
    method: type[Policy],
    settings: Settings,
    problem: Problem,
    goal: Goal,
    train: Rows,
    valid: Rows,
    surrogate: Surrogate | None = None,
) -> Policy:
    """Train a policy, without a stop rule. Several policies can share one fitted ``surrogate``."""
    policy = method(problem, goal, surrogate if method.needs_surrogate else None, settings)
    if method.reads_gaps_as_values:
        train, valid = with_gaps_marked(problem, train), with_gaps_marked(problem, valid)
    with torch.enable_grad():
        policy.fit(train, valid)
    return _frozen(policy)


def _frozen(method: MethodT) -> MethodT:
    """Laid out in memory as a loaded one is, since rounding depends on that."""
    for buffer in method.buffers():
        buffer.data = buffer.data.contiguous()
    return method.eval().requires_grad_(False)
