"""Split conformal prediction: thresholds from held-out rows, which keep a `Promise`."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from afakit._preprocessing.promises import Promise, allowed_misses

# Rounding depends on a case's batch. Thresholds are loosened by this share, so that it cannot split
# the cases that tie with a calibration row.
SLACK = 1e-3


@dataclass(frozen=True)
class Calibration:
    """The thresholds of one policy. Those of a promise that was not made are empty."""

    rows: int = 0
    # (class number, the least probability at which it is decided). An earlier class comes first.
    cutoffs: tuple[tuple[int, float], ...] = ()
    set_cutoff: float | None = None  # the least probability of a class in a prediction set
    half_widths: tuple[float, ...] = ()  # of each target's interval, in its own unit

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        cutoffs = tuple(map(tuple, stored["cutoffs"]))
        return cls(stored["rows"], cutoffs, stored["set_cutoff"], tuple(stored["half_widths"]))

    @classmethod
    def for_classes(
        cls, promise: Promise, classes: np.ndarray, probabilities: np.ndarray, y: np.ndarray
    ) -> Self:
        own = probabilities[np.arange(len(y)), y]
        taken = np.zeros(len(y), bool)  # by a class that comes earlier
        cutoffs = []
        for number, level in promise.recall_by_number(classes).items():
            cutoff = _lower_bound(np.where(taken, -np.inf, own)[y == number], level)
            if cutoff < 0:
                raise ValueError(
                    f"min_recall cannot be kept for {classes.tolist()[number]!r}: the classes "
                    "named before it take too many of its cases. Promise less, or use coverage, "
                    "which may answer with several classes."
                )
            cutoffs.append((number, cutoff))
            taken |= probabilities[:, number] >= cutoff
        set_cutoff = None if promise.coverage is None else _lower_bound(own, promise.coverage)
        return cls(len(y), tuple(cutoffs), set_cutoff)

    @classmethod
    def for_numbers(cls, coverage: float, errors: np.ndarray) -> Self:
        """From (rows, targets) errors."""
        largest_first = np.sort(abs(errors), axis=0)[::-1]
        half_widths = largest_first[allowed_misses(len(errors), coverage)] * (1 + SLACK)
        return cls(len(errors), half_widths=tuple(half_widths.tolist()))

    def overrule(self, labels: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """(rows,) class numbers, changed wherever a promised class is likely enough."""
        for number, cutoff in reversed(self.cutoffs):
            labels = np.where(probabilities[:, number] >= cutoff, number, labels)
        return labels


def _lower_bound(scores: np.ndarray, level: float) -> float:
    """A value that a new score reaches with a probability of at least ``level``."""
    return float(np.sort(scores)[allowed_misses(len(scores), level)]) * (1 - SLACK)
