"""What the reinforcement learners share: a budget of transitions, with checkpoints on the way."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor

from afakit._core import randomness
from afakit._core.problem import Rows
from afakit._core.training import BestCheckpoint
from afakit.policies._base import Policy

Columns = TypeVar("Columns", bound=tuple[Any, ...])  # a named tuple of tensors of one length


class Iteration(NamedTuple):
    """One batch of episodes that was played and learned from."""

    transitions: int
    mean_return: float


def train_agent(
    agent: Policy,
    iterate: Callable[[int], Iteration],
    valid: Rows,
    *,
    transitions: int,
    checks: int,
    may_keep_start: bool,
) -> None:
    """Iterate until so many ``transitions`` are played, and keep the best checkpoint.

    ``iterate`` is given the number played so far. ``checks`` evenly spaced checkpoints are scored
    on ``valid``, and the agent as it starts competes with them if ``may_keep_start``.
    """
    best = BestCheckpoint(agent)
    score = agent.validation_return(valid)
    agent.history.append({"transitions": 0, "validation_return": score})
    if may_keep_start:
        best.offer(-score)

    played = 0
    checks_done = 0
    while played < transitions:
        iteration = iterate(played)
        played += iteration.transitions
        agent.history.append({"transitions": played, "training_return": iteration.mean_return})
        checks_due = played * checks // transitions
        if checks_due > checks_done:
            checks_done = checks_due
            score = agent.validation_return(valid)
            agent.history[-1]["validation_return"] = score
            best.offer(-score)
    best.restore()


def minibatches(count: int, size: int) -> Sequence[Tensor]:
    """The numbers below ``count``, shuffled, in nearly equal batches of at most ``size``."""
    return randomness.randperm(count).tensor_split(math.ceil(count / size))


def concatenated(parts: Sequence[Columns]) -> Columns:
    """The rows of all the parts, one after another."""
    return type(parts[0])(*map(torch.cat, zip(*parts, strict=True)))


def rows_of(columns: Columns, rows: Tensor) -> Columns:
    return type(columns)(*(column[rows] for column in columns))
