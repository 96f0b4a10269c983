"""Scores that are not a mean over cases."""

import numpy as np

CALIBRATION_BINS = 15


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The expected calibration error of the top class, over bins of equal width."""
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(bins))
