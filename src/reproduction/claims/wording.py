"""The ledger in a reader's words and units. Its data become text here, and are never read back."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from reproduction.specs.fitting import NONE
from reproduction.specs.report import Looks

Row = Any  # of the ledger, from `itertuples`

ARMS = {
    "paper": "The paper's protocol",
    "strong_rivals": "Strong rivals",
    "exact_surrogate": "Exact surrogate",
    NONE: "Other methods",
}
FLAG = "the rival does no better than random order"


class Scale(NamedTuple):
    """The unit in which the effects on one metric are shown."""

    name: str
    of: Callable[[float], float] = float
    decimals: int = 3

    def text(self, effect: float) -> str:
        shown = self.of(effect)
        decimals = self.decimals + (round(shown, self.decimals) == 0)  # its sign may decide
        return f"{shown:+z.{decimals}f}"


def _in_points(name: str) -> Scale:
    # An interval over few seeds can be wider than what is possible, so it is cut there.
    return Scale(f"{name}, in points", lambda effect: 100 * min(max(effect, -1), 1), 1)


SCALES = {
    "accuracy": _in_points("Accuracy at equal cost"),
    "f1": _in_points("F1 at equal cost"),
    "auroc": _in_points("AUROC at equal cost"),
    "normalised_reward": _in_points("Normalised reward"),
    "rmse": Scale("Fall in RMSE at equal cost, in %", lambda log: -100 * math.expm1(-log), 1),
    "return": Scale("Return at equal α"),
    "validation_return": Scale("Validation return, averaged over training"),
    "buckets": Scale(
        "Effective number of buckets, in % more", lambda log: 100 * math.expm1(log), 1
    ),
}


def scale_of(metric: str) -> Scale:
    return SCALES.get(metric, Scale(metric))


def listed(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def span(counts: Iterable[float]) -> str:
    """Such as "3 to 5", or "5" if all are equal."""
    known = sorted(set(counts))
    return " to ".join(f"{count:,.0f}" for count in known[:1] + known[1:][-1:])


def place(figure: str) -> str:
    """Where its paper shows it, such as "Figure D.8" for figD8."""
    for start, word in {"fig": "Figure", "table": "Table"}.items():
        if figure.startswith(start):
            return f"{word} {figure.removeprefix(start).replace('D', 'D.')}"
    return "Ablations" if figure.endswith("ablations") else "Main figure"


def compared(row: Row, looks: Looks) -> str:
    method, rival = (looks.of(name).label for name in (row.method, row.rival))
    return f"{method} against {rival}"


def where(row: Row, looks: Looks) -> str:
    arm = "" if row.arm in ("paper", NONE) else f", {ARMS[row.arm].lower()}"
    return looks.title(row.dataset) + arm


def evidence(row: Row) -> str:
    """The effect with its interval, or why there is none."""
    if row.metric == NONE:
        return "This tier does not run both"
    scale = scale_of(row.metric)
    if math.isnan(row.effect):
        return f"{scale.name}: in some seed they share no cost and no α, or seeds are too few"
    effect, low, high = map(scale.text, (row.effect, row.low, row.high))
    needed = f", where comparable is above {scale.text(-row.margin)}" if row.comparable else ""
    return f"{scale.name}: {effect} ({low} to {high}){needed}"


def judged(row: Row) -> str:
    """The verdict, if the row has one, and the flag beside it."""
    said = [row.verdict] * (row.verdict != NONE) + [FLAG] * row.rival_no_better_than_random
    return "; ".join(said)


def finding(row: Row, looks: Looks) -> str:
    """A whole row, as a line of Markdown."""
    said = f"**{judged(row)}**. " if judged(row) else ""
    return f"{compared(row, looks)}, on {where(row, looks)}: {said}{evidence(row)}."
