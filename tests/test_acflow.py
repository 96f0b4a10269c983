"""ACFlow against autograd, quadrature and a known Gaussian."""

import pytest
import torch
from helpers import TWO_CLASSES, fitted_surrogate, hide, problem_of, task_of
from torch.distributions import MultivariateNormal
from torch.testing import assert_close

from afakit._core.problem import Rows
from afakit.surrogates._acflow.mixture import Clusters, Start
from afakit.surrogates._acflow.model import ACFlow, ACFlowSettings
from afakit.surrogates._acflow.transforms import Context, Coupling, Linear, tanh
from afakit.testing import check_surrogate

FLOWS = {
    "table": (5, None, {}),
    "dense image": (16, (4, 4), {}),
    "convolutional image": (16, (4, 4), {"convolutional": True}),
    "image without logits": (16, (4, 4), {"latent": "mixture"}),
}
DESIGNS = {
    "closed form": {"latent": "mixture", "blocks": 0},
    "mixture": {"latent": "mixture"},
    "gaussian": {"latent": "gaussian"},
    "autoregressive": {"latent": "autoregressive"},
}
CLOSED_FORM = DESIGNS["closed form"]


def stirred(features, image_shape=None, task=TWO_CLASSES, **settings):
    """An untrained flow is the identity, which would pass every test. This one is far from it."""
    problem = problem_of(task, features, image_shape=image_shape)
    sizes = {"width": 8, "blocks": 2, "latent": "gaussian", "latent_components": 3}
    flow = ACFlow(problem, ACFlowSettings(**sizes | settings)).requires_grad_(False)
    for name, parameter in flow.named_parameters():
        noise = torch.randn_like(parameter)
        parameter += -4 if "slope" in name else (0.04 if image_shape else 0.15) * noise
    if flow.settings.latent == "mixture":
        flow.latent.centre *= 4
        flow.latent.correlation = 0.6 + 0.4 * torch.eye(flow.n_columns)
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


@pytest.mark.slow
@pytest.mark.parametrize("design", DESIGNS)
def test_a_conditional_integrates_to_one_and_samples_follow_it(design):
    model = stirred(4, **DESIGNS[design])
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


def test_the_closed_form_has_the_flows_class_probabilities():
    model, x = stirred(5, **CLOSED_FORM), torch.randn(40, 5)
    model.log_prior = torch.tensor([0.2, 0.8]).log()
    known = torch.rand(40, 5) < 0.5
    prediction = model.given(x.where(known, torch.nan)).prediction
    assert_close(prediction, model._class_logits(x, known).softmax(1))


def test_the_closed_form_has_the_flows_density_of_each_single_feature():
    model, x, labels = stirred(5, **CLOSED_FORM), torch.randn(8, 5), torch.arange(8) % 2
    known = (torch.rand(8, 5) < 0.7) & (torch.arange(5) < 3)
    conditional = model._conditional(model.given(x.where(known, torch.nan)))
    densities = model.mixture.column_log_densities(x, torch.tensor([3, 4]), conditional, labels)
    for density, column in zip(densities.T, (3, 4), strict=True):
        query = (torch.arange(5) == column).expand(8, -1)
        assert_close(density, model.log_likelihood(x, known, query, labels)[:, 0])


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_closed_form_has_the_moments_of_the_flows_samples(task):
    model = stirred(4, task=task_of(task, 4), **CLOSED_FORM)
    model.centre, model.scale = torch.randn(model.n_columns), 0.5 + torch.rand(model.n_columns) / 2
    belief = model.given(hide(torch.randn(1, 4), [0, 1]))
    values, known = model.padded(belief.values), model.padded(belief.known)
    noise = torch.randn(2, 1, 1, 200_000, model.n_columns)
    samples = model.sample(values, known, ~known, noise)[0, ..., 2:]
    _, mean, variance = model.moments(belief)
    assert_close(mean[0, :, 2:], samples.mean(1), atol=0.02, rtol=0)
    assert_close(variance[0, :, 2:], samples.var(1), atol=0, rtol=0.03)
    if task == "regression":
        covariance = samples[0].T.cov()[-1]
        assert_close(model.target_covariance(belief)[0, 2:], covariance, atol=0.02, rtol=0)
        y = torch.tensor([0.3])
        row = torch.cat([belief.values, y[None]], dim=1)
        density = model.log_likelihood(row, known, model._target_only(1))[:, 0]
        assert_close(model.target_log_density(belief, y), density)


def test_with_no_separation_the_mixture_starts_as_the_exact_linear_gaussian():
    x = torch.randn(500, 5) @ (torch.eye(5) + 0.2 * torch.rand(5, 5))
    x -= x.mean(0)
    model = ACFlow(problem_of(task_of("reconstruction", 5), 5)).requires_grad_(False)
    clusters = Clusters.of(x, torch.zeros(500, dtype=torch.long), classes=1, components=16)
    model.mixture.start_from(clusters, Start(separation=0, ridge=0, floor=0))

    covariance = x.T @ x / len(x)
    gain = covariance[2:, :2] @ covariance[:2, :2].inverse()
    exact = MultivariateNormal(x[:9, :2] @ gain.T, covariance[2:, 2:] - gain @ covariance[:2, 2:])
    belief = model.given(hide(x[:9], [0, 1]))
    mean, variance = belief.imputation
    assert_close(mean[:, 2:], exact.mean, atol=1e-4, rtol=0)
    assert_close(variance[:, 2:], exact.variance, atol=1e-4, rtol=0)
    assert_close(belief.log_density(x[:9]), exact.log_prob(x[:9, 2:]), atol=1e-3, rtol=0)


@pytest.mark.slow
def test_it_learns_pixels_that_are_black_or_white_and_that_no_line_predicts():
    bits = (torch.rand(2000, 3) < 0.5).float()
    x = torch.column_stack([bits, (bits[:, 0] != bits[:, 1]).float()])
    problem = problem_of(task_of("reconstruction", 4), 4, image_shape=(2, 2))
    model = fitted_surrogate("acflow", problem, Rows(x, x), latent_components=32, **CLOSED_FORM)
    imputed, _ = model.given(hide(x, [0, 1])).imputation
    assert_close(imputed[:, 3], x[:, 3], atol=0.1, rtol=0)
    shades = torch.tensor([[shade, *3 * [torch.nan]] for shade in (0, 0.5, 1)])
    black, grey, white = model.start(3).log_density(shades)
    assert grey < min(black, white) - 3


@pytest.mark.slow
def test_the_closed_form_keeps_the_contract():
    check_surrogate(ACFlow, {"steps": 20})


@pytest.mark.slow
@pytest.mark.parametrize("design", DESIGNS)
def test_it_recovers_the_conditionals_of_a_gaussian(design):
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
    model = fitted_surrogate("acflow", problem, rows, rows, **DESIGNS[design], **settings)
    row = torch.tensor([[1.0, 0.5, -1.0]])
    for shown in ([0], [1], [0, 2]):
        gain = covariance[:, shown] @ torch.linalg.inv(covariance[shown][:, shown])
        mean, variance = model.given(hide(row, shown)).imputation
        assert_close(mean[0], gain @ row[0, shown], atol=0.12, rtol=0)
        assert_close(variance[0], (covariance - gain @ covariance[shown]).diag(), atol=0.12, rtol=0)


@pytest.mark.parametrize("design", DESIGNS)
def test_a_likelihood_ignores_what_is_neither_known_nor_queried(design):
    model, x = stirred(5, **DESIGNS[design]), torch.randn(1, 5)
    known, query = masks(5)
    other = x.where(known | query, torch.nan)
    assert torch.equal(
        model.log_likelihood(x, known, query), model.log_likelihood(other, known, query)
    )


@pytest.mark.slow
@pytest.mark.parametrize("design", ["closed form", "gaussian"])
@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("utility", ["gaussian", "monte_carlo"])
def test_both_utilities_find_the_one_feature_that_matters(task, utility, design):
    x = torch.randn(2000, 3)
    y = x[:, 1] + 0.4 * torch.randn(2000)
    rows = Rows(x, (y > 0).long() if task == "classification" else y)
    settings = {"steps": 150, "samples": 64, "utility": utility, "learning_rate": 0.01}
    settings |= DESIGNS[design]
    model = fitted_surrogate("acflow", problem_of(task_of(task, 3), 3), rows, **settings)
    first, useful, last = model.start(1).utilities[0]
    assert useful > 0.25 > 4 * max(first, last)
