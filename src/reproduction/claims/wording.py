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
    """How the effects on one metric are shown."""

    name: str  # for a sentence such as "Return at equal α: +0.1"
    unit: str  # for one such as "+0.1 in return"
    of: Callable[[float], float] = float
    decimals: int = 3
    symbol: str = ""  # ends each number

    @property
    def whole_unit(self) -> str:
        """For numbers that are shown bare."""
        return f"{self.symbol} {self.unit}".strip()

    def text(self, effect: float) -> str:
        shown = self.of(effect)
        decimals = self.decimals + (round(shown, self.decimals) == 0)  # its sign may decide
        return f"{shown:+z.{decimals}f}{self.symbol}"


def _in_points(name: str, metric: str) -> Scale:
    def points(effect: float) -> float:
        # An interval over few seeds can be wider than what is possible, so it is cut there.
        return 100 * min(max(effect, -1), 1)

    return Scale(f"{name}, in points", f"points of {metric}", points, decimals=1)


def _in_percent(name: str, unit: str, share_of: Callable[[float], float]) -> Scale:
    return Scale(name, unit, lambda effect: 100 * share_of(effect), decimals=1, symbol="%")


SCALES = {
    "accuracy": _in_points("Accuracy at equal cost", "accuracy"),
    "f1": _in_points("F1 at equal cost", "F1"),
    "auroc": _in_points("AUROC at equal cost", "AUROC"),
    "normalised_reward": _in_points("Normalised reward", "reward"),
    "rmse": _in_percent("Fall in RMSE at equal cost", "less RMSE", lambda log: -math.expm1(-log)),
    "return": Scale("Return at equal α", "in return"),
    "validation_return": Scale("Validation return, averaged over training", "in return"),
    "buckets": _in_percent("Rise in the effective number of buckets", "more buckets", math.expm1),
}


def scale_of(metric: str) -> Scale:
    return SCALES.get(metric, Scale(metric, metric))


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


def effect(row: Row) -> str:
    return scale_of(row.metric).text(row.effect)


def interval(row: Row) -> str:
    """The effect, and its interval in brackets."""
    low, high = map(scale_of(row.metric).text, (row.low, row.high))
    return f"{effect(row)} ({low} to {high})"


def lead(row: Row) -> str:
    """The effect and its interval, with their unit."""
    return f"{interval(row)} {scale_of(row.metric).unit}"


def evidence(row: Row) -> str:
    """The effect with its interval, or why there is none."""
    if row.metric == NONE:
        return "This tier does not run both"
    scale = scale_of(row.metric)
    if math.isnan(row.effect):
        return f"{scale.name}: in some seed they share no cost and no α, or seeds are too few"
    needed = f", where comparable is above {scale.text(-row.margin)}" if row.comparable else ""
    return f"{scale.name}: {interval(row)}{needed}"


def judged(row: Row) -> str:
    """The verdict, if the row has one, and the flag beside it."""
    said = [row.verdict] * (row.verdict != NONE) + [FLAG] * row.rival_no_better_than_random
    return "; ".join(said)


def finding(row: Row, looks: Looks) -> str:
    """A whole row, as a line of Markdown."""
    said = f"**{judged(row)}**. " if judged(row) else ""
    return f"{compared(row, looks)}, on {where(row, looks)}: {said}{evidence(row)}."
