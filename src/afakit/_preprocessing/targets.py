"""The scale on which numeric targets are learned."""

import numpy as np

from afakit._core.tasks import Regression

LONG_TAIL = 2.0  # a skewness above that of the exponential distribution
NEARLY_SYMMETRIC = 1.0
KNEE_QUANTILE = 0.02  # above zero, or so many zeros would become a tail of their own


def regression_for(y: np.ndarray, shrink_tails: bool) -> Regression:
    """From the training rows' targets, of shape (rows,) or (rows, targets)."""
    knees = tuple(map(_knee, y.reshape(len(y), -1).T.astype(float))) if shrink_tails else ()
    if any(knees):
        y = Regression(knees=knees).standardised(y)
    else:
        knees = ()
    centre = y.mean(0)
    scale = np.where(y.std(0) > 0, y.std(0), 1.0)
    if y.ndim == 1:
        return Regression(float(centre), float(scale), knees)
    return Regression(tuple(centre.tolist()), tuple(scale.tolist()), knees)


def _knee(amounts: np.ndarray) -> float:
    """Where the logarithm sets in, or 0 for none.

    On their own scale, the few largest amounts would make every error on the rest look like none.
    """
    knee = float(np.quantile(amounts, KNEE_QUANTILE))
    if knee <= 0 or _skewness(amounts) <= LONG_TAIL:
        return 0.0
    return knee if abs(_skewness(np.arcsinh(amounts / knee))) < NEARLY_SYMMETRIC else 0.0


def _skewness(values: np.ndarray) -> float:
    spread = values.std()
    return float((((values - values.mean()) / spread) ** 3).mean()) if spread else 0.0
