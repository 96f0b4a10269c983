"""Small, easy problems that between them use every task and every rule of buying."""

from dataclasses import dataclass, replace
from typing import Any

import torch

from afakit._core.problem import Problem, Rows, SharedCost
from afakit._core.tasks import Classification, Reconstruction, Regression, Task
from afakit._training import randomness
from afakit._training.randomness import seeded

N_FEATURES = 7
GROUP_OF = (0, 1, 1, 2, 3, 4, 5)
PRICES = (0.0, 2.0, 0.5, 1.0, 6.0, 1.5)
BUDGET = 4.5  # which never covers group 4
MISSING_SHARE = 0.1

# Group 3 has no price of its own here, and is still not free.
SHARED: dict[str, Any] = {
    "prices": (0.0, 1.0, 0.5, 0.0, 6.0, 1.0),
    "shared_costs": (SharedCost("draw", 1.0, (2, 3)), SharedCost("scan", 0.5, (1, 3, 5))),
}
REQUIRES: dict[str, Any] = {"requires": ((3, 2), (5, 3), (4, 0))}
ROUNDS: dict[str, Any] = {"max_rounds": 2}
TIME: dict[str, Any] = {"time_order": True}

# By name: the task, and the fields of the problem that differ from the plain one's.
SETUPS: dict[str, tuple[str, dict[str, Any]]] = {
    "classification": ("classification", {}),
    "regression": ("regression", {}),
    "reconstruction": ("reconstruction", {}),
    "time_order": ("any", TIME),
    "shared_costs": ("any", SHARED),
    "requires": ("any", REQUIRES),
    "max_rounds": ("any", ROUNDS),
    "every_rule": ("any", SHARED | REQUIRES | ROUNDS | TIME),
}


@dataclass(frozen=True)
class Setup:
    name: str
    problem: Problem
    train: Rows
    valid: Rows
    test: Rows  # some of its cases start with a group that others must buy


def _rows(task: str, count: int) -> Rows:
    """Every feature for sale is a noisy copy of the target. The free one is noise."""
    signal = randomness.randn(count)
    if task == "classification":
        signal = signal.sign()
    x = 0.9 * signal[:, None] + 0.4 * randomness.randn(count, N_FEATURES)
    x[:, 0] = 0.3 * randomness.randn(count)
    x = x.masked_fill(randomness.rand_like(x) < MISSING_SHARE, torch.nan)
    targets = {"classification": (signal > 0).long(), "regression": signal, "reconstruction": x}
    return Rows(x, targets[task])


def make_setup(name: str, tasks: tuple[str, ...]) -> Setup:
    """A setup that tries a rule takes the first of ``tasks``."""
    task_name, fields = SETUPS[name]
    if task_name == "any":
        task_name = tasks[0]
    task: Task = {
        "classification": Classification(("no", "yes")),
        "regression": Regression(),
        "reconstruction": Reconstruction(N_FEATURES),
    }[task_name]
    feature_names = tuple(f"x{number}" for number in range(N_FEATURES))
    problem = replace(Problem(task, feature_names, GROUP_OF, PRICES), **fields)
    with seeded(0):
        train, valid, test = (_rows(task_name, count) for count in (240, 80, 120))
        free = randomness.rand(len(test), problem.n_groups) < 0.05
    return Setup(name, problem, train, valid, replace(test, free=free))


def require(condition: object, message: str) -> None:
    """Like ``assert``, but also under ``python -O``."""
    if not condition:
        raise AssertionError(message)


def blind_loss(setup: Setup) -> float:
    """The test loss of the best prediction that looks at no feature."""
    task, y = setup.problem.task, setup.train.y
    guess = task.prior(y) if isinstance(task, Classification) else y.nanmean(0).reshape(-1)
    return float(task.loss(guess.expand(len(setup.test), -1), setup.test.y).mean())
