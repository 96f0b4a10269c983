"""``afakit ask``."""

from pathlib import Path
from typing import Any

import numpy as np

from afakit._cli.terminal import printable
from afakit._estimators.case import Case
from afakit._estimators.estimators import load
from afakit._preprocessing.columns import Column
from afakit._preprocessing.layout import Layout
from afakit._preprocessing.names import plain

DONT_KNOW = {
    "",
    "?",
    "don't know",
    "don\N{RIGHT SINGLE QUOTATION MARK}t know",
    "dont know",
    "unknown",
    "skip",
}
MOST_SHOWN_CHARACTERS = 70


def _say(text: str) -> None:
    print(printable(text))


def _prediction(case: Case, layout: Layout) -> str:
    def short(value: Any) -> str:
        return f"{value:.4g}" if isinstance(value, float) else str(value)

    answer = case.prediction
    if isinstance(answer, dict):
        return ", ".join(f"{name} = {short(value)}" for name, value in answer.items())
    if case.probabilities is None:
        return short(answer)
    label = layout.spelled(np.array([answer]))[0]
    return f"{short(label)} ({case.probabilities.max():.0%})"


def _ask(case: Case, column: Column) -> None:
    """It asks again until it understands."""
    choices = " / ".join(map(str, column.levels or ()))
    hint = column.reading.range or choices
    shown = f" [{hint}]" if 0 < len(hint) <= MOST_SHOWN_CHARACTERS else ""
    wanted = "a number" if column.levels is None else f"one of {choices[:200]}"
    while True:
        text = input(printable(f"  {column.name}{shown}: ")).strip()
        is_category = column.levels is not None and column.knows(text)
        if not is_category and plain(text) in {*DONT_KNOW, *column.reading.missing}:
            case.skip(column.name)
            return
        try:
            if is_category or column.levels is None:
                case.observe({column.name: text})
                return
        except ValueError as error:
            _say(f"  {error}")
        _say(f"  Type {wanted}, or ? if you don't know.")


def interview(model_file: Path, budget: float | None) -> None:
    model = load(model_file)
    layout = model._fitted.layout
    case = model.start(budget=budget)
    _say("Answer each question, or type ? if you don't know. End the input to stop early.")
    try:
        while request := case.next():
            print()
            _say(f"Prediction so far: {_prediction(case, layout)}. Spent: {case.cost:g}.")
            _say(
                f"Measure {', '.join(request.features)}: price {request.price:g}, "
                f"expected gain {request.expected_gain:.3f} nats."
            )
            for name in request.features:
                _ask(case, layout.columns[layout.names.position(name)])
    except EOFError:
        print()
    print()
    _say(f"Final prediction: {_prediction(case, layout)}. Spent: {case.cost:g}.")
