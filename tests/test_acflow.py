"""ACFlow against autograd, quadrature and a known Gaussian."""

import pytest
import torch
from helpers import TWO_CLASSES, fitted_surrogate, hide, problem_of, task_of
from torch.distributions import MultivariateNormal
from torch.testing import assert_close

from afakit._core.problem import Rows
from afakit.surrogates._acflow.model import ACFlow, ACFlowSettings
from afakit.surrogates._acflow.transforms import Context, Coupling, Linear, tanh

FLOWS = {
    "table": (5, None, {}),
    "dense image": (16, (4, 4), {}),
    "convolutional image": (16, (4, 4), {"convolutional": True}),
}


def stirred(features, image_shape=None, **settings):
    """An untrained flow is the identity, which would pass every test. This one is far from it."""
    problem = problem_of(TWO_CLASSES, features, image_shape=image_shape)
    flow = ACFlow(problem, ACFlowSettings(width=8, blocks=2, **settings)).requires_grad_(False)
    for name, parameter in flow.named_parameters():
        noise = torch.randn_like(parameter)
        parameter += -4 if "slope" in name else (0.04 if image_shape else 0.15) * noise
    return flow


def masks(features):
    role = torch.arange(features).roll(1) % 4
    return (role == 1)[None], ((role != 1) & (role != 2))[None]  # some are marginalised out


@pytest.mark.parametrize("kind", FLOWS)
def test_the_flow_inverts_and_its_log_determinant_matches_autograd(kind):
    features, shape, settings = FLOWS[kind]
    model, x = stirred(features, shape, **settings), torch.rand(1, features)
    known, query = masks(features)
    context = model._context(x, known, query, torch.tensor([1]))
    x = (x * query)[:, None, None]
    z, log_det = model.flow(x, context)
    assert (z - x).abs().max() > 0.1
    assert_close(model.flow.inverse(z, context), x, atol=1e-4, rtol=0)
    jacobian = torch.autograd.functional.jacobian(lambda x: model.flow(x, context)[0], x)
    queried = jacobian.view(features, features)[query[0]][:, query[0]]
    assert log_det.item() == pytest.approx(queried.slogdet().logabsdet.item(), abs=1e-3)


def test_the_linear_transform_is_the_product_of_its_triangles():
    layer = Linear(columns=6, classes=2, width=8).requires_grad_(False)
    for parameter in layer.parameters():
        parameter += 0.3 * torch.randn_like(parameter)
    query = (torch.rand(5, 1, 1, 6) < 0.7).float()
    context = Context(torch.randn(5, 1, 1, 6), 1 - query, query, torch.arange(2)[None, :, None])
    x = torch.randn(5, 2, 3, 6)

    left, right, shift, _ = layer._terms(context)
    matrix = (layer.base + left.mT @ right) * (query.mT * query)
    lower = torch.eye(6) + matrix.tril(-1)
    upper = matrix.diagonal(dim1=2, dim2=3).tanh().exp().diag_embed() + matrix.triu(1)
    z, log_det = layer(x, context)
    assert_close(z, x @ lower @ upper + shift, atol=1e-4, rtol=1e-4)
    assert_close(log_det[..., 0], upper.logdet(), atol=1e-4, rtol=0)


def test_the_quick_tanh_is_tanh():
    x = torch.linspace(-60, 60, 4001)
    assert_close(tanh(x), x.tanh(), atol=3e-7, rtol=0)


def test_a_dense_coupling_is_the_plain_coupling_of_its_halves():
    model, x = stirred(16, (4, 4)), torch.rand(1, 16)
    context = model._context(x, *masks(16), None)
    dense = model.flow.layers[-1]
    halves = torch.isin(torch.arange(16), dense.changed).long()
    plain = Coupling(dense.network, 1, halves)
    x = x[:, None, None]
    assert_close(dense(x, context), plain(x, context))
    assert_close(dense.inverse(x, context), plain.inverse(x, context))


@pytest.mark.parametrize("latent", ["gaussian", "autoregressive"])
def test_a_conditional_integrates_to_one_and_samples_follow_it(latent):
    model = stirred(4, latent=latent)
    model.centre, model.scale = torch.full((4,), 0.3), torch.full((4,), 0.5)
    axis = torch.linspace(-12, 12, 301)
    plane = torch.cartesian_prod(axis, axis)
    x = torch.tensor([0.0, 0.7, float("nan"), 0.0]).repeat(len(plane), 1)
    x[:, [0, 3]] = plane
    known, query = (
        torch.tensor([row]).bool().expand(len(x), -1) for row in ([0, 1, 0, 0], [1, 0, 0, 1])
    )
    mass = model.log_likelihood(x, known, query).exp() * 0.08**2
    assert_close(mass.sum(0), torch.ones(2), atol=0.01, rtol=0)
    noise = torch.randn(2, 1, 1, 40_000, 4)
    samples = model.sample(x[:1], known[:1], query[:1], noise)[0][..., [0, 3]]
    assert_close(samples.mean(1), mass.T @ plane, atol=0.03, rtol=0)
    assert_close(samples.square().mean(1), mass.T @ plane.square(), atol=0.02, rtol=0.06)


@pytest.mark.parametrize("latent", ["gaussian", "autoregressive"])
def test_it_recovers_the_conditionals_of_a_gaussian(latent):
    covariance = torch.tensor([[1.0, 0.8, 0.0], [0.8, 1.0, 0.3], [0.0, 0.3, 1.0]])
    x = MultivariateNormal(torch.zeros(3), covariance).sample((20_000,))
    settings = {
        "steps": 500,
        "batch": 256,
        "width": 24,
        "jitter": 0,
        "samples": 3000,
        "learning_rate": 0.01,
    }
    problem, rows = problem_of(task_of("reconstruction", 3), 3), Rows(x, x)
    model = fitted_surrogate("acflow", problem, rows, rows, latent=latent, **settings)
    row = torch.tensor([[1.0, 0.5, -1.0]])
    for shown in ([0], [1], [0, 2]):
        gain = covariance[:, shown] @ torch.linalg.inv(covariance[shown][:, shown])
        mean, variance = model.given(hide(row, shown)).imputation
        assert_close(mean[0], gain @ row[0, shown], atol=0.12, rtol=0)
        assert_close(variance[0], (covariance - gain @ covariance[shown]).diag(), atol=0.12, rtol=0)


def test_a_likelihood_ignores_what_is_neither_known_nor_queried():
    model, x = stirred(5, latent="autoregressive"), torch.randn(1, 5)
    known, query = masks(5)
    other = x.where(known | query, torch.nan)
    assert torch.equal(
        model.log_likelihood(x, known, query), model.log_likelihood(other, known, query)
    )


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("utility", ["gaussian", "monte_carlo"])
def test_both_utilities_find_the_one_feature_that_matters(task, utility):
    x = torch.randn(2000, 3)
    y = x[:, 1] + 0.4 * torch.randn(2000)
    rows = Rows(x, (y > 0).long() if task == "classification" else y)
    settings = {"steps": 150, "samples": 64, "utility": utility, "learning_rate": 0.01}
    model = fitted_surrogate("acflow", problem_of(task_of(task, 3), 3), rows, **settings)
    first, useful, last = model.start(1).utilities[0]
    assert useful > 0.25 > 4 * max(first, last)
