"""Corrections from held-out rows: of confidence, of bias, and a `Guarantee`'s thresholds."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from afakit._core.tasks import SMALLEST_PROBABILITY
from afakit._model.guarantee import Guarantee, allowed_misses

# Rounding depends on a case's batch. Thresholds are loosened by this share, so that it cannot split
# the cases that tie with a calibration row.
SLACK = 1e-3
SHARPNESSES = np.linspace(1, 0.2, 17)  # tempering only ever makes a policy less sure


@dataclass(frozen=True)
class Calibration:
    """Those of one policy. The thresholds of a promise that was not made are empty."""

    sharpness: float = 1.0  # the power to which the evidence is raised
    class_shares: tuple[float, ...] = ()  # the probabilities without any evidence
    shifts: tuple[float, ...] = ()  # added to each standardised target
    rows: int = 0  # that were set aside for the promise
    # (class number, the least probability at which it is decided). An earlier class comes first.
    cutoffs: tuple[tuple[int, float], ...] = ()
    set_cutoff: float | None = None  # the least probability of a class in a prediction set
    half_widths: tuple[float, ...] = ()  # of each target's interval, standardised

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(
            sharpness=stored["sharpness"],
            class_shares=tuple(stored["class_shares"]),
            shifts=tuple(stored["shifts"]),
            rows=stored["rows"],
            cutoffs=tuple(map(tuple, stored["cutoffs"])),
            set_cutoff=stored["set_cutoff"],
            half_widths=tuple(stored["half_widths"]),
        )

    @classmethod
    def tempered(cls, probabilities: np.ndarray, y: np.ndarray) -> Self:
        """The sharpness with the lowest cross-entropy on these rows."""
        counts = np.bincount(y, minlength=probabilities.shape[1]) + 0.5
        shares = tuple((counts / counts.sum()).tolist())

        def cross_entropy(candidate: Self) -> float:
            own = candidate.softened(probabilities)[np.arange(len(y)), y]
            return -float(np.log(own.clip(SMALLEST_PROBABILITY)).mean())

        return min(
            (cls(sharpness, shares) for sharpness in SHARPNESSES.tolist()), key=cross_entropy
        )

    def softened(self, probabilities: np.ndarray) -> np.ndarray:
        if self.sharpness == 1:
            return probabilities
        weights = (probabilities / self.class_shares) ** self.sharpness * self.class_shares
        return weights / weights.sum(-1, keepdims=True)

    def with_cutoffs(
        self, guarantee: Guarantee, classes: np.ndarray, probabilities: np.ndarray, y: np.ndarray
    ) -> Self:
        own = probabilities[np.arange(len(y)), y]
        taken = np.zeros(len(y), bool)  # by a class that comes earlier
        cutoffs = []
        for number, level in guarantee.recall_by_number(classes).items():
            cutoff = _lower_bound(np.where(taken, -np.inf, own)[y == number], level)
            if cutoff < 0:
                raise ValueError(
                    f"min_recall cannot be kept for {classes.tolist()[number]!r}: the classes "
                    "named before it take too many of its cases. Promise less, or use coverage, "
                    "which may answer with several classes."
                )
            cutoffs.append((number, cutoff))
            taken |= probabilities[:, number] >= cutoff
        set_cutoff = None if guarantee.coverage is None else _lower_bound(own, guarantee.coverage)
        return replace(self, rows=len(y), cutoffs=tuple(cutoffs), set_cutoff=set_cutoff)

    def with_intervals(self, errors: np.ndarray, coverage: float) -> Self:
        """The intervals that cover this share of new cases, from (rows, targets) errors."""
        largest_first = np.sort(abs(errors), axis=0)[::-1]
        half_widths = largest_first[allowed_misses(len(errors), coverage)] * (1 + SLACK)
        return replace(self, rows=len(errors), half_widths=tuple(half_widths.tolist()))

    def overrule(self, labels: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """(rows,) class numbers, changed wherever a promised class is likely enough."""
        for number, cutoff in reversed(self.cutoffs):
            labels = np.where(probabilities[:, number] >= cutoff, number, labels)
        return labels


def _lower_bound(scores: np.ndarray, level: float) -> float:
    """A value that a new score reaches with a probability of at least ``level``."""
    return float(np.sort(scores)[allowed_misses(len(scores), level)]) * (1 - SLACK)
