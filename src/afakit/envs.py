"""Feature acquisition as a Gymnasium environment. Importing this module registers it."""

import math
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
import torch
from numpy.typing import ArrayLike

from afakit._datasets.preparing import prepare
from afakit._datasets.table import Table, numbered
from afakit._env import Environment, one_group
from afakit._problem import Rows
from afakit._settings import unknown_name
from afakit._surrogates.base import mixture_for, surrogate_type
from afakit._tasks import TASKS
from afakit._training import seeded

__all__ = ["AcquisitionEnv"]

_LIMIT = 4.0  # scaled values lie well inside this


class AcquisitionEnv(gymnasium.Env[np.ndarray, np.int64]):
    """One episode is one row. Action ``g`` buys group ``g``, and the last action stops.

    A purchase earns ``-alpha * price``. Stopping earns minus the loss of a mixture's prediction
    from what was bought. The observation is the scaled values (zero unless known), which of them
    are known, and which groups are on offer. See docs/gymnasium.md.
    """

    def __init__(
        self,
        X: ArrayLike,  # noqa: N803
        y: ArrayLike | None = None,
        *,
        task: str = "classification",
        costs: Sequence[float] | None = None,
        groups: Sequence[int] | None = None,
        time_order: bool = False,
        alpha: float = 0.02,
        budget: float = math.inf,
        random_state: int = 0,
    ) -> None:
        if task not in TASKS:
            raise unknown_name("task", task, TASKS)
        x, labels = np.asarray(X, float), None if y is None else np.asarray(y)
        if x.ndim != 2 or np.isinf(x).any():
            raise ValueError(
                "X must be a table of numbers, in which NaN is allowed and infinity is not."
            )
        if labels is not None and (labels.shape != (len(x),) or (labels != labels).any()):
            raise ValueError(f"y must hold one value, not NaN, for each of the {len(x)} rows.")
        if not (alpha >= 0 and budget >= 0):
            raise ValueError("alpha and budget must be zero or more.")
        table = Table(
            x,
            labels,
            numbered("x", x.shape[1]),
            None if groups is None else tuple(map(int, groups)),
            None if costs is None else tuple(map(float, costs)),
            time_order,
        )
        data = prepare(table, task, (0.2, 0), random_state)
        self._problem, self._alpha, self._budget = data.problem, alpha, budget
        self._rows = Rows(
            torch.cat([data.train.x, data.valid.x]), torch.cat([data.train.y, data.valid.y])
        )
        self._predictor = surrogate_type(mixture_for(data.problem.task))(data.problem)
        with seeded(random_state):
            self._predictor.fit(data.train, data.valid)
        self._episode: tuple[Environment, Rows] | None = None
        size = 2 * data.problem.n_features + data.problem.n_groups
        self.observation_space = gymnasium.spaces.Box(-_LIMIT, _LIMIT, (size,), np.float32)
        self.action_space = gymnasium.spaces.Discrete(data.problem.n_groups + 1)

    def _current(self) -> tuple[Environment, Rows]:
        if self._episode is None:
            raise gymnasium.error.ResetNeeded("Call reset() first.")
        return self._episode

    def action_masks(self) -> np.ndarray:
        """Which actions are allowed now. Stopping always is."""
        return np.append(self._current()[0].view.available[0].numpy(), True)

    def _observe(self) -> tuple[np.ndarray, dict[str, Any]]:
        view = self._current()[0].view
        observation = torch.cat([view.values, view.known, view.available], dim=1)[0].numpy()
        return observation, {"action_mask": self.action_masks(), "cost": float(view.spent)}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        number = int(self.np_random.integers(len(self._rows)))
        row = self._rows[number : number + 1]
        self._episode = Environment(self._problem, row.x, budget=self._budget), row
        return self._observe()

    def step(self, action: np.int64) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """A masked action buys nothing: it stops, and sets ``info["masked_action"]``."""
        if not self.action_space.contains(action):
            raise ValueError(f"The action {action!r} is not in {self.action_space}.")
        (env, row), problem, choice = self._current(), self._problem, int(action)
        allowed = bool(self.action_masks()[choice])
        if allowed and choice < problem.n_groups:
            env.step(one_group(torch.tensor([choice]), problem.n_groups))
            observation, info = self._observe()
            return observation, -self._alpha * problem.prices[choice], False, False, info
        prediction = self._predictor.start(1).updated(env.view.values, env.view.known).prediction
        loss, (observation, info) = float(problem.task.loss(prediction, row.y)), self._observe()
        return observation, -loss, True, False, info | {"loss": loss, "masked_action": not allowed}


gymnasium.register("afakit/Acquisition-v0", entry_point="afakit.envs:AcquisitionEnv")
