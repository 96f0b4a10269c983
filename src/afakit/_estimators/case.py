"""One live case, whose values are measured as the policy asks for them."""

import copy
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import torch

from afakit._estimators import case_state
from afakit._estimators.fitted import Fitted
from afakit._estimators.live import Advice, LiveCases, advise
from afakit._preprocessing.cells import Cells


@dataclass(frozen=True)
class Request:
    """What to measure next.

    Attributes
    ----------
    features : tuple of str
    price : float
        Of them all, with any shared cost that is still due.
    expected_gain : float
        Information in nats, by the model's surrogate.

    Examples
    --------
    See `Case`.
    """

    features: tuple[str, ...]
    price: float
    expected_gain: float


class Case:
    """One live case, made by an estimator's ``start``. Alternate `next` with `observe` or `skip`.

    Attributes
    ----------
    cost : float
        The spend since the start.
    prediction
        The label or target, or the completed row as a dict, from what is known so far.
    probabilities : ndarray of shape (classes,) or None
        In the order of ``classes_``; None unless the model is a classifier.
    set : list or None
        For a classifier with ``coverage``: the labels that cannot be ruled out.
    interval : ndarray of shape (2,) or (targets, 2), or None
        For a regressor with ``coverage``: the lower and the upper end.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from afakit import AcquisitionClassifier
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> model = AcquisitionClassifier().fit(X, y)
    >>> case = model.start(budget=2)
    >>> while request := case.next():
    ...     case.observe({name: X[name][0] for name in request.features})
    >>> case.prediction, case.cost
    (0, 2.0)
    >>> model.resume(case.to_dict()).cost
    2.0
    """

    def __init__(
        self, fitted: Fitted, device: str, values: Mapping[Any, Any], budget: float | None
    ) -> None:
        self._fitted = fitted
        self._layout = layout = fitted.layout
        self._device = device
        self._values = np.full(len(layout.columns), np.nan, dtype=object)  # as they were given
        with fitted.running_on(device) as generator:
            self._policy, cap = fitted.acting(budget)
            x = torch.full((1, layout.problem.n_features), math.nan)
            self._state = LiveCases.unpaid(layout, x, np.zeros((1, len(layout.columns)), bool), cap)
            # Policies that draw random numbers go on from where the last request left off.
            self._random_state = self._random_state_after = generator.get_state()
        self._advice: Advice | None = None
        self._request_is_answered = False  # at least in part, which makes it an order
        self._got_other_values = False  # since that request
        given = {
            place: value for place, value in self._read(values).items() if not pd.isna(value[0])
        }
        self._record(given, charge=False)
        self._stored = case_state.new_state(budget, self._as_json(given))

    def to_dict(self) -> dict[str, Any]:
        """The case as plain JSON, without the model. The model's ``resume`` takes it up again."""
        return copy.deepcopy(self._stored)

    @classmethod
    def from_dict(cls, fitted: Fitted, device: str, state: Any) -> Self:
        """Repeats the stored steps, which also restores the random numbers of the policy."""
        stored = case_state.checked(state)
        case = cls(fitted, device, stored.start, stored.budget)
        for step in stored.steps:
            if isinstance(step, case_state.Observed):
                case.observe(step.observed)
            else:
                case.next()
                case_state.check_is_same(step, case._stored["steps"][-1])
        return case

    def next(self) -> Request | None:
        """What to measure now, or None to stop.

        It repeats until it is answered, or until other values arrive in its place. Features of
        price 0 that were not given at the start are asked for first.
        """
        if self._got_other_values and not self._request_is_answered:
            self._state.pending = torch.zeros_like(self._state.pending)
            self._advice = None
        self._got_other_values = False
        advice = self._current_advice()
        self._state.pending = advice.pending
        if advice.is_new[0]:
            self._request_is_answered = False
            self._random_state = self._random_state_after
        features = tuple(self._layout.names.names[p] for p in np.flatnonzero(advice.columns[0]))
        request = Request(features, float(advice.price[0]), float(advice.expected_gain[0]))
        step = case_state.requested(features, request.price)
        if self._stored["steps"][-1:] != [step]:  # asking twice changes nothing
            self._stored["steps"].append(step)
        return request if features else None

    def observe(self, values: Mapping[Any, Any]) -> None:
        """Record measured values, asked for or not. Each is charged once. NaN is like `skip`."""
        read = self._read(values)
        self._record(read, charge=True)
        self._stored["steps"].append({"observed": self._as_json(read)})

    def skip(self, *features: Any) -> None:
        """Say that features cannot be had. One that was asked for is still charged."""
        self.observe(dict.fromkeys(features, math.nan))

    @property
    def cost(self) -> float:
        """The spend since the start."""
        with self._fitted.running_on(self._device):
            return float(self._state.view().spent)

    @property
    def prediction(self) -> Any:
        """The label or target, or the completed row as a dict, from what is known so far."""
        prediction = self._current_advice().prediction
        if self._layout.problem.task.supervised:
            return self._layout.answers(prediction).tolist()[0]
        row = self._layout.answers(prediction, pd.DataFrame(self._values[None]))[0]
        return dict(zip(self._layout.names.names, row.tolist(), strict=True))

    @property
    def probabilities(self) -> np.ndarray | None:
        """In the order of ``classes_``; None unless the model is a classifier."""
        return self._layout.probabilities(self._current_advice().prediction[0])

    @property
    def set(self) -> list[Any] | None:
        """For a classifier with ``coverage``: the labels that cannot be ruled out."""
        sets = self._layout.sets(self._current_advice().prediction)
        if sets is None or self._layout.classes is None:
            return None
        return self._layout.classes[sets[0]].tolist()

    @property
    def interval(self) -> np.ndarray | None:
        """For a regressor with ``coverage``: the lower and the upper end, for each target."""
        intervals = self._layout.intervals(self._current_advice().prediction)
        return None if intervals is None else intervals[0]

    def _current_advice(self) -> Advice:
        if self._advice is None:
            with self._fitted.running_on(self._device) as generator:
                generator.set_state(self._random_state)
                self._advice = advise(self._fitted, self._policy, self._state)
                self._random_state_after = generator.get_state()
        return self._advice

    def _read(self, values: Mapping[Any, Any]) -> dict[int, np.ndarray]:
        """By column, an array of the one value. A bad value raises before any is recorded."""
        layout = self._layout
        cells = {}
        for name, value in values.items():
            place = layout.names.position(name)
            is_number = isinstance(value, float | np.floating) or type(value) is int
            rows = np.array([value], dtype=None if is_number else object)
            cells[place] = Cells(layout.columns[place].name, rows)
        return dict(zip(cells, layout.read_cells(cells), strict=True))

    def _as_json(self, values: dict[int, np.ndarray]) -> dict[str, Any]:
        names = self._layout.names.names
        return {names[place]: case_state.plain_value(value[0]) for place, value in values.items()}

    def _record(self, values: dict[int, np.ndarray], *, charge: bool) -> None:
        layout, state = self._layout, self._state
        with self._fitted.running_on(self._device):
            for place, value in values.items():
                if charge and not state.settled[0, place]:
                    group = int(layout.group_of_column[place])
                    self._charge(group, has_value=not pd.isna(value[0]))
                if not charge:
                    state.brought[0, layout.group_of_column[place]] = True
                features, scaled = layout.cell(place, value)
                state.x[0, features] = scaled
                state.settled[0, place] = True
                self._values[place] = value.tolist()[0]
        self._advice = None

    def _charge(self, group: int, *, has_value: bool) -> None:
        state = self._state
        if state.paid[0, group] or self._layout.problem.is_free[group]:
            return
        if state.pending[0, group]:
            # Asking for a value costs its price even if none comes back, as in `acquire`.
            state.paid[0, group] = True
            if not self._request_is_answered:
                state.rounds += 1
            self._request_is_answered = True
        elif has_value:
            state.paid[0, group] = True
            self._got_other_values = True
