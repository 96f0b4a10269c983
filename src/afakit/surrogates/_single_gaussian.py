"""One Gaussian with a full covariance, which all classes share: a linear model on any subset.

It is linear discriminant analysis for classes, and ridge regression for numbers. It is fitted in
closed form, and conditioned as a Gaussian mixture with one component for each class.
"""

from typing import Any

import torch
from torch import Tensor

from afakit._core.problem import Problem, Rows
from afakit._core.surrogate import register_surrogate
from afakit._core.tasks import Classification, n_classes
from afakit.surrogates._gaussian_mixture import GaussianMixture

# The shares by which the covariance may be pulled towards its diagonal.
SHRINKAGES = (1e-4, 1e-3, 0.01, 0.03, 0.1, 0.2, 0.4, 0.7, 1.0)
FOLDS = 5
LEAST_VARIANCE = 1e-3  # of a column that is constant within each class


@register_surrogate
class SingleGaussian(GaussianMixture):
    name = "single_gaussian"
    label = "single Gaussian"

    def __init__(self, problem: Problem, settings: Any = None) -> None:
        sizes = {"components": (1,), "restarts": 1, "rank": _n_columns(problem)}
        given = {} if settings is None else settings.model_dump()
        super().__init__(problem, self.make_settings(given | sizes))

    @classmethod
    def candidate_settings(cls, problem: Problem, rows: int) -> list[dict[str, Any]]:
        return [{}]

    def fit(self, train: Rows, valid: Rows) -> None:
        task = self.problem.task
        columns = self.columns(train).double()
        if isinstance(task, Classification):
            labels, prior = train.y, task.prior(train.y)
        else:
            labels, prior = torch.zeros(len(train), dtype=torch.long), torch.ones(1)
        centres = _class_means(columns, labels, n_classes(self.problem.task))
        residuals = columns - centres[labels]
        fold = train.folds_in_turn(FOLDS)
        shrinkage = min(
            SHRINKAGES, key=lambda share: _held_out_loss(residuals, fold, share, self.n_targets)
        )
        loadings, noise = _factors(residuals, shrinkage)

        self.log_share = prior.log()
        self.centre = centres.float()
        self.loadings = loadings.float().repeat(len(centres), 1, 1)
        self.noise = noise.float().repeat(len(centres), 1)


def _n_columns(problem: Problem) -> int:
    has_numeric_targets = problem.task.name == "regression"
    return problem.n_features + (problem.task.n_outputs if has_numeric_targets else 0)


def _class_means(columns: Tensor, labels: Tensor, classes: int) -> Tensor:
    """(classes, columns). Each class also sees one imaginary row at the overall mean."""
    members = torch.nn.functional.one_hot(labels, classes).T.double()
    sums = members @ columns.nan_to_num() + columns.nanmean(0).nan_to_num()
    return sums / (members @ (~columns.isnan()).double() + 1)


def _factors(residuals: Tensor, shrinkage: float) -> tuple[Tensor, Tensor]:
    """The loadings and the noise of the covariance, once it is shrunk by this share."""
    known = (~residuals.isnan()).double()
    filled = residuals.nan_to_num()
    covariance = filled.T @ filled / (known.T @ known).clamp_min(1)
    # With gaps, each entry comes from other rows, and some eigenvalues may be negative.
    variances, axes = torch.linalg.eigh(covariance)
    loadings = axes * ((1 - shrinkage) * variances.clamp_min(0)).sqrt()
    diagonal = covariance.diagonal()
    return loadings, shrinkage * diagonal + LEAST_VARIANCE * (diagonal < LEAST_VARIANCE)


def _held_out_loss(residuals: Tensor, fold: Tensor, shrinkage: float, targets: int) -> float:
    """By cross-validation. The last columns are the numeric ``targets``, if there are any.

    They alone are then judged: unrelated features would vote for shrinking their slopes away.
    """
    total = 0.0
    for number in range(FOLDS):
        loadings, noise = _factors(residuals[fold != number], shrinkage)
        covariance = loadings @ loadings.T + noise.diag()
        held_out = residuals[fold == number].nan_to_num()
        if targets:
            total += _squared_error(held_out, covariance, targets)
        else:
            total += _deviance(held_out, covariance)
    return total


def _squared_error(rows: Tensor, covariance: Tensor, targets: int) -> float:
    slopes = torch.linalg.solve(covariance[:-targets, :-targets], covariance[:-targets, -targets:])
    return float((rows[:, :-targets] @ slopes - rows[:, -targets:]).square().sum())


def _deviance(rows: Tensor, covariance: Tensor) -> float:
    """Twice the negative log-likelihood, up to a constant."""
    distances = rows.T * torch.linalg.solve(covariance, rows.T)
    return float(distances.sum() + len(rows) * covariance.logdet())
