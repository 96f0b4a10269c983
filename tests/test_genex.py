"""GENEX: its buckets, its batched scoring, its rounds, and a task built for it."""

import copy

import pytest
import torch
from helpers import TWO_CLASSES, fitted_surrogate, problem_of

from afakit._core.evaluator import evaluate
from afakit._core.problem import Goal, Rows
from afakit._core.randomness import seeded
from afakit._predictors.masked_network import NetworkSettings
from afakit._preprocessing.preparing import prepare
from afakit.datasets._readers.regimes import regimes
from afakit.policies._fixed_batch import FixedBatch
from afakit.policies._genex.buckets import Buckets
from afakit.policies._genex.classifier import BatchClassifier, Branch, WeightedInput
from afakit.policies._genex.generator import BetaVAE, GeneratorSettings
from afakit.policies._genex.policy import ALWAYS, Genex, GenexSettings
from afakit.policies._static import StaticSettings


def test_a_case_without_a_bucket_joins_the_nearest_in_hamming_distance():
    x, buckets = torch.randn(500, 4), Buckets("hyperplanes", 6)
    buckets.fit(x, x == x, fewest_rows=15)
    fresh = torch.randn(300, 4)
    codes = (fresh - x.mean(0)) @ buckets.planes >= 0
    distance = (codes[:, None] != buckets.prototypes.bool()).sum(2)
    assert (distance.amin(1) > 0).any()
    assert torch.equal(
        distance[torch.arange(300), buckets(fresh, fresh == fresh)], distance.amin(1)
    )
    assert buckets.sizes.min() >= 15
    assert buckets.sizes.sum() == 500


@pytest.mark.parametrize(
    ("clustering", "sizes"),
    [("kmeans", [70, 30]), ("gaussian_mixture", [70, 30]), ("single", [100])],
)
def test_the_other_clusterings_find_two_clouds(clustering, sizes):
    x, buckets = torch.randn(100, 3) + 9 * (torch.arange(100) < 30)[:, None], Buckets(clustering, 1)
    buckets.fit(x, x == x, fewest_rows=5)
    assert buckets.sizes.tolist() == sizes


def test_batched_scoring_matches_trying_each_group():
    problem = problem_of(TWO_CLASSES, 6, [0, 1, 1, 2, 3, 4], [1, 2, 0.5, 1, 3])
    classifier = BatchClassifier(problem, NetworkSettings()).eval()
    x, y, share = 3 * torch.randn(50, 6), torch.randint(2, (50,)), torch.rand(50)

    def shown(groups):
        mask = problem.per_feature(torch.isin(torch.arange(5), torch.tensor(groups)))
        return WeightedInput(x, mask.float().expand(50, -1))

    def objective(groups):
        return (share * classifier.losses(classifier.logits(shown(groups)), y)).mean().item()

    gains = {g: (objective([0]) - objective([0, g])) / problem.prices[g] for g in range(1, 5)}
    branch = Branch(share, shown([0]), shown([0, 1, 2, 3, 4]))
    group, gain = classifier.best_change(
        [branch], y, torch.arange(5) > 0, classifier.problem.price, shortlist=4
    )
    assert (group, gain) == (
        max(gains, key=gains.get),
        pytest.approx(max(gains.values()), abs=1e-6),
    )


def test_the_generators_loss_has_a_real_kl_term():
    problem, rows = problem_of(TWO_CLASSES, 3), Rows(5 * torch.randn(20, 3), torch.zeros(20))
    shown, losses = torch.ones(20, 3, dtype=torch.bool), []
    for beta in (0, 2):
        with seeded(0):
            generator = BetaVAE(problem, GeneratorSettings(beta=beta))
            losses.append(generator.loss(rows, shown).item())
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


def test_it_buys_each_regimes_signals_generates_the_waves_and_beats_the_fixed_batch(trained):
    policy, data = trained
    queried, waves = (policy.chosen & ~policy.generated)[:, 0], policy.generated[:, 0, -2:]
    signals = {tuple((row.nonzero()[:, 0] - 14).tolist()) for row in queried}
    assert signals >= {(0, 1, 2), (3, 4, 5), (6, 7, 8), (9, 10, 11)}
    # How many buckets want a wave depends on the seed. None that does may pay for it.
    assert waves.any()
    assert not queried[:, -2:].any()
    assert policy.trust[:, -2:].min() > 0.9
    model = fitted_surrogate("categorical_mixture", data.problem, data.train, components=(16,))
    fixed = FixedBatch(data.problem, Goal(3), model, StaticSettings(network_steps=800))
    fixed.fit(data.train, data.valid)
    ours, theirs = (
        (evaluate(p.eval(), data.test, 3).prediction.argmax(1) == data.test.y).float().mean()
        for p in (policy, fixed)
    )
    assert ours > theirs + 0.1


@pytest.mark.parametrize(
    ("threshold", "budget", "cost", "rounds"),
    [(0, 99, 3, 1), (ALWAYS, 99, 5, 2), (ALWAYS, 4, 4, 2), (ALWAYS, 3, 3, 1), (ALWAYS, 2, 2, 1)],
)
def test_the_fallback_is_one_more_round_charged_and_within_the_budget(
    trained, threshold, budget, cost, rounds
):
    policy, data = copy.deepcopy(trained)
    policy.thresholds.fill_(threshold)
    trace = evaluate(policy, data.test, budget)
    assert (trace.cost.unique().tolist(), trace.rounds.unique().tolist()) == ([cost], [rounds])
