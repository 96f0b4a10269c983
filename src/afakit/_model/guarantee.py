"""What a model is asked to guarantee, and how many calibration rows that guarantee needs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Self

import numpy as np

from afakit._preprocessing.targets import class_number

ROUNDING = 1e-9  # 1 - 0.9 is a little less than 0.1
MIN_ROWS_FOR_RECALL = 5
VERY_RARE = 0.025  # the share of a class that a model is likely to miss, unless shown otherwise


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
    min_agreement: float | None = None
    has_reference: bool = False  # then a reference model's answers stand for the truth

    @classmethod
    def checked(
        cls,
        min_recall: Any,
        coverage: Any,
        task: str,
        min_agreement: Any = None,
        has_reference: bool = False,
    ) -> Self | None:
        """From an estimator's settings. None if they guarantee nothing."""
        if has_reference and task == "reconstruction":
            raise ValueError("reference_model is only for a classifier or a regressor.")
        if min_agreement is not None:
            if task != "classification":
                raise ValueError("min_agreement is only for a classifier.")
            if not has_reference:
                raise ValueError("min_agreement needs a reference_model to agree with.")
            if min_recall or coverage is not None:
                raise ValueError(
                    "min_agreement cannot be combined with min_recall or coverage, since one set "
                    "of calibration rows cannot choose both the stop and their thresholds."
                )
            return cls({}, None, _checked_level("min_agreement", min_agreement), has_reference)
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
        coverage = None if coverage is None else _checked_level("coverage", coverage)
        return cls(recalls, coverage, None, has_reference)

    def recall_by_number(self, classes: np.ndarray | None) -> dict[int, float]:
        if classes is None:
            return {}
        return {
            class_number("min_recall", label, classes): level
            for label, level in self.min_recall.items()
        }


def _checked_level(setting: str, level: Any) -> float:
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise ValueError(
            f"{setting} must be a share above 0 and below 1, such as 0.9, not {level!r}."
        )
    return float(level)


def about_missed_classes(
    names: Sequence[str],
    rows: Sequence[int],
    recalls: Sequence[float | None],
    for_agreement: bool = False,
) -> list[str]:
    """From each class's judged rows and recall. Accuracy hides a rare class that is missed."""
    remedy = (
        "To find more of it, say what a miss costs (error_costs, or --error-costs), or how many "
        "must be found (min_recall, or --min-recall)."
    )
    if for_agreement:  # which takes no min_recall
        remedy = "A higher min_agreement brings that closer to what the reference model finds."
    said = []
    for name, count, recall in zip(names, rows, recalls, strict=True):
        share = count / sum(rows)
        if share >= 1 / len(rows) / 2 or recall is None:
            continue
        if recall < 0.5:
            finding = f"The model finds only {recall:.0%} of the class {name}"
        elif count < MIN_ROWS_FOR_RECALL and share < VERY_RARE:
            finding = f"Too few rows ({count}) show whether the model finds the class {name}"
        else:
            continue
        said.append(f"{finding}, which is {share:.1%} of the rows. {remedy}")
    return said
