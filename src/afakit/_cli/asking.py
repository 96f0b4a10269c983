"""``afakit ask``."""

import math
from pathlib import Path
from typing import Any

from afakit._cli.terminal import printable
from afakit._estimators.case import Case
from afakit._estimators.estimators import load
from afakit._preprocessing.columns import Column
from afakit._preprocessing.names import plain
from afakit._spreadsheets.cells import MISSING, number

DONT_KNOW = MISSING | {
    "don't know",
    "don\N{RIGHT SINGLE QUOTATION MARK}t know",
    "dont know",
    "unknown",
    "skip",
}


def _say(text: str) -> None:
    print(printable(text))


def _prediction(case: Case) -> str:
    def short(value: Any) -> str:
        return f"{value:.4g}" if isinstance(value, float) else str(value)

    answer = case.prediction
    if isinstance(answer, dict):
        return ", ".join(f"{name} = {short(value)}" for name, value in answer.items())
    if case.probabilities is None:
        return short(answer)
    return f"{short(answer)} ({case.probabilities.max():.0%})"


def _answer(column: Column) -> Any:
    """The value, or NaN for "don't know". It asks again until it understands."""
    choices = " / ".join(map(str, column.levels or ()))
    hint = f" [{choices}]" if 0 < len(choices) <= 70 else ""
    while True:
        text = input(printable(f"  {column.name}{hint}: ")).strip()
        if column.levels is not None and text and column.knows(text):
            return text
        if plain(text) in DONT_KNOW:
            return math.nan
        try:
            value = number(text) if column.levels is None else None
        except ValueError as error:
            _say(f"  {error}")
            continue
        if value is not None and math.isfinite(value):
            return value
        wanted = "a number" if column.levels is None else f"one of {choices[:200]}"
        _say(f"  Type {wanted}, or ? if you don't know.")


def interview(model_file: Path, budget: float | None) -> None:
    model = load(model_file)
    layout = model._fitted.layout
    case = model.start(budget=budget)
    _say("Answer each question, or type ? if you don't know. End the input to stop early.")
    try:
        while request := case.next():
            print()
            _say(f"Prediction so far: {_prediction(case)}. Spent: {case.cost:g}.")
            _say(
                f"Measure {', '.join(request.features)}: price {request.price:g}, "
                f"expected gain {request.expected_gain:.3f} nats."
            )
            for name in request.features:
                case.observe({name: _answer(layout.columns[layout.names.position(name)])})
    except EOFError:
        print()
    print()
    _say(f"Final prediction: {_prediction(case)}. Spent: {case.cost:g}.")
