"""One live case, whose values are measured as the policy asks for them, and its form as JSON."""

import copy
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import torch
from pydantic import BaseModel, ValidationError

from afakit._model.decision import Answers
from afakit._model.live import Advice, LiveCases, advise
from afakit._model.model import Model
from afakit._tables.cells import Cells

VERSION = 1

Values = dict[str, str | bool | int | float | None]  # None cannot be had


class Requested(BaseModel):
    requested: list[str]  # empty for a stop
    price: float


class Observed(BaseModel):
    observed: Values


class State(BaseModel):
    version: Literal[1]
    budget: float | None
    start: Values
    steps: list[Requested | Observed]


def _plain_value(value: Any) -> Any:
    """A category that JSON has no type for, such as a date, is matched by its text anyway."""
    if pd.isna(value):
        return None
    if isinstance(value, np.number | np.bool_):
        return value.item()
    return value if isinstance(value, int | float) else str(value)


def _new_state(budget: float | None, start: Values) -> dict[str, Any]:
    amount: float | str | None = None if budget is None else float(np.asarray(budget).item())
    if amount == math.inf:  # JSON has no such number
        amount = "inf"
    return {"version": VERSION, "budget": amount, "start": start, "steps": []}


def _requested(features: tuple[str, ...], price: float) -> dict[str, Any]:
    return {"requested": list(features), "price": round(price, 9)}


def _checked(state: Any) -> State:
    if isinstance(state, str | bytes):
        raise ValueError("A stored case must be a dict, not text. Read it with json.loads first.")
    try:
        return State.model_validate(state)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"][:2])) or "the state"
        raise ValueError(
            f"This is not what Case.to_dict gives in this release. At {where}: {first['msg']}."
        ) from None


def _check_is_same(stored: Requested, step: dict[str, Any]) -> None:
    def in_words(request: Requested) -> str:
        return f"{request.requested} at price {request.price:g}" if request.requested else "nothing"

    if stored != (repeated := Requested(**step)):
        raise ValueError(
            f"This case was stored with another model. That one asked for {in_words(stored)}, "
            f"where this one asks for {in_words(repeated)}."
        )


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
    deferred : bool
        With ``min_agreement``: the case has bought everything, so ask the reference model.
        ``prediction`` is then only a guess at its answer.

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
        self, model: Model, device: str, values: Mapping[Any, Any], budget: float | None
    ) -> None:
        self._model = model
        self._schema = schema = model.schema
        self._device = device
        self._values = np.full(len(schema.columns), np.nan, dtype=object)  # as they were given
        with model.running_on(device) as generator:
            self._router, cap = model.router_for(budget)
            self._router.decision.check_budget(None if budget is None else cap)
            x = torch.full((1, schema.problem.n_features), math.nan)
            self._state = LiveCases.unpaid(
                schema, x, np.zeros((1, len(schema.columns)), bool), cap, budget is not None
            )
            # Policies that draw random numbers go on from where the last request left off.
            self._random_state = self._random_state_after = generator.get_state()
        self._advice: Advice | None = None
        self._request_is_answered = False  # at least in part, which makes it an order
        self._got_other_values = False  # since that request
        given = {
            place: value for place, value in self._read(values).items() if not pd.isna(value[0])
        }
        self._record(given, charge=False)
        self._stored = _new_state(budget, self._as_json(given))

    def to_dict(self) -> dict[str, Any]:
        """The case as plain JSON, without the model. The model's ``resume`` takes it up again."""
        return copy.deepcopy(self._stored)

    @classmethod
    def from_dict(cls, model: Model, device: str, state: Any) -> Self:
        """Repeats the stored steps, which also restores the random numbers of the policy."""
        stored = _checked(state)
        case = cls(model, device, stored.start, stored.budget)
        for step in stored.steps:
            if isinstance(step, Observed):
                case.observe(step.observed)
            else:
                case.next()
                _check_is_same(step, case._stored["steps"][-1])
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
        features = tuple(self._schema.names.names[p] for p in np.flatnonzero(advice.columns[0]))
        request = Request(features, float(advice.price[0]), float(advice.expected_gain[0]))
        step = _requested(features, request.price)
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
        with self._model.running_on(self._device):
            return float(self._state.view().spent)

    @property
    def prediction(self) -> Any:
        """The label or target, or the completed row as a dict, from what is known so far."""
        prediction = self._answers().prediction
        if self._schema.problem.task.supervised:
            return prediction.tolist()[0]
        return dict(zip(self._schema.names.names, prediction[0].tolist(), strict=True))

    @property
    def probabilities(self) -> np.ndarray | None:
        """In the order of ``classes_``; None unless the model is a classifier."""
        probabilities = self._answers().probabilities
        return None if probabilities is None else probabilities[0]

    @property
    def set(self) -> list[Any] | None:
        """For a classifier with ``coverage``: the labels that cannot be ruled out."""
        sets = self._answers().sets
        if sets is None or self._schema.classes is None:
            return None
        return self._schema.classes[sets[0]].tolist()

    @property
    def interval(self) -> np.ndarray | None:
        """For a regressor with ``coverage``: the lower and the upper end, for each target."""
        intervals = self._answers().intervals
        return None if intervals is None else intervals[0]

    @property
    def deferred(self) -> bool:
        """With ``min_agreement``: the case has bought everything, so ask the reference model."""
        deferred = self._answers().deferred
        return deferred is not None and bool(deferred[0])

    def _has_a_value(self) -> bool:
        return bool(pd.notna(self._values).any())

    def _answers(self) -> Answers:
        advice, held = self._current_advice(), pd.DataFrame(self._values[None])
        return self._router.decision.answers(self._schema, advice.prediction, advice.progress, held)

    def _current_advice(self) -> Advice:
        if self._advice is None:
            with self._model.running_on(self._device) as generator:
                generator.set_state(self._random_state)
                self._advice = advise(self._model, self._router, self._state)
                self._random_state_after = generator.get_state()
        return self._advice

    def _read(self, values: Mapping[Any, Any]) -> dict[int, np.ndarray]:
        """By column, an array of the one value. A bad value raises before any is recorded."""
        schema = self._schema
        cells = {}
        for name, value in values.items():
            place = schema.names.position(name)
            value = math.nan if value is np.ma.masked else value
            is_number = isinstance(value, float | np.floating) or type(value) is int
            rows = np.array([value], dtype=None if is_number else object)
            cells[place] = Cells(schema.columns[place].name, rows)
        return dict(zip(cells, schema.read_cells(cells), strict=True))

    def _as_json(self, values: dict[int, np.ndarray]) -> dict[str, Any]:
        names = self._schema.names.names
        return {names[place]: _plain_value(value[0]) for place, value in values.items()}

    def _record(self, values: dict[int, np.ndarray], *, charge: bool) -> None:
        schema, state = self._schema, self._state
        with self._model.running_on(self._device):
            for place, value in values.items():
                if charge and not state.settled[0, place]:
                    group = int(schema.group_of_column[place])
                    self._charge(group, has_value=not pd.isna(value[0]))
                if not charge:
                    state.brought[0, schema.group_of_column[place]] = True
                features, scaled = schema.cell(place, value)
                state.x[0, features] = scaled
                state.settled[0, place] = True
                self._values[place] = value.tolist()[0]
        self._advice = None

    def _charge(self, group: int, *, has_value: bool) -> None:
        state = self._state
        if state.paid[0, group] or self._schema.problem.is_free[group]:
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
