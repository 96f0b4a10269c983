"""What a model is asked to promise, and the rows that are set aside to keep that promise."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Self

import numpy as np

from afakit._preprocessing.split import TEST, TRAIN, UNUSED
from afakit._preprocessing.targets import class_number

USUAL_SHARE = 0.2  # of the rows, that calibrate
MAX_ROWS = 5000  # unless the promise needs more
ROUNDING = 1e-9  # 1 - 0.9 is a little less than 0.1


def allowed_misses(rows: int, level: float) -> int:
    """How many of so many calibration rows a threshold may miss. Negative if they are too few.

    A new case is as likely to fall in any of the ``rows + 1`` gaps between their sorted scores.
    """
    return math.floor((1 - level) * (rows + 1) + ROUNDING) - 1


def fewest_rows(level: float) -> int:
    """The least number of calibration rows for which `allowed_misses` is not negative."""
    return max(math.ceil((1 - ROUNDING) / (1 - level)) - 1, 1)


@dataclass(frozen=True)
class Guarantee:
    min_recall: Mapping[Any, float] = field(default_factory=dict)  # by class label
    coverage: float | None = None

    @classmethod
    def checked(cls, min_recall: Any, coverage: Any, task: str) -> Self | None:
        """From an estimator's settings. None if they promise nothing."""
        if min_recall is not None and task != "classification":
            raise ValueError("min_recall is only for a classifier.")
        if coverage is not None and task == "reconstruction":
            raise ValueError("coverage is only for a classifier or a regressor.")
        if min_recall is not None and not isinstance(min_recall, Mapping):
            raise ValueError(
                f"min_recall must give a share by class, as in {{'ill': 0.95}}, not {min_recall!r}."
            )
        if not min_recall and coverage is None:
            return None
        recalls = {
            label: _checked_level("min_recall", level)
            for label, level in (min_recall or {}).items()
        }
        return cls(recalls, None if coverage is None else _checked_level("coverage", coverage))

    def recall_by_number(self, classes: np.ndarray | None) -> dict[int, float]:
        if classes is None:
            return {}
        return {
            class_number("min_recall", label, classes): level
            for label, level in self.min_recall.items()
        }

    def set_aside(
        self, strata: np.ndarray, classes: np.ndarray | None, subjects: np.ndarray | None, seed: int
    ) -> np.ndarray:
        """(rows,) TEST for a calibration row, UNUSED for its subject's other rows, or TRAIN.

        Calibration rows must be distributed as new cases are. So equal rows may part, since a new
        case may equal a training row too, and each subject counts once.
        """
        rng = np.random.default_rng([seed, 1])  # apart from the draws of the validation split
        counted = "rows" if subjects is None else "subjects"
        if subjects is None:
            subjects = np.arange(len(strata))
        shuffled = rng.permutation(len(strata))
        one_each = rng.permutation(shuffled[np.unique(subjects[shuffled], return_index=True)[1]])
        share = self._share(strata[one_each], classes, counted)

        # A recall needs enough rows of its class, so then each class gives the same share.
        pools = [one_each]
        if self.min_recall:
            pools = [one_each[strata[one_each] == stratum] for stratum in np.unique(strata)]
        chosen = np.concatenate([pool[: _count(share, len(pool))] for pool in pools])
        side = np.where(np.isin(subjects, subjects[chosen]), UNUSED, TRAIN)
        side[chosen] = TEST
        return side

    def _share(self, strata: np.ndarray, classes: np.ndarray | None, counted: str) -> float:
        """The share that calibrates: the usual one, or up to half if the promise needs that."""
        shares = [min(USUAL_SHARE, MAX_ROWS / len(strata))]
        if self.coverage is not None:
            shares.append(_needed_share("coverage", self.coverage, len(strata), counted))
        recalls = self.recall_by_number(classes)
        for label, (number, level) in zip(self.min_recall, recalls.items(), strict=True):
            of_class = f"{counted} of the class {label!r}"
            shares.append(_needed_share("min_recall", level, (strata == number).sum(), of_class))
        return max(shares)


def _count(share: float, rows: int) -> int:
    """Rounded up, but one row is always left to learn from."""
    return min(math.ceil(share * rows - ROUNDING), max(rows - 1, 0))


def _needed_share(setting: str, level: float, available: int, counted: str) -> float:
    needed = fewest_rows(level)
    if available < 2 * needed:
        raise ValueError(
            f"A {setting} of {level:g} needs at least {2 * needed:,} {counted}: {needed:,} to "
            f"calibrate on, and as many to learn from. There are {available:,}. Add more, or "
            "promise less."
        )
    return float(needed / available)


def _checked_level(setting: str, level: Any) -> float:
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise ValueError(
            f"{setting} must be a share above 0 and below 1, such as 0.9, not {level!r}."
        )
    return float(level)
