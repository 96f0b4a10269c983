"""GENEX: its buckets, its batched scoring, its rounds, and a task built for it."""

import copy
from dataclasses import replace

import pytest
import torch
from helpers import TWO_CLASSES, fitted_surrogate, problem_of

from afakit._core.environment import Environment
from afakit._core.evaluator import evaluate
from afakit._core.problem import Goal, Rows
from afakit._estimators.prepare import prepare
from afakit._predictors.network import NetworkSettings
from afakit._predictors.sampler import PartialRows
from afakit._training.randomness import seeded
from afakit.datasets._readers.regimes import regimes
from afakit.policies._papers.batch_baselines import FixedBatch, FixedBatchSettings
from afakit.policies._papers.genex import ALWAYS, Genex, GenexSettings
from afakit.policies._papers.genex_buckets import Buckets
from afakit.policies._papers.genex_classifier import (
    BatchClassifier,
    Branch,
    BucketRows,
    Cases,
    Guesses,
)
from afakit.policies._papers.genex_generator import BetaVAE, GeneratorSettings, explained_variance
from afakit.policies._papers.genex_search import BucketSearch


def everything(x):
    return torch.ones_like(x, dtype=torch.bool)


def test_a_case_without_a_bucket_joins_the_nearest_in_hamming_distance():
    x = torch.randn(500, 4)
    buckets = Buckets("hyperplanes", 6)
    buckets.fit(x, everything(x), fewest_rows=15)
    fresh = torch.randn(300, 4)
    codes = (fresh - x.mean(0)) @ buckets.planes >= 0
    distance = (codes[:, None] != buckets.prototypes.bool()).sum(2)
    joined = buckets(fresh, everything(fresh), everything(fresh))
    assert (distance.amin(1) > 0).any()
    assert torch.equal(distance[torch.arange(300), joined], distance.amin(1))
    assert buckets.sizes.min() >= 15
    assert buckets.sizes.sum() == 500


@pytest.mark.parametrize(
    ("clustering", "sizes"),
    [("kmeans", [70, 30, 90, 10]), ("gaussian_mixture", [70, 30, 90, 10]), ("single", [100, 100])],
)
def test_the_other_clusterings_find_each_starts_two_clouds_among_all_rows(clustering, sizes):
    row = torch.arange(100)[:, None]
    x = 0.1 * torch.randn(100, 4) + 9 * (row < torch.tensor([10, 10, 30, 30]))
    starts = (row % 2 == 0) == torch.tensor([True, True, False, False])
    buckets = Buckets(clustering, 1)
    buckets.fit(x, starts, fewest_rows=5)
    assert buckets.sizes.tolist() == sizes


@pytest.mark.parametrize("clustering", ["hyperplanes", "kmeans", "gaussian_mixture", "single"])
def test_no_bucket_mixes_starts(clustering):
    x = torch.randn(300, 6)
    starts = torch.arange(300)[:, None] % 3 == torch.arange(6) // 2
    buckets = Buckets(clustering, 2)
    buckets.fit(x, starts)
    assert torch.equal(buckets.starts[buckets(x, starts, starts)], starts)


def test_starts_that_never_repeat_are_bucketed_by_what_they_share():
    starts = torch.rand(200, 30) < 0.5
    starts[:, 0] = True
    buckets = Buckets("hyperplanes", 1)
    buckets.fit(torch.randn(200, 30), starts)
    assert buckets.starts.nonzero().tolist() == [[0, 0], [1, 0]]


def test_a_generated_value_enters_whole_and_its_mask_holds_the_trust():
    rows = Rows(torch.tensor([[1.0, 2, 3, 4]]), torch.zeros(1))
    first, second, third, _ = torch.eye(4, dtype=torch.bool)
    cases = replace(Cases.of(problem_of(TWO_CLASSES, 4), rows), start=first)
    guesses = Guesses(torch.full((1, 4), 7.0), third, trust=torch.full((4,), 0.25))
    assert cases.inputs(second, guesses).tolist() == [[1, 2, 7, 0, 1, 1, 0.25, 0]]


@pytest.mark.parametrize("shortlist", [1, 4])
def test_batched_scoring_matches_trying_each_group(shortlist):
    problem = problem_of(TWO_CLASSES, 6, [0, 1, 1, 2, 3, 4], [1, 2, 0.5, 1, 3])
    with seeded(0) as generator:
        classifier = BatchClassifier(problem, NetworkSettings()).eval()
        x = torch.randn(50, 6, generator=generator)
        share = torch.rand(50, generator=generator) / 50
    y = (x[:, 1] > 0).long()
    cases = Cases.of(problem, Rows(x, y))

    def inputs(groups):
        return cases.inputs(problem.per_feature(torch.isin(torch.arange(5), torch.tensor(groups))))

    def objective(groups):
        return (share @ classifier.losses(classifier.layers(inputs(groups)), y)).item()

    gains = {g: (objective([0]) - objective([0, g])) / problem.prices[g] for g in range(1, 5)}
    features = everything(x[0])
    difference = inputs([0, 1, 2, 3, 4]) - inputs([0])
    branch = Branch(share, classifier.hidden(inputs([0]), features), difference)
    candidates = torch.arange(5) > 0
    groups = classifier.shortlist(branch, cases, candidates, problem.price, shortlist)
    found = classifier.gains([branch], cases, groups, problem.price)
    best = sorted(gains, key=gains.get, reverse=True)[:shortlist]
    assert list(found) == best
    assert list(found.values()) == pytest.approx([gains[group] for group in best], abs=1e-6)


def test_explained_variance_is_one_for_a_copy_and_zero_for_the_mean_or_a_constant():
    x = torch.tensor([[0.0, 0, 0, 5], [2, 2, 2, 5], [torch.nan, 1, 1, 5]])
    generated = torch.tensor([[0.0, 1, 0.5, 5], [2, 1, 1.5, 5], [9, 1, 1, 5]])
    cases = Cases.of(problem_of(TWO_CLASSES, 4), Rows(x, torch.zeros(3)))
    assert explained_variance(generated, cases).tolist() == [1, 0, 0.75, 0]


def test_the_generators_loss_has_a_real_kl_term():
    problem, rows = problem_of(TWO_CLASSES, 3), Rows(5 * torch.randn(20, 3), torch.zeros(20))
    shown, losses = torch.ones(20, 3, dtype=torch.bool), []
    for beta in (0, 2):
        with seeded(0):
            generator = BetaVAE(problem, GeneratorSettings(beta=beta))
            losses.append(generator.loss(PartialRows(rows, shown)).item())
    mean, log_scale = generator.posterior(rows.x, shown)
    divergence = (0.5 * (mean**2 + (2 * log_scale).exp() - 1) - log_scale).sum(1).mean().item()
    assert losses[1] - losses[0] == pytest.approx(2 * divergence, rel=0.01)


@pytest.fixture(scope="module")
def trained():
    _, data = prepare(regimes([], rows=10_000), "classification")
    settings = GenexSettings(
        hyperplanes=5,
        fewest_rows=250,
        network_steps=300,
        network_width=64,
        final_steps=200,
        most_generated=2,
        tolerance=0.03,
        generator_width=64,
        generator_noise=0.03,
        beta=0.2,
    )
    with seeded(0):
        policy = Genex(data.problem, Goal(3), None, settings)
        policy.fit(data.train, data.valid)
    return policy, data


@pytest.mark.slow
def test_it_buys_each_regimes_signals_generates_the_waves_and_beats_the_fixed_batch(trained):
    policy, data = trained
    queried, waves = (policy.chosen & ~policy.generated)[:, 0], policy.generated[:, 0, -2:]
    signals = {tuple((row.nonzero()[:, 0] - 14).tolist()) for row in queried}
    assert signals >= {(0, 1, 2), (3, 4, 5), (6, 7, 8), (9, 10, 11)}
    # How many buckets want a wave depends on the seed. None that does may pay for it.
    assert waves.any()
    assert not queried[:, -2:].any()
    assert policy.trust[:, 0, -2:][waves].min() > 0.9
    model = fitted_surrogate("categorical_mixture", data.problem, data.train, components=(16,))
    settings = FixedBatchSettings(network_steps=300, network_width=64, final_steps=400)
    fixed = FixedBatch(data.problem, Goal(3), model, settings)
    fixed.fit(data.train, data.valid)
    ours, theirs = (
        (evaluate(p.eval(), data.test, 3).prediction.argmax(1) == data.test.y).float().mean()
        for p in (policy, fixed)
    )
    assert ours > theirs + 0.1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("threshold", "budget", "cost", "rounds"),
    [(0, 99, 3, 1), (ALWAYS, 99, 5, 2), (ALWAYS, 4, 4, 2), (ALWAYS, 3, 3, 1), (ALWAYS, 2, 2, 1)],
)
def test_the_fallback_is_one_more_round_charged_and_within_the_budget(
    trained, threshold, budget, cost, rounds
):
    policy, data = copy.deepcopy(trained)
    policy.thresholds.fill_(threshold)
    rows = data.test
    bucket = policy.buckets(rows.x, everything(rows.x), policy.buckets.starts[:1])
    trace = evaluate(policy, rows[policy.generated[bucket, 0].sum(1) == 2], budget)
    assert (trace.cost.unique().tolist(), trace.rounds.unique().tolist()) == ([cost], [rounds])


@pytest.mark.slow
def test_it_predicts_from_features_that_no_plan_would_buy(trained):
    """The waves and all twelve signals decide the label, and no bucket reads them all."""
    policy, data = trained
    paid = (~data.problem.is_free).expand(len(data.test), -1)
    view = Environment(data.problem, data.test.x, paid=paid).view
    prediction = policy.predict(policy.surrogate.start(len(data.test)).seeing(view), view)
    assert not policy.predictor.reads.all(1).any()
    assert torch.allclose(prediction, policy.predictor.shared(view.values, view.known).softmax(1))
    assert (prediction.argmax(1) == data.test.y).float().mean() > 0.75


@pytest.mark.slow
def test_each_start_buys_what_it_lacks_and_every_case_spends_its_budget():
    """Features 0 and 1 decide the label. Each case starts with one of them; the rest is noise."""
    with seeded(0) as generator:
        x = torch.randn(1200, 8, generator=generator)
        free = torch.arange(1200)[:, None] % 2 == torch.arange(8)
        rows = Rows(x, (x[:, 0] + x[:, 1] > 0).long(), free)
        settings = GenexSettings(
            hyperplanes=1,
            network_steps=200,
            network_width=32,
            generator_steps=20,
            final_steps=30,
            most_generated=0,
        )
        policy = Genex(problem_of(TWO_CLASSES, 8), Goal(6, budgets=(1, 6)), None, settings)
        policy.fit(rows[:800], rows[800:1000])
    assert evaluate(policy, rows[1000:], 1).asked[:, :2].all()
    assert evaluate(policy, rows[1000:], 6).cost.unique().tolist() == [6]


@pytest.mark.parametrize(("fill_budget", "size"), [(True, 3), (False, 0)])
def test_when_no_group_lowers_f_only_fill_budget_goes_on(fill_budget, size):
    problem = problem_of(TWO_CLASSES, 5)
    settings = GenexSettings(fill_budget=fill_budget, most_generated=0)
    blind = BatchClassifier(problem, settings)
    torch.nn.init.zeros_(blind.layers[-1].weight)
    cases = Cases.of(problem, Rows(torch.randn(20, 5), torch.arange(20) % 2))
    rows = BucketRows(cases, everything(cases.y))
    search = BucketSearch(blind, BetaVAE(problem, settings), settings, rows)
    search.grow_u(budget=3)
    assert len(search.order) == size
