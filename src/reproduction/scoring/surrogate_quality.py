"""How good a surrogate is on its own, beside a linear Gaussian model.

An agent's side information is only as good as its surrogate. One that imputes worse than a linear
model has a fault, which should be mended before any agent trains on it.
"""

import copy
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from afakit._core.evaluator import evaluate
from afakit._core.problem import Goal, Problem, Rows
from afakit._core.surrogate import Belief, Surrogate
from afakit._core.tasks import Classification
from afakit._training import randomness
from afakit._training.randomness import seeded
from afakit.policies._fitting import fit_policy
from afakit.policies._greedy import Greedy
from afakit.surrogates._acflow.mixture import Whitening, covariance_of, group_means
from afakit.surrogates._continuous import ContinuousSettings, ContinuousSurrogate, Moments

MAX_SMALL_SUBSET = 10  # groups
CASES = 2000  # partial rows for each size of subset. Few rows are repeated, and many are sampled
TUNING_CASES = 500
RIDGES = (
    1e-4,
    1e-3,
    0.01,
    0.03,
    0.1,
    0.3,
    1.0,
)  # as shares of a column's variance, or of the mean one


class Quality(NamedTuple):
    """A small subset is a quarter of the groups, and at most ten. A large one is half of them.

    An imputation's error is the RMSE of the hidden entries, in the units that models see. A score
    is the accuracy, with the task's class weights, or else the RMSE of the standardised target or
    of the completed row.
    """

    imputation_small: float
    imputation_large: float
    score_small: float
    score_large: float
    score_greedy: float  # at the budget, with the surrogate as the only predictor


def subset_sizes(problem: Problem) -> tuple[int, int]:
    """The groups in a small and in a large subset."""
    groups = problem.n_groups
    return min(max(groups // 4, 1), MAX_SMALL_SUBSET), groups // 2


def quality_of(
    surrogate: Surrogate, train: Rows, valid: Rows, rows: Rows, budget: float, seed: int = 0
) -> Quality:
    """Measure a fitted surrogate on ``rows``. With one ``seed``, all get the same subsets.

    ``train`` and ``valid`` only serve to fit greedy, which has a prior to choose in time order.
    """
    return _quality(surrogate, surrogate, train, valid, rows, budget, seed)


def linear_quality(
    problem: Problem, train: Rows, valid: Rows, rows: Rows, budget: float, seed: int = 0
) -> Quality:
    """The same of a `LinearGaussian`, which is the yardstick.

    Validation rows choose its ridge twice, as imputations and predictions may want different ones.
    """
    model = LinearGaussian(problem)
    model.fit(train, valid)
    candidates = list(model.with_each_ridge())
    errors = torch.tensor(
        [
            [
                _on_subsets(candidate, valid, size, TUNING_CASES, seed + 1)
                for size in subset_sizes(problem)
            ]
            for candidate in candidates
        ]
    )
    # The candidates with the lowest of each of `_Errors`, over both sizes.
    imputer, predictor, _ = (candidates[n] for n in errors.log().sum(1).argmin(0))
    return _quality(imputer, predictor, train, valid, rows, budget, seed)


def _quality(
    imputer: Surrogate,
    predictor: Surrogate,
    train: Rows,
    valid: Rows,
    rows: Rows,
    budget: float,
    seed: int,
) -> Quality:
    problem = predictor.problem
    sizes = subset_sizes(problem)
    imputed = predicted = [_on_subsets(imputer, rows, size, CASES, seed) for size in sizes]
    if predictor is not imputer:
        predicted = [_on_subsets(predictor, rows, size, CASES, seed) for size in sizes]
    with seeded(seed):
        settings = Greedy.make_settings({"network_steps": 0, "expects_gaps": True})
        greedy = fit_policy(Greedy, settings, problem, Goal(budget), train, valid, predictor)
        played = rows.at_most(CASES)
    prediction = evaluate(greedy, played, budget, seed).prediction
    return Quality(
        imputation_small=imputed[0].imputation,
        imputation_large=imputed[1].imputation,
        score_small=predicted[0].score,
        score_large=predicted[1].score,
        score_greedy=_score(problem, prediction, played.y),
    )


class _Errors(NamedTuple):
    imputation: float
    loss: float
    score: float


@torch.no_grad()
def _on_subsets(surrogate: Surrogate, rows: Rows, size: int, cases: int, seed: int) -> _Errors:
    problem = surrogate.problem
    with seeded(seed):
        rows = rows[randomness.randperm(len(rows)).repeat(max(cases // len(rows), 1))[:cases]]
        groups = randomness.rand(len(rows), problem.n_groups).argsort(1) < size
    shown = problem.per_feature(groups)
    imputations, predictions = [], []
    for batch in rows.x.where(shown, torch.nan).split(surrogate.cases_per_batch):
        belief = surrogate.given(batch)
        imputations.append(belief.imputation[0])
        predictions.append(belief.prediction)
    prediction = torch.cat(predictions)
    errors = (torch.cat(imputations) - rows.x)[~shown & ~rows.x.isnan()]
    loss = float(problem.task.loss(prediction, rows.y).mean())
    return _Errors(float(errors.square().mean().sqrt()), loss, _score(problem, prediction, rows.y))


def _score(problem: Problem, prediction: Tensor, y: Tensor) -> float:
    task = problem.task
    if isinstance(task, Classification):
        weights = task.weights()[y]
        return float((weights * (prediction.argmax(1) == y)).sum() / weights.sum())
    return float((task.loss(prediction, y).sum() / (~y.isnan()).sum()).sqrt())


class LinearGaussian(ContinuousSurrogate):
    """One Gaussian for each class, with a shared covariance: the model of `SingleGaussian`.

    That one conditions through a factor for each column, which takes gigabytes on images, and
    shrinks towards the diagonal, which does nothing for pixels that hardly vary. This one solves
    for the known columns only, can also shrink towards the mean variance, and clips its
    imputations to the training range.
    """

    name = "linear_gaussian"
    label = "linear Gaussian"
    settings_type = ContinuousSettings
    cases_per_batch = 64

    log_prior: Tensor  # (classes,)
    centre: Tensor  # (classes, columns)
    covariance: Tensor
    limits: Tensor  # (2, columns)

    def fit(self, train: Rows, valid: Rows) -> None:
        """Without a ridge: `with_each_ridge` adds those."""
        task, columns = self.problem.task, self.columns(train)
        if isinstance(task, Classification):
            labels, self.log_prior = train.y, task.prior(train.y).log()
        else:
            labels, self.log_prior = torch.zeros(len(train), dtype=torch.long), torch.zeros(1)
        mean = columns.nanmean(0).nan_to_num()
        self.centre = mean + group_means(columns - mean, labels, self.n_classes, imaginary_rows=1)
        self.covariance = covariance_of(columns - self.centre[labels])
        self.limits = torch.stack(columns.where(~columns.isnan(), mean).aminmax(dim=0))

    def with_each_ridge(self) -> Iterator["LinearGaussian"]:
        variance = self.covariance.diagonal()
        for ridge in RIDGES:
            for unit in (variance + 1e-3 * variance.mean(), variance.mean().expand_as(variance)):
                model = copy.copy(self)
                model.covariance = self.covariance + ridge * unit.diag()
                yield model

    def _whitened(self, belief: Belief) -> tuple[Tensor, Tensor]:
        """The (cases, size, classes) residuals of the known columns, and all columns' slopes."""
        if "whitened" not in belief.scratch:
            whitening = Whitening.of(self.covariance, self.padded(belief.known))
            residuals = whitening.packed(self.padded(belief.values)[..., None] - self.centre.T)
            belief.scratch["whitened"] = (
                whitening.matrix @ residuals,
                whitening.slopes(self.covariance),
            )
        return belief.scratch["whitened"]

    def compute_moments(self, belief: Belief) -> Moments:
        residuals, slopes = self._whitened(belief)
        share = (self.log_prior - 0.5 * residuals.square().sum(1)).softmax(1)
        mean = self.centre + residuals.mT @ slopes
        variance = self.covariance.diagonal() - slopes.square().sum(1, keepdim=True)
        return Moments(share, mean, variance.expand_as(mean))

    def predict(self, belief: Belief) -> Tensor:
        return self.moments(belief).share if self.classifies else super().predict(belief)

    def impute(self, belief: Belief) -> tuple[Tensor, Tensor]:
        mean, variance = super().impute(belief)
        return mean.clamp(*self.limits[:, : self.problem.n_features]), variance

    def target_covariance(self, belief: Belief) -> Tensor:
        _, slopes = self._whitened(belief)
        return self.covariance[-1] - (slopes * slopes[..., -1:]).sum(1)
