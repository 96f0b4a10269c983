"""A supervised model's answers for people to read, with the sets or intervals that it promises."""

from typing import Any

import numpy as np
from torch import Tensor

from afakit._model.decision import DecisionRule
from afakit._tables.schema import Schema


def short(value: Any) -> str:
    """A float to four digits, but never with an exponent for its size."""
    if not isinstance(value, float):
        return str(value)
    return f"{value:.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def percent(share: float) -> str:
    """Rounding must not make a probability look certain."""
    if share > 0.99:
        return "over 99%"
    return "under 1%" if share < 0.01 else f"{share:.0%}"


def class_names(schema: Schema) -> list[str]:
    assert schema.classes is not None
    return list(map(str, schema.spelled(schema.classes)))


def outcome(schema: Schema, rule: DecisionRule, prediction: Tensor) -> dict[str, Any]:
    """Of one calibrated (1, outputs) prediction, as JSON."""
    answers = rule.answers(schema, prediction)
    if answers.probabilities is None or answers.classes is None:
        return {
            "prediction": answers.prediction[0].tolist(),
            "interval": None if answers.intervals is None else answers.intervals[0].tolist(),
        }
    names = np.array(class_names(schema), dtype=object)
    return {
        "prediction": names[answers.classes[0]],
        "probabilities": dict(zip(names, answers.probabilities[0].tolist(), strict=True)),
        "set": None if answers.sets is None else names[answers.sets[0]].tolist(),
    }


def in_words(found: dict[str, Any], targets: list[str]) -> str:
    """Of an `outcome`."""
    if "probabilities" in found:
        label = found["prediction"]
        words = f"{label} ({percent(found['probabilities'][label])})"
        others = [other for other in found["set"] or () if other != label]
        return f"{words}, cannot rule out {' or '.join(others)}" if others else words
    values = list(map(short, np.ravel(found["prediction"])))
    if found["interval"] is not None:
        ranges = (" to ".join(map(short, ends)) for ends in np.reshape(found["interval"], (-1, 2)))
        values = [f"{value} ({ends})" for value, ends in zip(values, ranges, strict=True)]
    if len(values) == 1:
        return values[0]
    return ", ".join(f"{name} = {value}" for name, value in zip(targets, values, strict=True))
