"""The low-rank Gaussian mixture against dense conditioning and closed forms."""

import math

import pytest
import torch
from helpers import TWO_CLASSES, correlated_rows, fitted_surrogate, hide, problem_of, task_of
from torch.distributions import MultivariateNormal, Normal
from torch.testing import assert_close

from afakit._core.problem import Rows
from afakit.surrogates._factor_analysers import fit_factor_analysers
from afakit.surrogates._gaussian_mixture import GaussianMixture


def dense(model):
    covariance = model.loadings @ model.loadings.mT + torch.diag_embed(model.noise)
    return model.centre.double(), covariance.double()


def log_joint(model, row, shown):
    centre, covariance = dense(model)
    marginal = MultivariateNormal(centre[:, shown], covariance[:, shown][:, :, shown])
    return model.log_share + marginal.log_prob(row[shown])


def dense_conditional(model, row, shown):
    centre, covariance = dense(model)
    weight = log_joint(model, row, shown).softmax(0)
    gain = covariance[:, :, shown] @ torch.linalg.inv(covariance[:, shown][:, :, shown])
    means = centre + (gain @ (row[shown] - centre[:, shown])[..., None])[..., 0]
    second = covariance - gain @ covariance[:, shown] + means[:, :, None] * means[:, None]
    mean = weight @ means
    return weight, mean, (weight[:, None, None] * second).sum(0) - mean[:, None] * mean


@pytest.mark.parametrize("task", ["classification", "regression", "reconstruction"])
@pytest.mark.parametrize("shown", [[2], [4, 0, 3], [6, 0, 1, 2, 4, 5]])
@pytest.mark.parametrize("one_by_one", [True, False])
def test_conditioning_matches_dense_matrices(task, shown, one_by_one):
    rows = correlated_rows(task, 400, 7, missing=0.1)
    model = fitted_surrogate("gaussian_mixture", problem_of(task_of(task, 7), 7), rows)
    x = torch.randn(5, 7)
    belief = model.start(5)
    for count in range(1 if one_by_one else len(shown), len(shown) + 1):
        belief = belief.updated(x, ~hide(x, shown[:count]).isnan())
    for case, row in enumerate(x.double()):
        weight, mean, covariance = dense_conditional(model, row, shown)
        whole = log_joint(model, row, list(range(7))).logsumexp(0)
        pairs = [
            (belief.imputation[0], mean[:7]),
            (belief.imputation[1], covariance.diag()[:7]),
            (belief.log_density(x), whole - log_joint(model, row, shown).logsumexp(0)),
        ]
        if task == "classification":
            pairs.append((belief.prediction, weight.view(2, -1).sum(1)))
        if task == "regression":
            hidden = (~belief.known[case]).nonzero()[:, 0]
            pairs.append((belief.prediction, mean[7:]))
            pairs.append((belief.target_variance, covariance[7, 7]))
            pairs.append((model.target_covariance(belief)[:, hidden], covariance[7, hidden]))
        for ours, truth in pairs:
            assert_close(ours[case].double(), truth, atol=5e-4, rtol=1e-4)


@pytest.mark.parametrize("missing", [0.0, 0.3])
def test_em_recovers_a_gaussian(missing):
    x = correlated_rows("reconstruction", 6000, 4, missing).x + 2
    model = fit_factor_analysers(x, 1, 1, rounds=60, floor=1e-3, smoothing=0.1)
    centre, covariance = dense(model)
    assert_close(centre[0].float(), torch.full((4,), 2.0), atol=0.06, rtol=0)
    assert_close(covariance[0].float(), 0.49 * (1 + torch.eye(4)), atol=0.07, rtol=0)


@pytest.mark.slow
@pytest.mark.parametrize(("utility", "samples"), [("gaussian", 2), ("monte_carlo", 3000)])
def test_regression_utility_is_the_information_of_a_bivariate_gaussian(utility, samples):
    x = torch.randn(8000, 2)
    rows = Rows(x, 0.8 * x[:, 0] + 0.6 * torch.randn(8000))
    settings = {"components": (1,), "rounds": 80, "resolution": 1e-6, "samples": samples}
    problem = problem_of(task_of("regression", 2), 2)
    model = fitted_surrogate("gaussian_mixture", problem, rows, utility=utility, **settings)
    truth = torch.tensor([-0.5 * math.log(1 - 0.8**2), 0])
    assert_close(model.start(1).utilities[0], truth, atol=0.04, rtol=0)


@pytest.mark.parametrize("utility", ["gaussian", "monte_carlo"])
def test_class_utility_matches_quadrature(utility):
    y = torch.randint(2, (8000,))
    x = torch.randn(8000, 2) + torch.stack([2.0 * y - 1, 0 * y], dim=1)
    settings = {"components": (1,), "samples": 3000, "resolution": 1e-6, "utility": utility}
    model = fitted_surrogate("gaussian_mixture", problem_of(TWO_CLASSES, 2), Rows(x, y), **settings)
    grid = torch.linspace(-9, 9, 2001)
    density = Normal(torch.tensor([[-1.0], [1.0]]), 1).log_prob(grid).exp().mean(0)
    exact = torch.trapezoid(-density * density.log(), grid) - Normal(0.0, 1).entropy()
    truth = {"gaussian": 0.5 * math.log(2), "monte_carlo": float(exact)}[utility]
    assert_close(model.start(1).utilities[0], torch.tensor([truth, 0]), atol=0.025, rtol=0)


def test_a_curved_utility_is_what_a_parabola_explains_of_the_mixtures_own_rows():
    x = torch.randn(2000, 3)
    y = x[:, 0].square() + x[:, 1]
    rows = Rows(x, (y - y.mean()) / y.std())
    sizes = {"components": [6], "noise_floor": [0.02], "restarts": 1}
    settings = GaussianMixture.make_settings(sizes | {"curved": True, "resolution": 1e-4})
    model = GaussianMixture(problem_of(task_of("regression", 3), 3), settings)
    model.fit(rows, rows)
    drawn = model.synthesise(400_000)
    for column, utility in zip(drawn.x.T.double(), model.start(1).utilities[0], strict=True):
        powers = torch.vander(column, 3)
        target = drawn.y.double()[:, None]
        residuals = target - powers @ torch.linalg.lstsq(powers, target).solution
        expected = 0.5 * (target.var() / residuals.var()).log()
        assert float(utility) == pytest.approx(float(expected), abs=0.01)
