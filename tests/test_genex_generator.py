"""GENEX's two generators: what each is given, in the searches, in training and in use."""

import copy
from dataclasses import replace

import pytest
import torch
from helpers import TWO_CLASSES, problem_of

from afakit._core.environment import Environment
from afakit._core.evaluator import evaluate
from afakit._core.problem import Goal, Rows
from afakit._core.surrogate import Surrogate
from afakit._training.randomness import seeded
from afakit.policies._papers.genex import ALWAYS, Genex, GenexSettings
from afakit.policies._papers.genex_classifier import (
    BatchClassifier,
    Bucket,
    BucketClassifiers,
    BucketRows,
    Cases,
    Situations,
)
from afakit.policies._papers.genex_generator import BetaVAE
from afakit.policies._papers.genex_search import BucketSearch

START, SOURCE, SQUARE, OTHER = range(4)


def rows_with_a_square(count):
    """The label needs three features. One is the square of another, and the start tells nothing."""
    with seeded(0) as generator:
        x = torch.randn(count, 4, generator=generator)
    x[:, SOURCE] = x[:, SOURCE].clamp(-2, 2)
    x[:, SQUARE] = x[:, SOURCE].square() - 1
    return Rows(x, (x[:, SOURCE:].sum(1) > 0).long())


def fitted(rows, **changes):
    problem = problem_of(TWO_CLASSES, 4, prices=[0, 1, 1, 1])
    settings = {
        "clustering": "single",
        "network_steps": 300,
        "network_width": 32,
        "final_steps": 100,
        "generator_steps": 600,
        "generator_width": 64,
        "generator_noise": 0.05,
        "latent": 4,
        "beta": 0,
        "delta": 0.95,
        "tolerance": 0.03,
    }
    with seeded(0):
        policy = Genex(problem, Goal(3), None, GenexSettings(**settings | changes))
        policy.fit(rows[:2000], rows[2000:2500])
    return policy


@pytest.fixture(scope="module")
def rows():
    return rows_with_a_square(3000)


@pytest.mark.slow
@pytest.mark.parametrize("groups_per_step", [1, 3])
def test_a_function_of_a_queried_feature_is_generated_and_its_source_stays_queried(
    rows, groups_per_step
):
    policy = fitted(rows, groups_per_step=groups_per_step, threshold=0)
    trace = evaluate(policy, rows[2500:])
    assert policy.generated[0, 0].nonzero().tolist() == [[SQUARE]]
    assert policy.trust[0, 0, SQUARE] > 0.9
    assert trace.asked.unique(dim=0).tolist() == [[True, True, False, True]]
    assert (trace.prediction.argmax(1) == rows.y[2500:]).float().mean() > 0.95


@pytest.mark.slow
def test_the_generator_that_reads_only_the_start_cannot_make_that_feature(rows):
    policy = fitted(rows, generator_reads_queried=False, tolerance=10)
    assert policy.generated[0, 0, SQUARE]
    assert policy.trust[0, 0, SQUARE] < 0.1


@pytest.mark.parametrize("reads_queried", [True, False])
def test_training_draws_from_the_start_and_by_the_setting_from_what_is_queried(reads_queried):
    problem = problem_of(TWO_CLASSES, 5)
    generator = BetaVAE(problem, GenexSettings(generator_reads_queried=reads_queried))
    x = torch.randn(9, 5)
    x[0, 0] = x[1, 2] = torch.nan
    start, _, queried, hidden, _ = torch.eye(5, dtype=torch.bool)
    held = start | queried | hidden
    cases = replace(Cases.of(problem, Rows(x, torch.zeros(9))), start=start).narrowed(held)
    noise = generator.noise_for(cases)
    given = (start | queried if reads_queried else start) & ~x.isnan()
    expected = generator(x.where(given, 0), given, noise)[:, held]
    assert torch.allclose(generator.draw(cases, queried[held], noise), expected, atol=1e-6)


@pytest.mark.parametrize("reads_queried", [True, False])
@pytest.mark.parametrize("fell_back", [False, True])
def test_a_case_gets_the_guesses_that_its_classifier_was_tuned_on(rows, reads_queried, fell_back):
    """V is two features. The fallback has had money for one, which the generator must not read."""
    quick = {"network_steps": 5, "generator_steps": 5, "final_steps": 1, "threshold": ALWAYS}
    policy = fitted(
        rows, generator_reads_queried=reads_queried, most_generated=2, tolerance=10, **quick
    )
    policy.trust.uniform_()
    generated = policy.generated[0, 0]
    paid = policy.chosen[0, 0] & ~generated
    paid[generated.nonzero()[0]] = fell_back
    assert generated.sum() == 2

    few = rows[:6]
    view = Environment(policy.problem, few.x, paid=paid.expand(6, -1)).view
    policy.shared_noise.zero_()
    in_use = policy.predict(policy.surrogate.start(6).seeing(view), view)

    policy.generator.noise_for = lambda _: policy.shared_noise[0]
    cases = replace(Cases.of(policy.problem, few), start=policy.problem.is_free)
    guesses = policy._situations(0).guess(cases, paid, torch.full((6,), int(fell_back)))
    in_training = policy.predictor.tuned[0].layers(cases.inputs(paid, guesses)).softmax(1)
    assert torch.allclose(in_use, in_training, atol=1e-6)


def search_on(problem, settings):
    x = torch.randn(40, problem.n_features)
    cases = Cases.of(problem, Rows(x, torch.arange(40) % 2))
    rows = BucketRows(cases, torch.ones(40, dtype=torch.bool))
    classifier = BatchClassifier(problem, settings)
    return BucketSearch(classifier, BetaVAE(problem, settings), settings, rows)


def test_the_search_for_v_gives_the_generator_no_more_than_the_budget_buys():
    settings = GenexSettings(most_generated=4, tolerance=10, retrain_steps=0)
    search = search_on(problem_of(TWO_CLASSES, 8), settings)
    search.grow_u(budget=2)
    given = []
    draw = copy.copy(search.generator).draw

    def counting_draw(cases, queried, noise):
        given.append(int(queried.sum()))
        return draw(cases, queried, noise)

    search.generator.draw = counting_draw
    plan = search.plan(budget=2)
    assert (plan.chosen.sum(), plan.generated.sum(), max(given)) == (6, 4, 2)


@pytest.mark.parametrize("budget", [4, 7, 9])
def test_several_groups_a_step_fill_the_budget_and_pay_a_shared_cost_once(budget):
    problem = replace(problem_of(TWO_CLASSES, 12), shared_costs=(("draw", 2, tuple(range(12))),))
    settings = GenexSettings(groups_per_step=5, shortlist=1, most_generated=0, retrain_steps=1)
    search = search_on(problem, settings)
    search.grow_u(budget)
    assert len(set(search.order)) == len(search.order) == budget - 2
    assert search.plan(budget - 1).chosen.sum() == budget - 3


@pytest.mark.slow
def test_pooled_steps_alone_teach_each_buckets_classifier_its_own_columns():
    """Feature 1 and its negative, feature 3, each tell the label. Each bucket reads one."""
    problem = problem_of(TWO_CLASSES, 4)
    x = torch.randn(500, 4)
    x[:, 3] = -x[:, 1]
    cases = Cases.of(problem, Rows(x, (x[:, 1] > 0).long()))
    rows = BucketRows(cases, torch.ones(500, dtype=torch.bool))
    predictor = BucketClassifiers(problem, GenexSettings(pooled_steps=100, final_steps=0))
    batches = torch.eye(4, dtype=torch.bool)[[1, 3]]
    predictor.tune([Bucket(predictor.shared, Situations(own[None]), rows, rows) for own in batches])

    bucket = torch.arange(500) % 2
    view = Environment(problem, x, paid=batches[bucket]).view
    prediction = predictor.eval()(Surrogate(problem).start(500).seeing(view), bucket)
    assert (prediction.argmax(1) == cases.y).float().mean() > 0.95
