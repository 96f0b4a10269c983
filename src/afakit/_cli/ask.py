"""``afakit ask``."""

from enum import Enum, auto
from pathlib import Path
from typing import Any

from afakit._cli.output import printable
from afakit._model.case import Case, Request
from afakit._model.explain import reason_to_stop, runners_up, what_if
from afakit._model.file import load_model
from afakit._model.model import Model
from afakit._preprocessing.names import plain
from afakit._reports.interview import NOTHING_MEASURED, Pricing, choices_of, unit_of
from afakit._reports.wording import about_answers, about_the_model, case_in_words
from afakit._tables.columns import Column

DONT_KNOW = {
    "",
    "?",
    "don't know",
    "don\N{RIGHT SINGLE QUOTATION MARK}t know",
    "dont know",
    "unknown",
    "skip",
}
# A column may have the category "back", as in back pain. The other word works there too.
BACK = {"back", "<"}
MAX_SHOWN_CHARACTERS = 70


class Reply(Enum):
    ANSWERED = auto()
    BACK = auto()


def _say(text: str) -> None:
    print(printable(text))


def _hint(column: Column) -> str:
    choices = choices_of(column)
    hint = " / ".join(choices) if choices else column.reading.range or ""
    if len(hint) > MAX_SHOWN_CHARACTERS:
        hint = f"{hint[:MAX_SHOWN_CHARACTERS].rpartition(' / ')[0]} / ..."
    if choices:  # a range has its unit already
        hint = f"{hint} {unit_of(column)}".strip()
    return f" [{hint}]" if hint else ""


def _ask(case: Case, column: Column) -> Reply:
    """Ask for one value, again and again until the reply can be read."""
    choices = " / ".join(choices_of(column))
    wanted = (
        f"one of {choices[:2000]}" if choices else "a date" if column.reading.dates else "a number"
    )
    while True:
        text = input(printable(f"  {column.label or column.name}{_hint(column)}: ")).strip()
        is_category = column.levels is not None and column.knows(text)
        if not is_category and plain(text) in BACK:
            return Reply.BACK
        if not is_category and plain(text) in {*DONT_KNOW, *column.reading.missing}:
            case.skip(column.name)
            return Reply.ANSWERED
        try:
            if is_category or column.levels is None:
                case.observe({column.name: text})
                return Reply.ANSWERED
        except ValueError as error:
            _say(f"  {error}")
        _say(f"  Type {wanted}, or ? if you don't know.")


class _Interview:
    def __init__(self, model: Model, budget: float | None) -> None:
        self._model = model
        self._schema = model.schema
        self._targets = model.schema.target_names
        self._pricing = Pricing.of(model.schema)
        self._case = Case(model, "cpu", {}, budget)
        self._before_answers: list[dict[str, Any]] = []

    def run(self) -> None:
        _say("Answer each question. Type ? if you don't know, or back to undo an answer.")
        _say("End the input to stop early. A gain is the information expected of a measurement.")
        guarantees = about_the_model(self._model)
        for sentence in [*about_answers(self._schema, self._model.own_stop.decision), *guarantees]:
            _say(sentence)
        try:
            while request := self._case.next():
                self._explain(request)
                self._ask_all(request)
            with self._model.running_on("cpu"):
                reason = reason_to_stop(self._case._state)
        except EOFError:
            print()
            reason = "the input ended"
        print()
        _say(f"Stopped, since {reason}.")
        if not self._case._has_a_value():
            _say(NOTHING_MEASURED)
        _say(f"Final prediction: {self._so_far()}")

    def _so_far(self) -> str:
        spent = f" Spent: {self._pricing(self._case.cost)}." if self._pricing.is_shown else ""
        return f"{case_in_words(self._schema, self._case._answers())}.{spent}"

    def _price(self, price: float) -> str:
        return f"price {self._pricing(price)}, " if self._pricing.is_shown else ""

    def _explain(self, request: Request) -> None:
        print()
        _say(f"Prediction so far: {self._so_far()}")
        _say(
            f"{'Measure' if self._pricing.is_shown else 'Next is'} {', '.join(request.features)}: "
            f"{self._price(request.price)}expected gain {request.expected_gain:.3f} nats."
        )
        with self._model.running_on("cpu"):
            others = runners_up(self._model, self._case._state)
        if request.price and others:
            listed = (
                f"{', '.join(features)} ({self._price(price)}gain {gain:.3f})"
                for features, price, gain in others
            )
            _say(f"  Runners-up: {'; '.join(listed)}.")

    def _show_what_if(self, place: int) -> None:
        column = self._schema.columns[place]
        with self._model.running_on("cpu"):
            tried = what_if(self._model, self._case._router, self._case._state, place)
        for value, answers in tried:
            shown = column.reading.show(value) if column.levels is None else value
            words = case_in_words(self._schema, answers)
            _say(f"  If {column.name} is {shown}, the prediction is {words}.")

    def _ask_all(self, request: Request) -> None:
        for place in map(self._schema.names.position, request.features):
            if self._targets:
                self._show_what_if(place)
            before = self._case.to_dict()
            if _ask(self._case, self._schema.columns[place]) is Reply.BACK:
                self._go_back()
                return
            self._before_answers.append(before)

    def _go_back(self) -> None:
        if self._before_answers:
            self._case = Case.from_dict(self._model, "cpu", self._before_answers.pop())
        else:
            _say("  There is no earlier answer.")


def interview(model_file: Path, budget: float | None) -> None:
    _Interview(load_model(model_file), budget).run()
