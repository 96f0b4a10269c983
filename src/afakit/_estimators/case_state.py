"""A live case as JSON: how it started, and each request and answer since."""

import math
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, ValidationError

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


def plain_value(value: Any) -> Any:
    """A category that JSON has no type for, such as a date, is matched by its text anyway."""
    if pd.isna(value):
        return None
    if isinstance(value, np.number | np.bool_):
        return value.item()
    return value if isinstance(value, int | float) else str(value)


def new_state(budget: float | None, start: Values) -> dict[str, Any]:
    amount: float | str | None = None if budget is None else float(np.asarray(budget).item())
    if amount == math.inf:  # JSON has no such number
        amount = "inf"
    return {"version": VERSION, "budget": amount, "start": start, "steps": []}


def requested(features: tuple[str, ...], price: float) -> dict[str, Any]:
    return {"requested": list(features), "price": round(price, 9)}


def checked(state: Any) -> State:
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


def check_is_same(stored: Requested, step: dict[str, Any]) -> None:
    def in_words(request: Requested) -> str:
        return f"{request.requested} at price {request.price:g}" if request.requested else "nothing"

    if stored != (repeated := Requested(**step)):
        raise ValueError(
            f"This case was stored with another model. That one asked for {in_words(stored)}, "
            f"where this one asks for {in_words(repeated)}."
        )
