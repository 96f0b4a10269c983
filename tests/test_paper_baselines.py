"""EDDI, JAFA and the PPO variants: their arithmetic, and that each of them learns."""

import pytest
import torch
from helpers import TWO_CLASSES, correlated_rows, fitted_surrogate, problem_of, quick, task_of
from torch.distributions import Normal, kl_divergence
from torch.testing import assert_close

from afakit._core.environment import Environment
from afakit._core.evaluator import evaluate
from afakit._core.gaps import GAP
from afakit._core.problem import Goal, Rows
from afakit._training.randomness import seeded
from afakit.policies._base import POLICIES
from afakit.policies._greedy import Greedy, dirichlet_concentration
from afakit.policies._papers.jafa import JAFA, Step, n_step_returns
from afakit.policies._ranking import Choice, RankingPolicy
from afakit.surrogates._partial_vae import Gaussian


def test_the_gaussian_divergence_matches_torchs():
    first, second = (Gaussian(torch.randn(5, 3), torch.randn(5, 3) / 2) for _ in range(2))
    truth = kl_divergence(*(Normal(g.mean, g.log_scale.exp()) for g in (first, second))).sum(1)
    assert_close(first.divergence_from(second), truth)


def test_n_step_returns_match_a_hand_calculation():
    def step(reward, bootstrap, going):
        return Step(
            torch.tensor(reward), torch.tensor(bootstrap), torch.tensor(going, dtype=torch.long)
        )

    steps = [step([1.0, 2.0], [10.0, 20.0], [1]), step([3.0], [30.0], [0]), step([4.0], [40.0], [])]
    assert [r.tolist() for r in n_step_returns(steps, 1)] == [[1, 32], [43], [4]]
    assert [r.tolist() for r in n_step_returns(steps, 2)] == [[1, 45], [7], [4]]


def test_the_dirichlet_posterior_adds_draws_to_a_prior_that_favours_early_steps():
    available = torch.tensor([False, True, True, True]).expand(4000, -1)
    information = torch.tensor([9.0, 1.0, 1.0, 4.0]).log().expand(4000, -1)
    prior = torch.tensor([10.0, 2.0]).repeat(2000)
    prior_counts = torch.tensor([[0, 30, 20, 10], [0, 6, 4, 2]]).repeat(2000, 1)
    counts = dirichlet_concentration(information, available, prior, 10) - prior_counts
    assert (counts.sum(1) == 30).all()
    assert_close(counts.mean(0), torch.tensor([0.0, 5, 5, 20]), atol=0.15, rtol=0)


def needle(task, count):
    """Of six features, only the fifth says anything about the target."""
    x = torch.randn(count, 6)
    return Rows(x, (x[:, 4] > 0).long() if task == "classification" else x[:, 4])


@pytest.mark.slow
@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("name", ["eddi", "jafa", "ppo", "ppo_syn", "ppo_embed", "static"])
def test_a_method_finds_the_one_feature_that_matters(name, task):
    method, problem = POLICIES[name], problem_of(task_of(task, 6), 6)
    train, valid, test = (needle(task, count) for count in (2000, 300, 300))
    surrogate = None
    if method.fixed_surrogate:
        surrogate = fitted_surrogate(method.fixed_surrogate.name, problem, train, steps=400)
    elif method.needs_surrogate:
        surrogate = fitted_surrogate("gaussian_mixture", problem, train)
    wanted = {
        "transitions": 12_000,
        "pretraining_steps": 100,
        "episodes": 128,
        "encoder": "set_lstm" if name == "jafa" else "flat",
        "warm_up": 0.4,
        "minibatch": 64,
    }
    settings = {k: v for k, v in wanted.items() if k in method.settings_type.model_fields}
    policy = method(problem, Goal(1, 0.02), surrogate, quick(method, **settings))
    policy.fit(train, valid)
    trace = evaluate(policy.eval(), test, 1)
    assert trace.asked[:, 4].all()
    assert problem.task.loss(trace.prediction, test.y).mean() < 0.3


def test_jafa_explores_a_series_in_short_strides():
    problem = problem_of(TWO_CLASSES, 20, time_order=True)
    view = Environment(problem, torch.zeros(20_000, 20)).view
    allowed = torch.ones(20_000, 21, dtype=torch.bool)
    actions = JAFA(problem, Goal(4, 0.01))._random_action(view, allowed)
    shares = torch.bincount(actions) / len(actions)
    strides = (-4 / 20 * torch.arange(20)).softmax(0)
    torch.testing.assert_close(shares[:-1], 4 / 5 * strides, atol=0.01, rtol=0)


@pytest.mark.parametrize(("stop_action", "spend"), [(True, 1), (False, 3)])
def test_jafa_spends_its_cap_at_any_price_only_without_a_stop_action(stop_action, spend):
    problem = problem_of(TWO_CLASSES, 5)
    settings = quick(JAFA, stop_action=stop_action, network_steps=0, encoder="summed", minibatch=8)
    with seeded(0):
        rows = correlated_rows("classification", 100, 5)
        jafa = JAFA(problem, Goal(3, alpha=5.0), settings=settings)
        jafa.fit(rows, rows)
    assert evaluate(jafa, rows, 3).cost.unique().tolist() == [spend]
    assert jafa.stops_itself == stop_action


def jafa_on_two_rows(**settings):
    """Nothing tells the two classes apart, so stopping always loses log 2."""
    rows = Rows(torch.zeros(2, 3), torch.tensor([0, 1]))
    settings = quick(JAFA, network_steps=0, pretraining_steps=0, encoder="summed", **settings)
    jafa = JAFA(problem_of(TWO_CLASSES, 3), Goal(2, alpha=0.1), settings=settings)
    return jafa, rows


def test_jafa_learns_what_a_stop_pays_even_where_it_never_stops():
    with seeded(0):
        jafa, rows = jafa_on_two_rows(transitions=6000, minibatch=48, learning_rate=0.01, checks=1)
        jafa.fit(rows, rows)
    known = torch.zeros(2, 3, dtype=torch.bool)  # with nothing in hand, it may not stop
    q, _ = jafa.network(rows.x, known, jafa.advice(rows.x, known))
    assert q[0, -1].item() == pytest.approx(-0.693, abs=0.04)


def test_jafas_fine_tuning_share_slows_only_what_was_pretrained():
    moves = []
    for share in (1.0, 0.25):
        with seeded(0):
            jafa, rows = jafa_on_two_rows(transitions=1, fine_tuning_share=share)  # one step
            before = {name: value.clone() for name, value in jafa.state_dict().items()}
            jafa.fit(rows, rows)
        moves.append({name: value - before[name] for name, value in jafa.state_dict().items()})
    full, slowed = moves
    assert full["network.encoder.layer.bias"].any()
    for name, move in full.items():
        assert_close(slowed[name], move if ".duel." in name else move / 4, atol=1e-6, rtol=0)


def test_jafa_can_tell_a_purchase_that_brought_nothing_from_none():
    problem = problem_of(TWO_CLASSES, 3)
    jafa = JAFA(problem, Goal(3, 0.01), settings=JAFA.make_settings({"marks_gaps": True}))
    x = torch.tensor([[1.0, torch.nan, torch.nan]])
    view = Environment(problem, x, paid=torch.tensor([[True, True, False]])).view
    values, is_read = jafa._read(view)
    assert values.tolist() == [[1, GAP, 0]]
    assert is_read.tolist() == [[True, True, False]]


def series(count):
    """Six steps that each tell of the target, and the later the more."""
    x = torch.randn(count, 6)
    return Rows(x, x @ torch.tensor([1.0, 1, 1, 1, 1, 3]) / 14**0.5)


def test_greedy_jumps_to_the_best_step_on_a_small_budget_and_skips_none_on_a_large_one():
    problem = problem_of(task_of("regression", 6), 6, time_order=True)
    train, valid, test = (series(count) for count in (1000, 300, 300))
    surrogate = fitted_surrogate("single_gaussian", problem, train)
    settings = Greedy.make_settings({"time_priors": [0.01, 1e4], "time_draws": 100})
    policy = Greedy(problem, Goal(6, budgets=(1, 6)), surrogate, settings)
    policy.fit(train, valid)
    traces = policy.per_budget(test, [1, 6])
    assert traces[1].asked[:, 5].float().mean() > 0.95
    assert traces[6].asked.all()
    mixed = evaluate(policy, test, torch.tensor([1.0, 6.0]).repeat(150))
    assert mixed.asked[::2, 5].float().mean() > 0.95
    assert mixed.asked[1::2].all()


def test_a_ranking_that_reads_the_belief_spreads_each_budget_over_time():
    class LateSteps(RankingPolicy):
        def choose(self, belief, view):
            return Choice(self.by_rank(torch.arange(6.0).expand(len(belief), -1), view))

    problem, rows = problem_of(task_of("regression", 6), 6, time_order=True), series(50)
    policy = LateSteps(problem, Goal(6), fitted_surrogate("single_gaussian", problem, rows))
    assert policy.per_budget(rows, [2, 6])[2].asked[:, 4:].all()
