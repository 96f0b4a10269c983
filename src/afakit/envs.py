"""Feature acquisition as a Gymnasium environment. Importing this module registers it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike

from afakit._core.environment import Environment, one_group
from afakit._core.problem import Rows, SharedCost
from afakit._estimators.options import Options
from afakit._estimators.prepare import prepare
from afakit._estimators.surrogate_choice import mixture_for
from afakit._model.model import checked_amount
from afakit._preprocessing.dataset import Dataset, numbered
from afakit._preprocessing.prices import price_list
from afakit._training.runtime import running_on
from afakit.policies._fitting import fit_surrogate

__all__ = ["AcquisitionEnv"]

_LIMIT = 4.0  # scaled values lie well inside this


class AcquisitionEnv(gymnasium.Env[np.ndarray, np.int64]):
    """Feature acquisition for an outside agent. One episode is one row.

    Action ``g`` buys group ``g``, and the last action stops. A purchase earns ``-alpha * price``.
    Stopping earns minus the loss of a mixture's prediction from what was bought. The observation
    is the scaled values (zero unless known), which of them are known, and which groups are on
    offer.

    `action_masks` (boolean) and ``info["action_mask"]`` (``int8``) say which actions are allowed.
    ``info`` also holds the spend so far as ``cost``, and at the end the ``loss``.

    Parameters
    ----------
    X : array of shape (rows, columns)
        Numbers, with NaN for "never measured".
    y : array of shape (rows,), optional
    task : "classification", "regression" or "reconstruction"
    costs : sequence of float, optional
        The price of each group. The default is 1.
    groups : sequence of int, optional
        Each column's group, numbered from 0.
    shared_costs, requires, max_rounds, time_order
        As for `afakit.AcquisitionClassifier`, with group numbers in place of names. Each purchase
        is one round.
    alpha : float, default=0.02
        The loss that one unit of cost is worth.
    budget : float, default=inf
        The most that one episode may spend.
    random_state : int, default=0
        Seeds the fit of the mixture.
    render_mode : None
        Nothing is rendered.

    Examples
    --------
    >>> import gymnasium
    >>> from sklearn.datasets import load_iris
    >>> import afakit.envs
    >>> X, y = load_iris(return_X_y=True)
    >>> gymnasium.make("afakit/Acquisition-v0", X=X, y=y).action_space
    Discrete(5)
    """

    def __init__(
        self,
        X: ArrayLike,  # noqa: N803
        y: ArrayLike | None = None,
        *,
        task: str = "classification",
        costs: Sequence[float] | None = None,
        groups: Sequence[int] | None = None,
        shared_costs: Mapping[str, tuple[float, Sequence[int]]] | None = None,
        requires: Mapping[int, Sequence[int]] | None = None,
        max_rounds: int | None = None,
        time_order: bool = False,
        alpha: float = 0.02,
        budget: float = math.inf,
        random_state: int = 0,
        render_mode: str | None = None,
    ) -> None:
        if render_mode is not None:
            raise ValueError(f"render_mode must be None, not {render_mode!r}: nothing is rendered.")
        x = np.asarray(X, float)
        if x.ndim != 2 or np.isinf(x).any():
            raise ValueError(
                "X must be a table of numbers, in which NaN is allowed and infinity is not."
            )
        options = Options.from_params({"alpha": alpha, "time_order": time_order})
        self._alpha = options.alpha or 0.0
        self._budget = checked_amount("budget", budget, may_be_infinite=True) or 0.0

        # Actions keep the caller's group numbers, so prices are listed by those and not by column.
        group_of = tuple(range(x.shape[1]) if groups is None else map(int, groups))
        group_names = numbered("", max(group_of) + 1)
        if costs is not None and len(costs) != len(group_names):
            raise ValueError(f"costs must hold a price for each of the {len(group_names)} groups.")
        own_costs = None if costs is None else list(costs)
        prices = price_list(group_names, own_costs, None, shared_costs, requires)
        dataset = Dataset(pd.DataFrame(x), None if y is None else np.asarray(y))
        with running_on("cpu", random_state):
            _, data = prepare(dataset, task, (0.2, 0), random_state)
            self._problem = problem = replace(
                data.problem,
                group_of=group_of,
                prices=prices.prices,
                shared_costs=tuple(SharedCost(*shared) for shared in prices.shared_costs),
                requires=prices.requires,
                max_rounds=max_rounds,
                time_order=bool(time_order),
            )
            mixture = mixture_for(problem.task)
            settings = mixture.make_settings({})
            self._predictor = fit_surrogate(mixture, settings, problem, data.train, data.valid)
        self._rows = data.train.joined(data.valid)
        self._episode: tuple[Environment, Rows] | None = None
        size = 2 * problem.n_features + problem.n_groups
        self.observation_space = gymnasium.spaces.Box(-_LIMIT, _LIMIT, (size,), np.float32)
        self.action_space = gymnasium.spaces.Discrete(problem.n_groups + 1)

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
        mask = self.action_masks().astype(np.int8)  # as `Discrete.sample` takes it
        return observation, {"action_mask": mask, "cost": float(view.spent)}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        number = int(self.np_random.integers(len(self._rows)))
        row = self._rows[number : number + 1]
        with running_on("cpu"):
            self._episode = Environment(self._problem, row.x, budget=self._budget), row
        return self._observe()

    def step(self, action: np.int64) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """A masked action buys nothing: it stops, and sets ``info["masked_action"]``."""
        if not self.action_space.contains(action):
            raise ValueError(f"The action {action!r} is not in {self.action_space}.")
        env, row = self._current()
        problem = self._problem
        choice = int(action)
        allowed = bool(self.action_masks()[choice])
        with running_on("cpu"):
            if allowed and choice < problem.n_groups:
                price = float(env.view.price[0, choice])
                env.step(one_group(torch.tensor([choice]), problem.n_groups))
                observation, info = self._observe()
                return observation, -self._alpha * price, False, False, info
            belief = self._predictor.start(1).updated(env.view.values, env.view.known)
            loss = float(problem.task.loss(belief.prediction, row.y))
        observation, info = self._observe()
        return observation, -loss, True, False, info | {"loss": loss, "masked_action": not allowed}


gymnasium.register("afakit/Acquisition-v0", entry_point="afakit.envs:AcquisitionEnv")
