"""An estimator's constructor arguments as JSON."""

from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from afakit._core.surrogate import SURROGATES, Surrogate
from afakit.policies._base import POLICIES, Policy


def encode_param(value: Any) -> Any:
    """Mappings become pairs, so that their keys keep their type. A class goes by its name."""
    if isinstance(value, type) and issubclass(value, Policy):
        return {"policy": value.name}
    if isinstance(value, type) and issubclass(value, Surrogate):
        return {"surrogate": value.name}
    if hasattr(value, "items"):
        return {"pairs": [[encode_param(key), encode_param(item)] for key, item in value.items()]}
    if isinstance(value, tuple):
        return {"tuple": [encode_param(item) for item in value]}
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Decimal | Fraction):
        return float(value)
    if hasattr(value, "__iter__"):
        return [encode_param(item) for item in value]
    return None  # such as a RandomState, whose seed the model holds


def decode_param(stored: Any) -> Any:
    match stored:
        case {"policy": name}:
            return POLICIES[name]
        case {"surrogate": name}:
            return SURROGATES[name]
        case {"pairs": pairs}:
            return {decode_param(key): decode_param(item) for key, item in pairs}
        case {"tuple": items}:
            return tuple(map(decode_param, items))
        case list():
            return list(map(decode_param, stored))
    return stored
