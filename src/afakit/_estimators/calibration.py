"""What held-out rows teach about a finished policy: its calibration."""

import numpy as np
import torch
from torch import Tensor

from afakit._core.stop import StopRule
from afakit._core.tasks import SMALLEST_PROBABILITY, Classification, Regression
from afakit._estimators.held_out import held_out_predictions
from afakit._model.decision import Calibration
from afakit._preprocessing.prepare import Prepared
from afakit.policies._base import Policy

INVERSE_TEMPERATURES = np.linspace(1, 0.2, 17)  # tempering only ever makes a policy less sure


def calibrate(policy: Policy, stop: StopRule, data: Prepared, seed: int) -> Calibration:
    task = policy.problem.task
    # A surrogate may be calibrated on every row already, which a fifth of them cannot improve on.
    is_calibrated = getattr(policy.surrogate, "calibrated_out_of_fold", False)
    if isinstance(task, Classification) and task.error_costs and not is_calibrated:
        # Unequal costs decide in the tail of the probabilities, where overconfidence is worst.
        return tempered(task, *held_out_predictions(policy, stop, data, seed))
    if isinstance(task, Regression) and task.knees:
        prediction, y = (
            each.cpu().numpy() for each in held_out_predictions(policy, stop, data, seed)
        )
        return Calibration(shifts=smearing(task, prediction.astype(float), y))
    return Calibration()


def tempered(task: Classification, prediction: Tensor, y: Tensor) -> Calibration:
    """The temperature with the lowest log loss on these rows."""
    counts = torch.bincount(y, minlength=task.n_outputs).double() + 0.5
    shares = tuple((counts / counts.sum()).tolist())

    def log_loss(candidate: Calibration) -> float:
        own = candidate(task, prediction).gather(1, y[:, None])
        return -float(own.double().clamp_min(SMALLEST_PROBABILITY).log().mean())

    return min((Calibration(each, shares) for each in INVERSE_TEMPERATURES.tolist()), key=log_loss)


def smearing(task: Regression, prediction: np.ndarray, y: np.ndarray) -> tuple[float, ...]:
    """Duan's shifts, which close the gap from a mean of logarithms to the logarithm of the mean."""
    scale = np.array(task.scale)
    gaps = np.log(np.exp((y.reshape(len(y), -1) - prediction) * scale).mean(0)) / scale
    return tuple(np.where(task.knees, gaps, 0.0).tolist())
