"""One live case, whose values are measured as the policy asks for them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch

from afakit._evaluation import Decision
from afakit._modelling.fitted import Fitted
from afakit._surrogates.base import Belief
from afakit._training import running_on


@dataclass(frozen=True)
class Request:
    """What to measure next."""

    features: tuple[str, ...]
    price: float
    expected_gain: float  # information in nats, by the model's surrogate


class Case:
    """Made by an estimator's `start`. Alternate `next` with `observe` or `skip`."""

    def __init__(
        self, fitted: Fitted, device: str, values: Mapping[Any, Any], budget: float | None
    ) -> None:
        self._fitted, self._layout, self._device = fitted, fitted.layout, device
        self._policy, self._cap = fitted.acting(budget)
        problem, columns = self._layout.problem, len(self._layout.columns)
        self._price = np.array(problem.prices)
        self._x = torch.full((1, problem.n_features), math.nan, device=device)
        self._values = np.full(columns, np.nan, dtype=object)
        self._settled = np.zeros(columns, bool)  # observed or skipped
        self._paid, self._requested = np.zeros((2, problem.n_groups), bool)
        self._now: tuple[Decision, Belief] | None = None
        # Policies that draw random numbers go on from where the last request left off.
        self._random_state = self._next_random_state = (
            torch.Generator().manual_seed(fitted.seed).get_state()
        )
        self._record(
            {name: value for name, value in values.items() if not pd.isna(value)}, charge=False
        )

    def _record(self, values: Mapping[Any, Any], *, charge: bool) -> None:
        layout = self._layout
        by_place = {layout.names.position(name): value for name, value in values.items()}
        with running_on(self._device, 0):
            cells = [layout.cell(place, value) for place, value in by_place.items()]  # may refuse
        for (place, value), (span, features) in zip(by_place.items(), cells, strict=True):
            group = layout.group_of_column[place]
            # Asking for a value costs its price even if none comes back, as in `acquire`.
            owed = self._requested[group] or not pd.isna(value)
            self._paid[group] |= (
                charge and owed and self._price[group] > 0 and not self._settled[place]
            )
            self._x[0, span], self._values[place], self._settled[place] = features, value, True
        self._now = None

    def _decision(self) -> tuple[Decision, Belief]:
        if self._now is None:
            free = self._layout.whole_groups(self._settled[None]) & ~self._paid
            with running_on(self._device, self._fitted.seed):
                torch.set_rng_state(self._random_state)
                held, paid = torch.tensor(free), torch.tensor(self._paid[None])
                self._now = self._fitted.decide(self._policy, self._x, held, paid, self._cap)
                self._next_random_state = torch.get_rng_state()
        return self._now

    def next(self) -> Request | None:
        """What to measure now, or None to stop. It repeats until answered.

        Features of price 0 that were not given at the start are asked for first.
        """
        group_of = self._layout.group_of_column
        decision, belief = self._decision()
        wanted = (self._requested | self._paid | (self._price == 0))[group_of] & ~self._settled
        if not wanted.any():
            self._requested, self._random_state = (
                decision.request[0].cpu().numpy(),
                self._next_random_state,
            )
            wanted = self._requested[group_of] & ~self._settled
        if not wanted.any():
            return None
        groups = np.isin(np.arange(len(self._price)), group_of[wanted])
        with running_on(self._device, 0):
            gain = float(self._fitted.expected_gain(belief, torch.as_tensor(groups)))
        features = tuple(self._layout.names.names[place] for place in np.flatnonzero(wanted))
        return Request(features, float(self._price[groups & ~self._paid].sum()), gain)

    def observe(self, values: Mapping[Any, Any]) -> None:
        """Record measured values, asked for or not. Each is charged once. NaN is like `skip`."""
        self._record(values, charge=True)

    def skip(self, *features: Any) -> None:
        """Say that features cannot be had. One that was asked for is still charged."""
        self._record(dict.fromkeys(features, math.nan), charge=True)

    @property
    def cost(self) -> float:
        """The spend since the start."""
        return float(self._price[self._paid].sum())

    @property
    def prediction(self) -> Any:
        """The label or target, or the completed row as a dict, from what is known so far."""
        prediction = self._decision()[0].prediction
        if self._layout.problem.task.supervised:
            return self._layout.answers(prediction).tolist()[0]
        row = self._layout.answers(prediction, pd.DataFrame(self._values[None]))[0]
        return dict(zip(self._layout.names.names, row.tolist(), strict=True))

    @property
    def probabilities(self) -> np.ndarray | None:
        """In the order of ``classes_``; None unless the model is a classifier."""
        return self._layout.probabilities(self._decision()[0].prediction[0])
